//! Dates and times: the ISO form that callers give, and the sections in which editors show them.

mod month_names;

use std::ops::Range;
use std::sync::LazyLock;

use month_names::parse_month_name;
pub use month_names::split_month;
use regex::Regex;

/// The words for the hours before and after noon, in lower case.
const DAY_PERIODS: [[&str; 2]; 7] =
    [["am", "pm"], ["a.m.", "p.m."], ["上午", "下午"], ["午前", "午後"], ["오전", "오후"], ["ص", "م"], ["öö", "ös"]];

/// How the accessible name of each section begins, in the languages of browsers and systems.
const SECTION_NAMES: [(DatePart, &str); 7] = [
    (
        DatePart::Week,
        "week 周 週 주 woche semaine semana settimana tydzień týden vecka hafta недел тиждень minggu tuần",
    ),
    (DatePart::Year, "year 年 년 연도 jahr année año ano anno jaar rok år yıl год рік tahun năm ปี سنة السنة वर्ष साल"),
    (
        DatePart::Month,
        "month 月 월 monat mois mes mês maand miesiąc měsíc månad ay месяц місяць bulan tháng เดือน شهر الشهر माह महीना",
    ),
    (DatePart::Day, "day 日 天 일 tag jour día dia giorno dag dzień den gün день hari ngày วัน يوم اليوم दिन"),
    (
        DatePart::Hour,
        "hour 小时 小時 时 時 시 stunde heure hora ora ore uur uren godzin hodin timm saat час годин jam giờ ชั่วโมง ساع घंट",
    ),
    (DatePart::Minute, "minut 分 분 dakika минут хвилин menit phút นาที دق मिनट"),
    (DatePart::Second, "second 秒 초 sekund segundo saniye секунд detik giây วินาที ثوان सेकंड"),
];

/// In the order in which sections are set, since the valid days depend on the year and the month.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum DatePart {
    Year,
    Month,
    Day,
    /// Of the ISO week date.
    Week,
    Hour,
    Minute,
    Second,
    /// 0 before noon, and 1 after it.
    #[strum(serialize = "AM/PM")]
    DayPeriod,
}

pub const YEAR_MONTH_DAY: [DatePart; 3] = [DatePart::Year, DatePart::Month, DatePart::Day];
pub const DAY_MONTH_YEAR: [DatePart; 3] = [DatePart::Day, DatePart::Month, DatePart::Year];
pub const MONTH_DAY_YEAR: [DatePart; 3] = [DatePart::Month, DatePart::Day, DatePart::Year];

impl DatePart {
    /// The part that a section named `name` edits. `name` must not include the editor's label.
    pub fn from_section_name(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase();
        if name.contains('/') || parse_day_period(&name).is_some() {
            return Some(Self::DayPeriod);
        }
        let matches = |prefixes: &str| prefixes.split(' ').any(|prefix| name.starts_with(prefix));
        SECTION_NAMES.iter().find(|(_, prefixes)| matches(prefixes)).map(|(part, _)| *part)
    }
}

/// A date, a month, a week, a time, or a date with a time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DateTimeValue(Vec<(DatePart, u32)>);

impl DateTimeValue {
    /// `None` unless `text` is valid ISO 8601 without a time zone.
    pub fn parse(text: &str) -> Option<Self> {
        use DatePart::*;
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            let (date, time) = ("([0-9]{4})-([0-9]{2})(?:-([0-9]{2}))?", "([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?");
            Regex::new(&format!("^(?:{date})?(?:(?:^|[T ]){time})?$|^([0-9]{{4}})-W([0-9]{{2}})$"))
                .expect("the pattern is valid")
        });
        let captures = PATTERN.captures(text.trim())?;
        let groups = [Year, Month, Day, Hour, Minute, Second, Year, Week].into_iter().zip(captures.iter().skip(1));
        let value = Self(groups.filter_map(|(part, group)| Some((part, group?.as_str().parse().ok()?))).collect());
        let get = |part| value.get_number(part, false).unwrap_or(1) as i8;
        let year = value.get_number(Year, false).unwrap_or(1) as i16;
        jiff::civil::DateTime::new(year, get(Month), get(Day), get(Hour), get(Minute), get(Second), 0).ok()?;
        jiff::civil::ISOWeekDate::new(year, get(Week), jiff::civil::Weekday::Monday).ok()?;
        (!value.0.is_empty()).then_some(value)
    }

    /// The year, month and day, if it is a date without a time.
    pub fn to_date(&self) -> Option<[u32; 3]> {
        match self.0[..] {
            [(DatePart::Year, year), (DatePart::Month, month), (DatePart::Day, day)] => Some([year, month, day]),
            _ => None,
        }
    }

    /// The number that the section for `part` must show.
    pub fn get_number(&self, part: DatePart, is_twelve_hour: bool) -> Option<u32> {
        let find = |part| self.0.iter().find(|(own, _)| *own == part).map(|(_, number)| *number);
        match part {
            DatePart::Hour if is_twelve_hour => find(part).map(|hour| (hour + 11) % 12 + 1),
            DatePart::DayPeriod => find(DatePart::Hour).map(|hour| hour / 12),
            DatePart::Second => find(part).or(find(DatePart::Minute).map(|_| 0)),
            _ => find(part),
        }
    }

    /// A part of this value that an editor with `parts` would lose.
    pub fn find_lost_part(&self, parts: &[DatePart]) -> Option<DatePart> {
        self.0.iter().find(|entry| !parts.contains(&entry.0) && **entry != (DatePart::Second, 0)).map(|(part, _)| *part)
    }
}

/// The index of `word` in its pair of [`DAY_PERIODS`], and that pair.
pub fn parse_day_period(word: &str) -> Option<(u32, [&'static str; 2])> {
    let word = word.to_lowercase().replace(char::is_whitespace, "");
    DAY_PERIODS.iter().find_map(|pair| Some((pair.iter().position(|own| *own == word)? as u32, *pair)))
}

/// One section of the text of an editor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TextSection {
    pub part: DatePart,
    /// In characters.
    pub range: Range<usize>,
    pub text: String,
    pub number: u32,
}

impl TextSection {
    pub fn is_month_name(&self) -> bool {
        self.part == DatePart::Month && !self.text.starts_with(|c: char| c.is_ascii_digit())
    }
}

/// The sections of `text`, whose date has the order `date_order`. `None` unless it is a date, a time, or both.
pub fn split_sections(text: &str, date_order: [DatePart; 3]) -> Option<Vec<TextSection>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[0-9]+|(?i:[ap]\.\s?m\.)|[上下]午|午[前後]|\p{L}+").expect("the pattern is valid")
    });
    // The last name counts, since the abbreviation of a weekday may equal that of a month.
    let month_name = TOKEN.find_iter(text).filter_map(|token| Some((token, parse_month_name(token.as_str())?))).last();
    let numeric_parts = date_order.into_iter().filter(|&part| part != DatePart::Month || month_name.is_none());
    let (mut date_parts, mut time_parts) =
        (Vec::from_iter(numeric_parts).into_iter(), [DatePart::Hour, DatePart::Minute, DatePart::Second].into_iter());
    let mut sections = Vec::new();
    for token in TOKEN.find_iter(text) {
        let is_time = text[..token.start()].ends_with(':') || text[token.end()..].starts_with(':');
        let (part, number) = match (token.as_str().parse(), parse_day_period(token.as_str())) {
            (Ok(number), _) => (if is_time { time_parts.next() } else { date_parts.next() }?, number),
            (_, Some((index, _))) => (DatePart::DayPeriod, index),
            _ => match month_name {
                Some((name, month)) if name == token => (DatePart::Month, month),
                _ => continue,
            },
        };
        let start = text[..token.start()].chars().count();
        let range = start..start + token.as_str().chars().count();
        sections.push(TextSection { part, range, text: token.as_str().into(), number });
    }
    matches!((date_parts.len(), time_parts.len()), (0, 0 | 1 | 3) | (3, 0 | 1)).then_some(sections)
}

/// The order of the date in `text`, if its numbers allow only one.
pub fn infer_date_order(text: &str) -> Option<[DatePart; 3]> {
    let sections = split_sections(text, YEAR_MONTH_DAY)?;
    let date: Vec<&TextSection> = sections.iter().filter(|section| section.part <= DatePart::Day).collect();
    let is_year = |section: &TextSection| section.text.len() == 4 || section.number > 31;
    match date[..] {
        [first, ..] if date.iter().any(|section| section.is_month_name()) => {
            Some(if is_year(first) { YEAR_MONTH_DAY } else { DAY_MONTH_YEAR })
        }
        [first, second, last] if !is_year(first) => match (first.number > 12, second.number > 12) {
            (_, true) => Some(MONTH_DAY_YEAR),
            (true, _) if is_year(last) => Some(DAY_MONTH_YEAR),
            _ => None,
        },
        _ => Some(YEAR_MONTH_DAY),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::DatePart::*;
    use super::*;

    #[test]
    fn only_valid_iso_values_are_parsed() {
        for text in [
            "2027-03-09",
            "2028-02-29",
            "2027-03",
            "2026-W53",
            "14:30",
            "9:05:59",
            "2027-03-09T14:30",
            "2027-03-09 00:00",
        ] {
            assert!(DateTimeValue::parse(text).is_some(), "{text}");
        }
        for text in
            ["", "2027", "2027-02-29", "2027-13-01", "2027-W53", "24:00", "03/09/2027", "2027-03-0914:30", "14:30Z"]
        {
            assert_eq!(DateTimeValue::parse(text), None, "{text}");
        }
    }

    #[test]
    fn midnight_and_noon_are_twelve_on_a_twelve_hour_clock() {
        for (text, expected) in [("00:10", [12, 0]), ("12:10", [12, 1]), ("13:10", [1, 1]), ("11:10", [11, 0])] {
            let value = DateTimeValue::parse(text).unwrap();
            assert_eq!([Hour, DayPeriod].map(|part| value.get_number(part, true).unwrap()), expected, "{text}");
        }
    }

    #[test]
    fn text_is_split_into_sections() {
        let list =
            |text| Some(split_sections(text, YEAR_MONTH_DAY)?.into_iter().map(|it| (it.part, it.range)).collect());
        let expected =
            vec![(Year, 0..4), (Month, 5..6), (Day, 7..8), (DayPeriod, 10..12), (Hour, 12..13), (Minute, 14..16)];
        assert_eq!(list("2027年3月9日 下午2:30"), Some(expected));
        assert_eq!(list("2027 Jan 8"), Some(vec![(Year, 0..4), (Month, 5..8), (Day, 9..10)]));
        for text in ["12.5", "Jan 8", "1.2.3.4", ""] {
            assert_eq!(list(text), None, "{text}");
        }
    }

    #[test]
    fn section_names_are_recognized() {
        for (name, part) in [("Hours", Hour), ("年", Year), ("Día", Day), ("上午/下午", DayPeriod), ("Mois", Month)]
        {
            assert_eq!(DatePart::from_section_name(name), Some(part), "{name}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(21), ..ProptestConfig::default() })]
        #[test]
        fn inferred_order_is_never_wrong(year in 0..100u32, month in 1..=12u32, day in 1..=31u32, century in "(20)?") {
            for order in [YEAR_MONTH_DAY, DAY_MONTH_YEAR, MONTH_DAY_YEAR] {
                let format = |part| match part {
                    Year => format!("{century}{year:02}"),
                    Month => month.to_string(),
                    _ => day.to_string(),
                };
                prop_assert_eq!(infer_date_order(&order.map(format).join("/")).unwrap_or(order), order);
            }
        }
    }
}
