//! Months that are written as words.

use std::sync::LazyLock;

use regex::Regex;

/// In lower case. English, German, French, Spanish, Portuguese, Italian, Dutch, Polish, Turkish, Indonesian and Russian.
const MONTH_NAMES: [&str; 12] = [
    "january januar janvier enero janeiro gennaio januari styczeń stycznia ocak январь января",
    "february februar février febrero fevereiro febbraio februari luty lutego şubat февраль февраля",
    "march märz mars marzo março maart mrt marzec marca mart maret марта",
    "april avril abril aprile kwiecień kwietnia nisan апрель апреля",
    "may mai mayo maio maggio mei maja mayıs май мая",
    "june juni juin junio junho giugno czerwiec czerwca haziran июнь июня",
    "july juli juillet julio julho luglio lipiec lipca temmuz июль июля",
    "august août agosto augustus sierpień sierpnia ağustos agustus августа",
    "september septembre septiembre setembro settembre wrzesień września eylül сентябрь сентября",
    "october oktober octobre octubre outubro ottobre październik października ekim октябрь октября",
    "november novembre noviembre novembro listopada kasım ноябрь ноября",
    "december dezember décembre diciembre dezembro dicembre grudzień grudnia aralık desember декабрь декабря",
];
const CHINESE_MONTH_NAMES: [&str; 12] =
    ["一月", "二月", "三月", "四月", "五月", "六月", "七月", "八月", "九月", "十月", "十一月", "十二月"];
const MIN_ABBREVIATION_LENGTH: usize = 3;

/// The month, from 1, that `word` names or abbreviates. `None` if it abbreviates several.
pub fn parse_month_name(word: &str) -> Option<u32> {
    let word = word.to_lowercase();
    let is_long_enough = word.chars().count() >= MIN_ABBREVIATION_LENGTH;
    let mut months = (1..).zip(MONTH_NAMES.iter().zip(CHINESE_MONTH_NAMES)).filter(|(_, (names, chinese))| {
        word == *chinese || (is_long_enough && names.split(' ').any(|name| name.starts_with(&word)))
    });
    months.next().filter(|_| months.next().is_none()).map(|(month, _)| month)
}

/// The month that `text` states by name or as in `3月`, and the other numbers in `text`.
pub fn split_month(text: &str) -> (Option<u32>, Vec<u32>) {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([0-9]+)\s?([月월])?|[一二三四五六七八九十]+月|[\p{L}--\p{Han}]+").expect("the pattern is valid")
    });
    let (mut month, mut numbers) = (None, Vec::new());
    for token in TOKEN.captures_iter(text) {
        match (token.get(1).and_then(|digits| digits.as_str().parse().ok()), token.get(2)) {
            (Some(number), None) => numbers.push(number),
            // The last name counts, since the abbreviation of a weekday may equal that of a month.
            (number, _) => month = number.or_else(|| parse_month_name(&token[0])).or(month),
        }
    }
    (month.filter(|month| (1..=12).contains(month)), numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn month_is_split_from_the_other_numbers() {
        for (text, month, numbers) in [
            ("Tuesday, March 9th, 2027", Some(3), &[9, 2027][..]),
            ("mar. 9 févr. 2027", Some(2), &[9, 2027]),
            ("2027 年 11 月 9 日", Some(11), &[2027, 9]),
            ("2027年十一月", Some(11), &[2027]),
            ("09.03.2027", None, &[9, 3, 2027]),
            ("jui 2027", None, &[2027]),
            ("Marching band", None, &[]),
        ] {
            assert_eq!(split_month(text), (month, numbers.to_vec()), "{text}");
        }
    }
}
