//! The lexical structure of a spreadsheet formula.

use super::InputLocale;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    /// A string literal, with its quotes.
    String(&'a str),
    /// A sheet or file name, with its single quotes.
    QuotedName(&'a str),
    /// A function, name, reference or number: letters, digits, `_`, `$` and `.`.
    Word(&'a str),
    /// Any other single character.
    Symbol(&'a str),
}

impl<'a> Token<'a> {
    pub fn as_str(self) -> &'a str {
        let (Self::String(text) | Self::QuotedName(text) | Self::Word(text) | Self::Symbol(text)) = self;
        text
    }
}

/// Splits `formula` into tokens whose concatenation equals it. An unclosed quote extends to the end.
pub fn tokenize(formula: &str) -> Vec<Token<'_>> {
    let is_word_char = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '.');
    let (mut tokens, mut rest) = (Vec::new(), formula);
    while let Some(first) = rest.chars().next() {
        let token = match first {
            '"' => Token::String(take_quoted(rest, first)),
            '\'' => Token::QuotedName(take_quoted(rest, first)),
            _ if is_word_char(first) => Token::Word(&rest[..rest.find(|c| !is_word_char(c)).unwrap_or(rest.len())]),
            _ => Token::Symbol(&rest[..first.len_utf8()]),
        };
        rest = &rest[token.as_str().len()..];
        tokens.push(token);
    }
    tokens
}

/// The prefix of `text` up to its closing `quote`. A doubled `quote` does not close it.
fn take_quoted(text: &str, quote: char) -> &str {
    let mut end = 0;
    while text[end..].starts_with(quote) {
        let Some(offset) = text[end + 1..].find(quote) else { return text };
        end += offset + 2;
    }
    &text[..end]
}

/// Whether the token at `index` is followed by `(`, with or without whitespace between them.
pub fn is_function_call(tokens: &[Token], index: usize) -> bool {
    tokens[index + 1..].iter().find(|token| !token.as_str().trim().is_empty()) == Some(&Token::Symbol("("))
}

/// `formula` with the separators of `locale` in its numbers and between its arguments. An array constant is unchanged.
pub fn replace_separators(formula: &str, locale: InputLocale) -> String {
    let (mut result, mut is_in_array) = (String::new(), false);
    for token in tokenize(formula) {
        is_in_array = token == Token::Symbol("{") || (is_in_array && token != Token::Symbol("}"));
        match token {
            Token::Symbol("," | ";") if !is_in_array => result.push(locale.list_separator),
            Token::Word(word) if !is_in_array && word.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
                result.extend(word.chars().map(|c| if c == '.' { locale.decimal_separator } else { c }));
            }
            token => result.push_str(token.as_str()),
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubled_quote_stays_inside_its_token() {
        use Token::*;
        let expected = [Symbol("="), QuotedName("'a''b'"), Symbol("!"), Word("$A1"), Symbol("&"), String(r#""x"",""#)];
        assert_eq!(tokenize(r#"='a''b'!$A1&"x"",""#), expected);
    }

    proptest::proptest! {
        #[test]
        fn tokens_concatenate_to_the_formula(formula in "[\"'a1$.!( 文]{0,20}") {
            assert_eq!(tokenize(&formula).into_iter().map(Token::as_str).collect::<String>(), formula);
        }
    }
}
