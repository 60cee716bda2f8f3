//! Comparison and quoting of screen text.

use unicode_normalization::UnicodeNormalization;

/// Whether `c` has no width, and so could split a keyword or reorder a line.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{fffc}')
        || matches!(c, '\u{e0000}'..='\u{e007f}')
}

/// Converts to lower case and NFKC, collapses whitespace and removes invisible characters.
pub fn normalize(text: &str) -> String {
    let folded: String = text.nfkc().filter(|&c| !is_invisible(c)).flat_map(char::to_lowercase).collect();
    folded.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// [`normalize`]s `label` and removes its mnemonic (`文件(F)`, `_Save`, `&Open`) and any trailing `…` or `:`.
pub fn strip_mnemonic(label: &str) -> String {
    let normalized = normalize(label);
    let without_markers = normalized.replace(['_', '&'], "");
    let trim = |text: &str| text.trim_end_matches(['.', ':', ' ']).to_owned();
    let mut stripped = trim(&without_markers);
    if let [.., b'(', letter, b')'] = stripped.as_bytes()
        && letter.is_ascii_alphanumeric()
    {
        stripped = trim(&stripped[..stripped.len() - 3]);
    }
    if stripped.is_empty() { normalized } else { stripped }
}

/// The form in which two names are compared: the [`strip_mnemonic`] without spaces, and with one apostrophe. A suffix
/// that tells items apart, as in `Report (2)` and `Option (b)`, is kept.
pub fn normalize_for_matching(label: &str) -> String {
    let normalized = normalize(label);
    let trimmed = normalized.trim_end_matches(['.', ':', ' ']);
    let has_item_suffix = match trimmed.as_bytes() {
        [.., b'(', b'0'..=b'9', b')'] => true,
        [.., previous, b' ', b'(', _, b')'] => previous.is_ascii(),
        _ => false,
    };
    let text = if has_item_suffix { trimmed.replace(['_', '&'], "") } else { strip_mnemonic(label) };
    text.replace(' ', "").replace('’', "'")
}

/// Whether `before`, which is [`normalize`]d, negates the word that follows it: `Don't Save`, `Unsaved`, `不保存`.
pub fn ends_with_negation(before: &str) -> bool {
    let last_word =
        |text: &str| text.rsplit(|c: char| !c.is_alphabetic() && !"'’".contains(c)).next().map(str::to_owned);
    match before.strip_suffix(' ') {
        Some(previous_words) => {
            last_word(previous_words).is_some_and(|word| ["not", "never", "don't", "don’t"].contains(&&*word))
        }
        None => {
            last_word(before).is_some_and(|prefix| ["un", "dis", "de"].contains(&&*prefix))
                || ["不", "不要", "未", "勿", "没有", "沒有", "取消"].iter().any(|word| before.ends_with(word))
        }
    }
}

/// Quotes and escapes `text` on one line, so that screen text cannot be mistaken for part of a response.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            // Joiners and variation selectors are parts of emoji.
            '\u{200d}' | '\u{fe0f}' => quoted.push(c),
            // Formatted dates and sizes contain direction marks, which carry no information.
            '\u{200e}' | '\u{200f}' | '\u{61c}' => {}
            '\u{2028}' | '\u{2029}' => quoted.extend(c.escape_unicode()),
            c if c.is_control() || is_invisible(c) => quoted.extend(c.escape_unicode()),
            c => quoted.push(c),
        }
    }
    quoted.push('"');
    quoted
}

/// The first `limit` characters.
pub fn truncate_chars(text: &str, limit: usize) -> &str {
    text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end])
}

/// [`quote`]s at most `limit` characters, with `…` after the quote if there were more.
pub fn quote_truncated(text: &str, limit: usize) -> String {
    let prefix = truncate_chars(text, limit);
    quote(prefix) + if prefix.len() < text.len() { "…" } else { "" }
}

/// The option most similar to `word`.
pub fn find_closest_match<'a>(word: &str, options: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = truncate_chars(word, 64).to_lowercase();
    let similarity = |option: &str| strsim::jaro_winkler(&word, &option.to_lowercase());
    options.into_iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b)))
}

/// The option within a small edit distance of `word`, else the longest option that `word` contains.
pub fn suggest_correction<'a>(word: &str, options: impl IntoIterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let word = truncate_chars(word, 64).to_lowercase();
    let edit_distance = |option: &&str| strsim::damerau_levenshtein(&word, &option.to_lowercase());
    let closest = options.clone().into_iter().min_by_key(edit_distance);
    let is_substring = |option: &&str| option.len() > 2 && word.contains(&option.to_lowercase());
    closest
        .filter(|option| edit_distance(option) <= word.chars().count().div_ceil(4))
        .or_else(|| options.into_iter().filter(is_substring).max_by_key(|option| option.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggest_correction_returns_only_close_options() {
        let options = ["click", "middle_click", "quit_app", "key"];
        for (word, expected) in [("clik", Some("click")), ("left_click", Some("click")), ("wait", None), ("", None)] {
            assert_eq!(suggest_correction(word, options), expected, "{word}");
        }
    }

    #[test]
    fn normalization_ignores_mnemonic_width_and_spacing() {
        for (label, folded) in [
            ("文件(F)", "文件"),
            ("另存为(_A)…", "另存为"),
            ("_Save As...", "save as"),
            ("ＮＡＭＥ：", "name"),
            ("Address (2):", "address (2)"),
            ("Don’t Save", "don't save"),
            ("删\u{200b} 除", "删除"),
        ] {
            assert_eq!(normalize_for_matching(label), normalize_for_matching(folded), "{label}");
        }
        assert_eq!(normalize_for_matching("."), ".");
    }

    #[test]
    fn normalization_keeps_a_suffix_that_identifies_an_item() {
        for (label, other) in [("Report (2)", "Report (3)"), ("购物车（1）", "购物车"), ("Option (a)", "Option (b)")]
        {
            assert_ne!(normalize_for_matching(label), normalize_for_matching(other), "{label}");
        }
        assert_eq!(normalize_for_matching("文件 (F)"), "文件");
    }

    #[test]
    fn quote_escapes_line_breaks_and_direction_overrides() {
        assert_eq!(quote("a\"\nverified\u{202e}"), r#""a\"\nverified\u{202e}""#);
        assert_eq!(quote("18\u{200e}:49"), "\"18:49\"");
        assert_eq!(quote_truncated("你好😀!", 3), "\"你好😀\"…");
    }
}
