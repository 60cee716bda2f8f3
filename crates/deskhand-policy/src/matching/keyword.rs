//! Matching text against keywords: by word in scripts that use spaces, and by substring in the others.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use deskhand_core::text::{normalize, strip_mnemonic};
use serde::Deserialize;

/// Whether `c` belongs to a script that is matched by substring: Chinese, Japanese, Korean or Thai.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e01}'..='\u{e4e}' | '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
        || matches!(c, '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Maps the variants of a letter to one form, and drops optional marks.
fn fold_letter(c: char) -> Option<char> {
    match c {
        '\u{300}'..='\u{36f}' | '\u{640}' | '\u{64b}'..='\u{652}' => None,
        'ı' => Some('i'),
        'ё' => Some('е'),
        'أ' | 'إ' | 'آ' => Some('ا'),
        c => Some(c),
    }
}

/// Converts normalized text to tokens with one space on each side of each. A token is a word, a number or one
/// character of an unspaced script, so that one substring search serves every script.
fn tokenize(normalized: &str) -> String {
    let mut tokens = String::from(" ");
    let mut previous = ' ';
    for c in normalized.chars().filter_map(fold_letter) {
        let continues_token =
            c.is_alphanumeric() && !is_unspaced(c) && !is_unspaced(previous) && c.is_numeric() == previous.is_numeric();
        if !continues_token && !tokens.ends_with(' ') {
            tokens.push(' ');
        }
        if c.is_alphanumeric() {
            tokens.push(c);
        }
        previous = c;
    }
    if !tokens.ends_with(' ') {
        tokens.push(' ');
    }
    tokens
}

pub fn count_letters(text: &str) -> usize {
    text.chars().filter(|c| c.is_alphabetic()).count()
}

/// The possible tokenizations of one label.
#[derive(Debug, Clone)]
pub struct TokenizedLabel(Vec<String>);

impl TokenizedLabel {
    pub fn new(text: &str) -> Self {
        let stripped = strip_mnemonic(text);
        let mut variants = vec![tokenize(&stripped)];
        // `_` and `&` either mark a mnemonic or separate two words.
        if text.contains(['_', '&']) {
            variants.push(tokenize(&normalize(text)));
        }
        // In "No, delete it" the first word is an answer and negates nothing.
        if let Some((_, clause)) = stripped.split_once(',').filter(|(answer, _)| !answer.contains(' ')) {
            variants.push(tokenize(clause));
        }
        let is_letter_spaced = variants[0].len() > 3 && variants[0].split(' ').all(|token| token.len() <= 1);
        if is_letter_spaced {
            variants.push(tokenize(&variants[0].replace(' ', "")));
        }
        Self(variants)
    }

    /// Whether `keyword` has at least a third of the letters, so that a line of text counts as a command.
    pub fn is_dominated_by(&self, keyword: &Keyword) -> bool {
        count_letters(&keyword.tokens) * 3 >= count_letters(&self.0[0])
    }

    /// Whether the label has no other letters than those of `keyword`.
    pub fn consists_of(&self, keyword: &Keyword) -> bool {
        count_letters(&keyword.tokens) == count_letters(&self.0[0])
    }
}

#[derive(Debug, Clone)]
pub struct Keyword {
    /// As written in the data file or the settings.
    pub entry: String,
    /// Without the space on a side that has a wildcard.
    tokens: String,
    is_anchored_at_start: bool,
    is_anchored_at_end: bool,
}

impl Keyword {
    /// Parses an entry of the settings, in which `=word` matches only a whole label.
    fn from_setting(entry: &str) -> Self {
        let is_whole = entry.starts_with('=');
        let tokens = tokenize(&normalize(entry));
        Self { entry: entry.into(), tokens, is_anchored_at_start: is_whole, is_anchored_at_end: is_whole }
    }

    /// Parses an entry of a data file, which also has `^first`, `last$`, `prefix*` and `*suffix`.
    fn from_data(entry: &str) -> Self {
        let mut keyword = Self::from_setting(entry);
        keyword.is_anchored_at_start |= entry.starts_with('^');
        keyword.is_anchored_at_end |= entry.ends_with('$');
        if entry.ends_with('*') {
            keyword.tokens.pop();
        }
        if entry.starts_with('*') {
            keyword.tokens.remove(0);
        }
        keyword
    }

    /// The span that the keyword covers in `text` if it occurs at byte `start`.
    fn match_at(&self, text: &str, start: usize) -> Option<Range<usize>> {
        let end = start + self.tokens.len();
        let is_match = text[start..].starts_with(&self.tokens)
            && (!self.is_anchored_at_start || start == 0)
            && (!self.is_anchored_at_end || end == text.len());
        is_match.then_some(start..end)
    }
}

/// The first two characters after the leading space of `tokens`.
fn get_index_key(tokens: &str) -> Option<[char; 2]> {
    let mut chars = tokens.strip_prefix(' ')?.chars();
    Some([chars.next()?, chars.next()?])
}

/// Keywords indexed by their first characters, so that a search does not slow down with the number of languages.
#[derive(Debug, Clone, Default)]
struct KeywordIndex {
    by_prefix: HashMap<[char; 2], Vec<Keyword>>,
    /// The keywords that may start inside a token.
    suffixes: Vec<Keyword>,
}

impl KeywordIndex {
    fn new(keywords: impl Iterator<Item = Keyword>) -> Self {
        let mut index = Self::default();
        for keyword in keywords {
            match get_index_key(&keyword.tokens) {
                Some(key) => index.by_prefix.entry(key).or_default().push(keyword),
                None if keyword.tokens.trim().is_empty() => {}
                None => index.suffixes.push(keyword),
            }
        }
        index
    }

    fn find_all<'s>(&'s self, text: &str) -> impl Iterator<Item = (&'s Keyword, Range<usize>)> {
        let at_token_starts = text.match_indices(' ').flat_map(move |(start, _)| {
            let candidates = get_index_key(&text[start..]).and_then(|key| self.by_prefix.get(&key));
            candidates.into_iter().flatten().map(move |keyword| (keyword, start))
        });
        let inside_tokens = self
            .suffixes
            .iter()
            .flat_map(move |keyword| text.match_indices(&keyword.tokens).map(move |(start, _)| (keyword, start)));
        let candidates = at_token_starts.chain(inside_tokens);
        candidates.filter_map(move |(keyword, start)| Some((keyword, keyword.match_at(text, start)?)))
    }
}

/// Data entries are tokenized on the first search, because most calls use few of the built-in sets.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct KeywordSet {
    data_entries: Vec<String>,
    index: OnceLock<KeywordIndex>,
}

impl From<Vec<String>> for KeywordSet {
    fn from(data_entries: Vec<String>) -> Self {
        Self { data_entries, index: OnceLock::new() }
    }
}

impl KeywordSet {
    /// The entries of a list setting that add a keyword.
    pub fn from_setting(setting: &[String]) -> Self {
        let additions = setting.iter().filter(|entry| !entry.starts_with('-'));
        Self::from_index(KeywordIndex::new(additions.map(|entry| Keyword::from_setting(entry))))
    }

    fn from_index(index: KeywordIndex) -> Self {
        Self { data_entries: Vec::new(), index: index.into() }
    }

    fn get_index(&self) -> &KeywordIndex {
        self.index.get_or_init(|| KeywordIndex::new(self.data_entries.iter().map(|entry| Keyword::from_data(entry))))
    }

    /// Removes each keyword that a list setting names as `-word`, and every phrase that contains that word.
    pub fn apply_removals(&mut self, setting: &[String]) {
        for entry in setting.iter().filter_map(|entry| entry.strip_prefix('-')) {
            let (removed, mut index) = (Self::from_setting(&[entry.into()]), self.get_index().clone());
            for keywords in index.by_prefix.values_mut().chain([&mut index.suffixes]) {
                keywords.retain(|keyword| removed.find_all(&format!(" {} ", keyword.tokens.trim())).next().is_none());
            }
            *self = Self::from_index(index);
        }
    }

    fn find_all<'s>(&'s self, text: &str) -> impl Iterator<Item = (&'s Keyword, Range<usize>)> {
        self.get_index().find_all(text)
    }

    pub fn matches(&self, text: &str) -> bool {
        !text.is_empty() && self.find(&TokenizedLabel::new(text)).is_some()
    }

    /// The longest keyword in `label`.
    pub fn find(&self, label: &TokenizedLabel) -> Option<&Keyword> {
        self.find_except(label, &Self::default(), &[])
    }

    /// The longest keyword in `label` that neither directly follows one of `negations` nor overlaps an exception.
    pub fn find_except(&self, label: &TokenizedLabel, negations: &Self, exceptions: &[&Self]) -> Option<&Keyword> {
        let is_excluded = |text: &str, span: &Range<usize>| {
            // Adjacent spans share one space.
            let overlaps = |other: Range<usize>| other.start + 1 < span.end && span.start + 1 < other.end;
            negations.find_all(text).any(|(_, negation)| negation.end == span.start + 1)
                || exceptions.iter().flat_map(|set| set.find_all(text)).any(|(_, other)| overlaps(other))
        };
        let matches = label.0.iter().flat_map(|text| self.find_all(text).filter(|(_, span)| !is_excluded(text, span)));
        matches.map(|(keyword, _)| keyword).max_by_key(|keyword| keyword.tokens.len())
    }
}
