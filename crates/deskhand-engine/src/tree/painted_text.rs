//! When OCR can find a name that a tree lacks, and which OCR line is a misread name.

use std::ops::Range;

use deskhand_core::text::{normalize, strip_mnemonic};
use deskhand_core::{IndexedTree, NodeState, Role};

/// The smallest width and height of a node that may paint a label. Icons and rulers are smaller.
const MIN_LABEL_SIZE: (i32, i32) = (40, 20);
/// In a shorter word, one letter more or less often makes another word.
const MIN_MISREAD_WORD_LENGTH: usize = 5;

/// Whether a visible node in `range` may show text that the tree does not expose: a canvas, an image, an empty container
/// or a control without a name.
pub fn may_have_painted_text(tree: &IndexedTree, mut range: Range<usize>) -> bool {
    let may_paint = |index: usize| {
        let (node, subtree) = (tree.node(index), &tree.nodes()[tree.subtree(index)]);
        let is_large = node.bounds.is_some_and(|it| it.width() >= MIN_LABEL_SIZE.0 && it.height() >= MIN_LABEL_SIZE.1);
        is_large
            && !node.is(NodeState::Offscreen)
            && match node.role {
                Role::Canvas | Role::Image => true,
                Role::Separator | Role::ScrollBar | Role::Slider | Role::ProgressBar => false,
                role if role == Role::Group || role.is_scrollable() => subtree.len() == 1 && node.value.is_none(),
                _ => subtree.iter().all(|part| part.name.is_empty() && part.value.is_none()),
            }
    };
    tree.tree.truncated || tree.tree.unavailable_reason.is_some() || range.any(may_paint)
}

/// Whether `shown` and `name` differ by at most one edit in four letters, and not in their digits.
pub fn is_misspelling(shown: &str, name: &str) -> bool {
    let [shown, name] = [shown, name].map(strip_mnemonic);
    let max_distance = name.chars().count() / 4;
    shown.chars().count().abs_diff(name.chars().count()) <= max_distance
        && shown.chars().filter(|c| c.is_numeric()).eq(name.chars().filter(|c| c.is_numeric()))
        && strsim::damerau_levenshtein(&shown, &name) <= max_distance
}

/// Whether `line` is `name` with one letter added or dropped inside a long word, as OCR reads an underlined mnemonic.
/// A replaced letter, or one at either end of a word, too often gives another name.
pub fn is_misread(line: &str, name: &str) -> bool {
    let [line, name] = [line, name].map(|text| normalize(strip_mnemonic(text).trim_matches(['.', ' '])));
    let [line, name] = [&line, &name].map(|text| Vec::from_iter(text.split(' ')));
    let differing: Vec<_> = line.iter().zip(&name).filter(|(a, b)| a != b).collect();
    let [(read, expected)] = differing[..] else { return false };
    line.len() == name.len()
        && [read, expected].iter().all(|word| word.chars().all(|c| c.is_lowercase()))
        && expected.chars().count() >= MIN_MISREAD_WORD_LENGTH
        && read.chars().count() != expected.chars().count()
        && (read.chars().next(), read.chars().last()) == (expected.chars().next(), expected.chars().last())
        && strsim::levenshtein(read, expected) == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_letter_added_or_dropped_inside_a_long_word_is_a_misread() {
        for (line, name, expected) in [
            ("Scagle Image...", "Scale Image", true),
            ("Prefrences", "Preferences", true),
            ("Scale Image", "Scale Image", false),
            ("Delete files", "Delete file", false),
            ("Select items", "Select item", false),
            ("Option B", "Option A", false),
            ("Mario", "Maria", false),
            ("Order 100234", "Order 10234", false),
            ("导出全部的文件", "导出全部文件", false),
        ] {
            assert_eq!(is_misread(line, name), expected, "{line}");
        }
    }
}
