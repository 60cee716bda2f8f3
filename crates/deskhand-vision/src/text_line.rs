//! A line of recognized text, and text search within it.

use deskhand_core::text::{ends_with_negation, normalize};
use deskhand_core::{ImageRect, rect};

/// How far from a vertical rule, in pixels, the character that it was read as may lie.
const RULE_TOLERANCE: i32 = 2;

#[derive(Debug, Clone, PartialEq)]
pub struct TextLine {
    pub text: String,
    pub bounds: ImageRect,
    pub confidence: f32,
    /// The x coordinate where each character starts, followed by the end of the last one.
    character_edges: Vec<i32>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TextMatch {
    /// The matched characters as recognized.
    pub text: String,
    pub bounds: ImageRect,
    /// False if the match relies on confusable characters, such as O for 0.
    pub is_exact: bool,
    /// The match neither starts nor ends inside a word or number, and does not follow a negation.
    pub is_whole_words: bool,
}

impl TextLine {
    /// `characters` pairs each character with the x offset of its center from the left of `bounds`.
    pub fn new(bounds: ImageRect, characters: &[(char, f32)], confidence: f32) -> Self {
        let midpoints = characters.windows(2).map(|pair| ((pair[0].1 + pair[1].1) / 2.0).round() as i32);
        let character_edges = [0]
            .into_iter()
            .chain(midpoints)
            .chain([bounds.width()])
            .map(|x| bounds.min_x() + x.clamp(0, bounds.width()));
        Self {
            text: characters.iter().map(|(character, _)| character).collect(),
            bounds,
            confidence,
            character_edges: character_edges.collect(),
        }
    }

    /// The number of non-whitespace characters.
    pub fn character_count(&self) -> usize {
        self.text.chars().filter(|c| !c.is_whitespace()).count()
    }

    pub fn character_at(&self, x: i32) -> Option<char> {
        self.text.chars().zip(&self.character_edges[1..]).find(|&(_, &end)| x < end).map(|(character, _)| character)
    }

    /// Whether the symbol classifier produced this line.
    pub fn is_symbol(&self) -> bool {
        self.confidence == 1.0 && self.character_count() == 1
    }

    /// Whether this is text and not an icon. The network recognizes most icons as some character, but with low
    /// confidence.
    pub fn is_text(&self) -> bool {
        let is_pictogram = |c: char| matches!(c, '\u{2500}'..='\u{2bff}' | '\u{1f000}'..='\u{1ffff}');
        self.confidence >= 0.5 && !self.text.chars().all(is_pictogram)
    }

    /// The parts of this line on each side of the vertical rule at `x`, without the character that the rule was read as.
    pub fn split_at_rule(&self, x: i32) -> Vec<Self> {
        let spans = self.text.chars().zip(self.character_edges.windows(2));
        let is_rule = |(character, span): &(char, &[i32])| {
            "|¦!".contains(*character) && (span[0] - RULE_TOLERANCE..=span[1] + RULE_TOLERANCE).contains(&x)
        };
        let (left, right): (Vec<_>, Vec<_>) =
            spans.filter(|span| !is_rule(span)).partition(|(_, span)| span[0] + span[1] < 2 * x);
        let create_part = |part: Vec<(char, &[i32])>| {
            let is_visible = |(character, _): &(char, &[i32])| !character.is_whitespace();
            let part = &part[part.iter().position(is_visible)?..=part.iter().rposition(is_visible)?];
            let (start, end) = (part[0].1[0], part[part.len() - 1].1[1]);
            Some(Self {
                text: part.iter().map(|(character, _)| character).collect(),
                bounds: rect(start, self.bounds.min_y(), end - start, self.bounds.height()),
                confidence: self.confidence,
                character_edges: part.iter().map(|(_, span)| span[0]).chain([end]).collect(),
            })
        };
        [left, right].into_iter().filter_map(create_part).collect()
    }

    /// Whether `next` is close enough on the same row to continue this line.
    fn is_followed_by(&self, next: &Self) -> bool {
        let (gap, height) = (next.bounds.min_x() - self.bounds.max_x(), self.bounds.height().max(next.bounds.height()));
        (-2..=height * 5 / 4).contains(&gap) && 2 * (next.bounds.center().y - self.bounds.center().y).abs() < height
    }

    fn append(&mut self, next: &Self) {
        if self.text.ends_with(|c: char| c.is_ascii()) {
            self.text.push(' ');
        } else {
            self.character_edges.pop();
        }
        self.text += &next.text;
        self.character_edges.extend(&next.character_edges);
        (self.bounds, self.confidence) = (self.bounds.union(&next.bounds), self.confidence.min(next.confidence));
    }

    /// Finds every occurrence of `text`, ignoring case, character width and whitespace.
    pub fn find(&self, text: &str) -> Vec<TextMatch> {
        let characters: Vec<char> = self.text.chars().collect();
        let (actual, expected) = (normalize_characters(&self.text), normalize_characters(text));
        if expected.is_empty() {
            return Vec::new();
        }
        let mut matches = Vec::new();
        let mut next_unmatched_index = 0;
        for window in actual.windows(expected.len()) {
            let (first, last) = (window[0].0, window[window.len() - 1].0);
            if first >= next_unmatched_index
                && window
                    .iter()
                    .zip(&expected)
                    .all(|(actual, expected)| fold_confusable(actual.1) == fold_confusable(expected.1))
            {
                let prefix = normalize(&characters[..=first].iter().collect::<String>());
                let is_negated =
                    prefix.char_indices().last().is_some_and(|(index, _)| ends_with_negation(&prefix[..index]));
                let (left, right) = (self.character_edges[first], self.character_edges[last + 1]);
                matches.push(TextMatch {
                    text: characters[first..=last].iter().collect(),
                    bounds: rect(left, self.bounds.min_y(), (right - left).max(1), self.bounds.height()),
                    is_exact: window.iter().zip(&expected).all(|(actual, expected)| actual.1 == expected.1),
                    is_whole_words: !is_negated
                        && !splits_word(&characters, first)
                        && !splits_word(&characters, last + 1),
                });
                next_unmatched_index = last + 1;
            }
        }
        matches
    }
}

/// Joins adjacent `lines`, given in reading order, so that a phrase can be found in widely spaced text.
pub fn join_phrases(lines: &[TextLine]) -> Vec<TextLine> {
    join_lines(lines.to_vec(), |_| true)
}

/// Appends to each line for which `can_continue` holds the line that directly follows it on the same row.
pub fn join_lines(mut lines: Vec<TextLine>, can_continue: impl Fn(&TextLine) -> bool) -> Vec<TextLine> {
    lines.dedup_by(|next, line| (can_continue(line) && line.is_followed_by(next)).then(|| line.append(next)).is_some());
    lines
}

/// Whether a boundary before `index` lies inside a word or a number, such as `Don't` or `12.5`.
fn splits_word(characters: &[char], index: usize) -> bool {
    let character_near = |offset: isize| {
        index.checked_add_signed(offset).and_then(|index| characters.get(index)).copied().unwrap_or(' ')
    };
    let is_word_character =
        |offset: isize| match (character_near(offset - 1), character_near(offset), character_near(offset + 1)) {
            (left, '.' | ',', right) => left.is_ascii_digit() && right.is_ascii_digit(),
            (left, '\'' | '’', right) => left.is_ascii_alphabetic() && right.is_ascii_alphabetic(),
            (_, current, _) => current.is_ascii_alphanumeric(),
        };
    is_word_character(-1) && is_word_character(0)
}

/// The normalized non-space characters of `text`, each with the index of its source character.
fn normalize_characters(text: &str) -> Vec<(usize, char)> {
    let normalize_character =
        |c: char| normalize(c.encode_utf8(&mut [0; 4])).chars().filter(|&c| c != ' ').collect::<Vec<_>>();
    text.chars()
        .enumerate()
        .flat_map(|(index, c)| normalize_character(c).into_iter().map(move |c| (index, c)))
        .collect()
}

fn fold_confusable(c: char) -> char {
    match c {
        'o' | '〇' => '0',
        'l' | 'i' | '|' => '1',
        '×' | '*' | '✕' => 'x',
        '÷' => '/',
        '−' | '–' | '—' | '一' => '-',
        '。' => '.',
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        _ => c,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_is_split_at_a_rule_without_the_character_of_that_rule() {
        let split = |text: &str, x: i32| {
            let characters = Vec::from_iter(text.chars().zip((0..).map(|index| index as f32 * 10.0 + 5.0)));
            let line = TextLine::new(rect(0, 0, characters.len() as i32 * 10, 12), &characters, 0.9);
            Vec::from_iter(line.split_at_rule(x).into_iter().map(|part| (part.text, part.bounds.min_x())))
        };
        assert_eq!(split("12|名 x", 25), [("12".into(), 0), ("名 x".into(), 30)]);
        assert_eq!(split("8名8", 10), [("8".into(), 0), ("名8".into(), 10)]);
        assert_eq!(split("1.5!", 35), [("1.5".into(), 0)]);
        assert_eq!(split("Hi! ab c", 65), [("Hi! ab".into(), 0), ("c".into(), 70)]);
    }

    /// Searches a line that starts at x = 100 and has 10 pixels per character.
    fn search_line(line: &str, text: &str) -> Vec<(i32, i32, bool, bool)> {
        let characters: Vec<_> = line.chars().zip((5..).step_by(10).map(|x| x as f32)).collect();
        let line = TextLine::new(rect(100, 0, characters.len() as i32 * 10, 12), &characters, 1.0);
        line.find(text)
            .iter()
            .map(|text_match| {
                (text_match.bounds.min_x(), text_match.bounds.max_x(), text_match.is_exact, text_match.is_whole_words)
            })
            .collect()
    }

    #[test]
    fn match_bounds_cover_only_the_matched_characters() {
        assert_eq!(search_line("确认 支付（Ｐ）", "支 付(p)"), [(130, 180, true, true)]);
        assert_eq!(search_line("Send Sender", "send"), [(100, 140, true, true), (150, 190, true, false)]);
        assert_eq!(search_line("Send", " "), []);
    }

    #[test]
    fn partial_number_or_negated_word_is_not_a_whole_word_match() {
        let is_whole = |line, text| search_line(line, text)[0].3;
        for (line, text) in
            [("12.5", "5"), ("100,000", "100"), ("Don't", "Don"), ("Don't Save", "Save"), ("不保存", "保存")]
        {
            assert!(!is_whole(line, text), "{text} in {line}");
        }
        assert!(is_whole("Page 5.", "5") && is_whole("a, 100, b", "100") && is_whole("文件编辑", "编辑"));
    }

    #[test]
    fn append_preserves_character_positions() {
        for first in ['a', '，'] {
            let mut line = TextLine::new(rect(0, 0, 10, 12), &[(first, 5.0)], 1.0);
            line.append(&TextLine::new(rect(22, 0, 20, 12), &[('b', 5.0), ('c', 15.0)], 1.0));
            assert_eq!(line.find("c")[0].bounds, rect(32, 0, 10, 12));
        }
    }

    #[test]
    fn confusable_characters_match_inexactly() {
        assert_eq!(search_line("KI06", "K1O6"), [(100, 140, false, true)]);
        assert_eq!(search_line("KI06", "KI08"), []);
    }
}
