//! Recognizes the month grid of a date picker in a tree, by its run of day numbers and the caption before it.

use deskhand_core::text::normalize_for_matching;
use deskhand_core::{IndexedTree, Node, Role, WindowPoint, WindowRect};
use euclid::vec2;

use crate::action::date_time::split_month;

pub const MIN_MONTH_LENGTH: usize = 28;
/// The most nodes, options excluded, from the start of the header to the first day of the month.
const MAX_HEADER_NODES: usize = 70;
/// The most nodes, options excluded, between the month and the year of a caption.
const MAX_CAPTION_DISTANCE: usize = 4;
const MAX_CAPTION_LENGTH: usize = 40;

const PREVIOUS_WORDS: &str =
    "prev 上个 上個 上一 上月 前 이전 zurück vorherig précédent anterior precedente vorige пред ‹ < «";
const NEXT_WORDS: &str =
    "next 下个 下個 下一 下月 次 翌 다음 weiter nächst suivant siguiente próximo successiv volgende след › > »";
const YEAR_WORDS: &str = "year 年 년 연도 jahr année año ano anno jaar год";

/// The months since the start of year 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct YearMonth(pub i32);

impl YearMonth {
    pub fn new(year: u32, month: u32) -> Self {
        Self((year * 12 + month - 1) as i32)
    }

    pub fn year(self) -> i32 {
        self.0 / 12
    }

    /// From 1.
    pub fn month(self) -> u32 {
        (self.0 % 12 + 1) as u32
    }

    pub fn count_days(self) -> usize {
        jiff::civil::Date::new(self.year() as i16, self.month() as i8, 1)
            .map_or(0, |date| date.days_in_month() as usize)
    }
}

/// The fields are indices of nodes.
#[derive(Debug, PartialEq, Eq)]
pub struct Calendar {
    pub shown: YearMonth,
    /// From the first day of the month.
    pub days: Vec<usize>,
    /// The nodes before the days, the nearest first.
    header: Vec<usize>,
}

impl Calendar {
    /// The month grids of `tree` that have at least `min_day_count` days, counted from the first.
    pub fn find_all(tree: &IndexedTree, min_day_count: usize) -> Vec<Self> {
        let is_option = |index: usize| tree.ancestors(index).take(3).any(|it| tree.node(it).role == Role::ComboBox);
        let indices: Vec<usize> = (0..tree.nodes().len()).filter(|&index| !is_option(index)).collect();
        let mut runs: Vec<Vec<usize>> = vec![Vec::new()];
        for &index in &indices {
            let (Some((day, _)), Some(run)) = (parse_day(tree.node(index)), runs.last_mut()) else { continue };
            match run.last().copied() {
                // A cell may contain a link, and that a text, with the same number.
                Some(last) if tree.subtree(last).contains(&index) => {
                    if tree.node(index).role.is_command() {
                        run.pop();
                        run.push(index);
                    }
                }
                _ if day as usize == run.len() + 1 => run.push(index),
                _ => runs.push(Vec::from_iter((day == 1).then_some(index))),
            }
        }
        let create_calendar = |days: Vec<usize>| {
            let preceding = indices.iter().copied().rev().skip_while(|&index| index >= days[0]);
            let header: Vec<usize> = preceding.take(MAX_HEADER_NODES).collect();
            let shown = parse_day(tree.node(days[0]))?.1.or_else(|| parse_caption(tree, &header))?;
            Some(Self { shown, days, header })
        };
        runs.into_iter().filter(|days| days.len() >= min_day_count.max(1)).filter_map(create_calendar).collect()
    }

    /// The field of the header that holds the year.
    pub fn find_year_field(&self, tree: &IndexedTree) -> Option<usize> {
        self.find_field(tree, |value| split_month(value) == (None, vec![self.shown.year() as u32]))
    }

    /// The combo box of the header that holds the name of the month.
    pub fn find_month_field(&self, tree: &IndexedTree) -> Option<usize> {
        self.find_field(tree, |value| split_month(value) == (Some(self.shown.month()), Vec::new()))
            .filter(|&index| tree.node(index).role == Role::ComboBox)
    }

    /// The control of the header that moves by one year or one month.
    pub fn find_step_button(&self, tree: &IndexedTree, is_forward: bool, steps_year: bool) -> Option<usize> {
        let has_word = |name: &str, words: &str| words.split(' ').any(|word| name.contains(word));
        let is_match = |&index: &usize| {
            let name = normalize_for_matching(&tree.node(index).name);
            name.chars().count() <= MAX_CAPTION_LENGTH
                && !tree.node(index).is_visual()
                && has_word(&name, if is_forward { NEXT_WORDS } else { PREVIOUS_WORDS })
                && has_word(&name, YEAR_WORDS) == steps_year
                && self.is_above_days(tree, index)
        };
        self.header.iter().copied().find(is_match).map(|index| tree.find_owning_control(index))
    }

    /// Whether `point` lies on the days or the header.
    pub fn contains(&self, tree: &IndexedTree, point: WindowPoint) -> bool {
        let get_area = |grid: WindowRect| grid.union(&grid.translate(vec2(0, -grid.height() * 2 / 3))).inflate(16, 0);
        self.compute_grid_bounds(tree).is_some_and(|grid| get_area(grid).contains(point))
    }

    pub fn compute_grid_bounds(&self, tree: &IndexedTree) -> Option<WindowRect> {
        self.days.iter().filter_map(|&day| tree.node(day).bounds).reduce(|a, b| a.union(&b))
    }

    fn find_field(&self, tree: &IndexedTree, has_value: impl Fn(&str) -> bool) -> Option<usize> {
        self.header.iter().copied().find(|&index| {
            let node = tree.node(index);
            node.role.is_field() && node.value.as_deref().is_some_and(&has_value) && self.is_above_days(tree, index)
        })
    }

    /// Whether the node at `index` lies in the band directly above the days. Other nodes belong to the page.
    fn is_above_days(&self, tree: &IndexedTree, index: usize) -> bool {
        self.compute_grid_bounds(tree).zip(tree.node(index).bounds).is_some_and(|(grid, bounds)| {
            let band = grid.inflate(grid.width() / 4, grid.height() * 2 / 3);
            band.contains(bounds.center()) && bounds.center().y < grid.center().y
        })
    }
}

/// The day that `node` is named after, with its month if the name is a whole date.
fn parse_day(node: &Node) -> Option<(u32, Option<YearMonth>)> {
    if !node.name.contains(|c: char| c.is_ascii_digit()) || node.name.len() > 2 * MAX_CAPTION_LENGTH {
        return None;
    }
    let (month, mut numbers) = split_month(&node.name);
    numbers.sort_unstable();
    match (month, &numbers[..]) {
        (Some(month), &[day @ 1..=31, year @ 1000..=9999]) => Some((day, Some(YearMonth::new(year, month)))),
        _ => node.name.trim().parse().ok().filter(|day| (1..=31).contains(day)).map(|day| (day, None)),
    }
}

/// The nearest year in `header`, with the month that is in the same node or closest to it.
fn parse_caption(tree: &IndexedTree, header: &[usize]) -> Option<YearMonth> {
    let split = |&index: &usize| {
        let text = tree.node(index).value.as_deref().unwrap_or(&tree.node(index).name);
        if text.chars().count() <= MAX_CAPTION_LENGTH { split_month(text) } else { (None, Vec::new()) }
    };
    let parts: Vec<_> = header.iter().map(split).collect();
    let year_position = parts.iter().position(|(_, numbers)| matches!(numbers[..], [1000..=9999]))?;
    let months = parts.iter().enumerate().filter_map(|(position, (month, _))| {
        // At the same distance the earlier node counts, since a later one may be a weekday.
        Some((position.abs_diff(year_position), position < year_position, (*month)?))
    });
    let (_, _, month) = months.min().filter(|&(distance, ..)| distance <= MAX_CAPTION_DISTANCE)?;
    Some(YearMonth::new(parts[year_position].1[0], month))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::parse_test_tree;

    fn find_calendars(header: &str, format_day: impl Fn(u32) -> String) -> Vec<(i32, u32, usize, Role)> {
        let days: String = (29..=31).chain(1..=30).chain(1..=5).map(|day| format_day(day) + "\n").collect();
        let tree = parse_test_tree(&format!("window W\n{header}\n{days}"));
        let describe = |it: Calendar| (it.shown.year(), it.shown.month(), it.days.len(), tree.node(it.days[0]).role);
        Calendar::find_all(&tree, MIN_MONTH_LENGTH).into_iter().map(describe).collect()
    }

    #[test]
    fn month_is_read_from_the_caption_or_the_days() {
        let format_link = |day| format!(" cell {day}\n  link {day}\n   text {day}");
        for header in [" text abril\n text 2027\n text mar", " heading 2027年4月", " button 2027 年\n button 4 月"]
        {
            assert_eq!(find_calendars(header, format_link), [(2027, 4, 30, Role::Link)], "{header}");
        }
        let format_date = |day| format!(" group April {day}, 2027\n  text {day}");
        assert_eq!(find_calendars(" text Sun", format_date), [(2027, 4, 30, Role::Group)]);
    }

    #[test]
    fn numbers_without_a_caption_or_in_a_combo_box_are_no_calendar() {
        assert_eq!(find_calendars(" text Pages", |day| format!(" link {day}")), []);
        assert_eq!(find_calendars(" text April 2027\n combobox Day", |day| format!("  listitem {day}")), []);
    }
}
