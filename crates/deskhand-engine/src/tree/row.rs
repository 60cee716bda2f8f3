//! The row, list item or card around a control, which distinguishes it from the controls with the same name.

use deskhand_core::text::normalize_for_matching;
use deskhand_core::{IndexedTree, Node, Role};

use super::text_match::contains_whole_words;
use super::{MatchQuality, retain_if_any_match};

type Match = (usize, MatchQuality);

fn get_text(node: &Node) -> &str {
    node.value.as_deref().filter(|value| !value.is_empty()).unwrap_or(&node.name).trim()
}

/// The nodes in the table row or list item of the node at `index`, without those of nested items. The row of a text
/// that OCR read is the other such text at its height.
fn list_row_nodes(tree: &IndexedTree, index: usize) -> Option<Vec<usize>> {
    if tree.node(index).is_visual() {
        let y = tree.node(index).bounds?.center().y;
        let is_in_row = |node: &Node| {
            node.is_visual() && node.role == Role::Text && node.bounds.is_some_and(|it| it.y_range().contains(&y))
        };
        return Some((0..tree.nodes().len()).filter(|&other| is_in_row(tree.node(other))).collect());
    }
    let row = tree.find_row(index).filter(|_| !tree.node(index).is_sheet_cell())?;
    Some(row.clone().filter(|&other| tree.find_row(other).as_ref() == Some(&row)).collect())
}

/// The text of each cell in the table row of the node at `index`. Empty outside a table.
pub fn list_row_cells(tree: &IndexedTree, index: usize) -> Vec<&str> {
    let cells = list_row_nodes(tree, index).into_iter().flatten();
    let cells = cells.filter(|&cell| matches!(tree.node(cell).role, Role::Cell | Role::RowHeader));
    let find_text = |cell| tree.nodes()[tree.subtree(cell)].iter().map(get_text).find(|text| !text.is_empty());
    cells
        .filter(|&cell| tree.parent(cell).is_none_or(|parent| tree.node(parent).role != Role::Cell))
        .map(|cell| find_text(cell).unwrap_or_default())
        .collect()
}

/// The smallest group around the node at `index` that has text, unless it also contains another of `matches`.
fn list_card_nodes(tree: &IndexedTree, index: usize, matches: &[Match]) -> Option<Vec<usize>> {
    let is_text = |other: usize| {
        matches!(tree.node(other).role, Role::Text | Role::Heading | Role::Link) && !tree.are_related(index, other)
    };
    let mut groups = tree.ancestors(index).take_while(|&ancestor| tree.node(ancestor).role == Role::Group);
    let card = tree.subtree(groups.find(|&group| tree.subtree(group).any(is_text))?);
    matches.iter().all(|&(other, _)| !card.contains(&other) || tree.are_related(index, other)).then(|| card.collect())
}

/// The cells below the column headers among `matches`, each with the quality of its header.
fn list_column_cells(tree: &IndexedTree, matches: &[Match]) -> Vec<Match> {
    let list_cells = |&(index, quality): &Match| {
        let header =
            [index].into_iter().chain(tree.ancestors(index)).find(|&it| tree.node(it).role == Role::ColumnHeader)?;
        let table = tree.ancestors(header).find(|&it| matches!(tree.node(it).role, Role::Table | Role::Tree))?;
        let (header, is_own_cell) = (tree.node(header), move |cell: usize| {
            let mut containers =
                tree.ancestors(cell).filter(|&it| matches!(tree.node(it).role, Role::Table | Role::Tree | Role::Cell));
            tree.node(cell).role == Role::Cell && containers.next() == Some(table)
        });
        let is_in_column = move |cell: &Node| match header.cell.zip(cell.cell) {
            Some((header, cell)) => header.column == cell.column,
            None => {
                header.bounds.zip(cell.bounds).is_some_and(|(header, cell)| header.x_range().contains(&cell.center().x))
            }
        };
        let cells = tree.subtree(table).filter(move |&cell| is_own_cell(cell) && is_in_column(tree.node(cell)));
        Some(cells.map(move |cell| (cell, quality)))
    };
    matches.iter().filter_map(list_cells).flatten().collect()
}

/// Those of `matches` whose row has `text` as whole words, or else the cells of such rows below a matching column
/// header. A row in which `text` is a whole cell or label takes precedence.
pub fn select_in_row(tree: &IndexedTree, matches: &[Match], text: &str) -> Vec<Match> {
    let normalized = normalize_for_matching(text);
    let select = |candidates: &[Match]| {
        let test_row = |&found: &Match| {
            let nodes = list_row_nodes(tree, found.0).or_else(|| list_card_nodes(tree, found.0, candidates))?;
            let texts = nodes.iter().map(|&index| tree.node(index)).flat_map(|node| [&node.name, get_text(node)]);
            let mut texts = texts.filter(|shown| contains_whole_words(shown, text)).peekable();
            texts.peek()?;
            Some((found, texts.any(|shown| normalize_for_matching(shown) == normalized)))
        };
        let mut selected: Vec<_> = candidates.iter().filter_map(test_row).collect();
        retain_if_any_match(&mut selected, |&(_, is_whole_text)| is_whole_text);
        Vec::from_iter(selected.into_iter().map(|(found, _)| found))
    };
    Some(select(matches)).filter(|found| !found.is_empty()).unwrap_or_else(|| select(&list_column_cells(tree, matches)))
}

#[cfg(test)]
mod tests {
    use deskhand_core::CellPosition;

    use super::*;
    use crate::tree::{ElementQuery, parse_test_tree};

    fn find(tree: &IndexedTree, name: &str, row: &str) -> Vec<usize> {
        let query = ElementQuery { row: Some(row.into()), ..ElementQuery::named(name) };
        query.find_best_matches(tree, |_| true).map_or(Vec::new(), |(indices, _)| indices)
    }

    fn create_table() -> IndexedTree {
        let rows =
            ["23", "233", "7"].map(|number| format!("  row\n   cell {number}\n   cell Open\n   cell\n    button Edit"));
        let header = "window W\n table\n  row\n   columnheader No.\n   columnheader State";
        let mut tree = parse_test_tree(&format!("{header}\n{}", rows.join("\n"))).tree;
        tree.nodes[17].name = "Copy of 23".into();
        for (row, first) in [(0, 3), (1, 6), (2, 11), (3, 16)] {
            (0..2).for_each(|column| tree.nodes[first + column as usize].cell = Some(CellPosition { row, column }));
        }
        IndexedTree::new(tree)
    }

    #[test]
    fn whole_cell_outranks_whole_words_and_a_part_never_matches() {
        let table = create_table();
        assert_eq!(find(&table, "Edit", "23"), [9]);
        assert_eq!(find(&table, "Edit", "copy"), [19]);
        assert_eq!(find(&table, "Edit", "Open"), [9, 14]);
        assert_eq!(find(&table, "Edit", "3"), [0; 0]);
    }

    #[test]
    fn column_header_names_the_cell_of_the_row() {
        assert_eq!(find(&create_table(), "State", "233"), [12]);
        assert_eq!(list_row_cells(&create_table(), 14), ["233", "Open", "Edit"]);
    }

    #[test]
    fn row_of_recognized_text_is_its_line_of_pixels() {
        let mut tree = parse_test_tree("window W\n text Ada\n text Open\n text Grace\n text Open").tree;
        for (node, position) in tree.nodes[1..].iter_mut().zip(0..) {
            node.source = deskhand_core::NodeSource::Visual;
            node.bounds = Some(deskhand_core::rect(position % 2 * 100, position / 2 * 20, 60, 14));
        }
        assert_eq!(find(&IndexedTree::new(tree), "Open", "Grace"), [4]);
    }

    #[test]
    fn nested_item_is_another_row() {
        let tree = parse_test_tree("window W\n tree\n  treeitem Inbox\n   button Empty\n   treeitem Work");
        assert_eq!(find(&tree, "Empty", "Work"), [0; 0]);
    }

    #[test]
    fn card_ends_before_the_next_one() {
        let cards = " group\n  group\n   heading Lamp\n   group\n    button Buy\n  group\n   heading Desk";
        assert_eq!(find(&parse_test_tree(&format!("window W\n{cards}")), "Buy", "Lamp"), [5]);
        assert_eq!(find(&parse_test_tree(&format!("window W\n{cards}")), "Buy", "Desk"), [0; 0]);
        let flat = parse_test_tree("window W\n group\n  text Lamp\n  button Buy\n  text Desk\n  button Buy");
        assert_eq!(find(&flat, "Buy", "Desk"), [0; 0]);
    }
}
