//! Whether screen text contains a phrase, and whether it confirms that phrase instead of denying it.

use std::sync::LazyLock;

use deskhand_core::Node;
use deskhand_core::text::{ends_with_negation, normalize};
use regex::Regex;

/// Words that negate what follows them in a clause.
static NEGATION: LazyLock<Regex> = LazyLock::new(|| {
    let words = concat!(
        r"not|\w+n['’]t|no|none|nothing|never|neither|nor|nobody|without|nicht|nichts|kein\w*|nie|ne|pas|aucun\w*|rien",
        r"|não|nunca|nada|ningún|ninguna|nenhum\w*|non|nessun\w*|niet|geen|inte|ikke|не|нет|ничего|tidak|belum|không|chưa|لم|لا|नहीं"
    );
    compile_pattern(words, "不|未|没|沒|无法|無法|无权|無權|勿|取消|ไม่")
});

/// Words that make their whole sentence a failure message.
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let words = concat!(
        r"fail(s|ed|ure|ing)?|errors?|unable|cannot|can['’]t|could ?n[o'’]t|denied|rejected|refused|aborted|cancell?ed",
        r"|invalid|unsuccessful|timed out|fehler|fehlgeschlagen|erreur|échec|échoué|impossible|impossibile|errore|erro|falha|falhou",
        r"|fallo|falló|mislukt|fout|błąd|hata|başarısız|ошибка|не удалось|помилка|gagal|lỗi|thất bại|فشل|خطأ"
    );
    compile_pattern(
        words,
        "失败|失敗|错误|錯誤|出错|出錯|异常|異常|超时|逾時|拒绝|拒絕|不了|不成功|エラー|ません|실패|오류|않|못했|없습|ล้มเหลว",
    )
});

/// Phrases with a failure word that report success.
static NO_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"(no|0|zero|without) (errors?|failures?|failed)|(errors?|failures?|failed):? 0",
        r"[无無]错误|[没沒]有[错錯][误誤]|失[败敗]:? ?0\b|\b0 ?[个個项項]?失[败敗]",
    )
});

/// `substrings` are in scripts that do not separate words with spaces.
fn compile_pattern(words: &str, substrings: &str) -> Regex {
    Regex::new(&format!(r"\b(?:{words})\b|{substrings}")).expect("the pattern is valid")
}

/// How often the name and value of `node` contain `text`. See [`count_occurrences`].
pub fn count_occurrences_in_node(node: &Node, text: &str) -> usize {
    let name = Some(node.name.as_str()).filter(|name| node.value.as_deref() != Some(name));
    [name, node.value.as_deref()].into_iter().flatten().map(|shown| count_occurrences(shown, text)).sum()
}

/// How often `shown` contains `text`, ignoring case, width and spacing. `Not saved` does not contain `saved`.
pub fn count_occurrences(shown: &str, text: &str) -> usize {
    let shown = normalize(shown);
    shown.match_indices(&normalize(text)).filter(|&(start, _)| !ends_with_negation(&shown[..start])).count()
}

/// Whether `shown` contains `text` as whole words, ignoring case, width and spacing.
pub fn contains_whole_words(shown: &str, text: &str) -> bool {
    let (shown, text) = (normalize(shown), normalize(text));
    let is_whole =
        |start: usize| !is_inside_word(&shown[..start], &text) && !is_inside_word(&text, &shown[start + text.len()..]);
    !text.is_empty() && shown.match_indices(&text).any(|(start, _)| is_whole(start))
}

/// The line of `shown` for each occurrence of `text` as whole words, outside any negation or failure message.
/// A `text` that is itself a negation or a failure message matches wherever it occurs.
pub fn find_confirming_lines(shown: &str, text: &str) -> Vec<String> {
    let is_multiline = text.trim().contains('\n');
    let text = normalize(text);
    let lines = shown.split(|c| c == '\n' && !is_multiline);
    let find_in_line = |line: &str| {
        let normalized = normalize(line);
        let starts = normalized.match_indices(&text).map(|(start, _)| start);
        let count = starts
            .filter(|&start| is_confirmation(&normalized[..start], &text, &normalized[start + text.len()..]))
            .count();
        std::iter::repeat_n(line.trim().to_owned(), count)
    };
    lines.flat_map(find_in_line).collect()
}

fn is_confirmation(before: &str, text: &str, after: &str) -> bool {
    if is_inside_word(before, text) || is_inside_word(text, after) {
        return false;
    }
    let is_failure = |text: &str| FAILURE.is_match(&NO_FAILURE.replace_all(text, ""));
    if is_failure(text) || NEGATION.is_match(text) {
        return !ends_with_negation(before);
    }
    let is_sentence_end = |c| ".!?。".contains(c);
    let sentence_start = before.rsplit(is_sentence_end).next().unwrap_or_default();
    let sentence_end = after.split(is_sentence_end).next().unwrap_or_default();
    let clause_start = sentence_start.rsplit([',', ';', '、']).next().unwrap_or_default();
    let is_answered_no = matches!(sentence_end.trim_start_matches([':', '=', ' ']), "no" | "false" | "never" | "否");
    !(NEGATION.is_match(clause_start) || is_failure(sentence_start) || is_failure(sentence_end) || is_answered_no)
}

/// Whether the boundary between `left` and `right` lies inside a word or number.
fn is_inside_word(left: &str, right: &str) -> bool {
    // Thai, CJK and Hangul have no spaces between words, or attach particles to them.
    let is_word_char = |c: char| c.is_alphanumeric() && c < '\u{2e80}' && !('\u{e00}'..'\u{e80}').contains(&c);
    let (mut left, mut right) = (left.chars().rev(), right.chars());
    let is_digit = |c: Option<char>| c.is_some_and(|c| c.is_ascii_digit());
    match (left.next(), right.next()) {
        (Some('.' | ','), next) => is_digit(next) && is_digit(left.next()),
        (last, Some('.' | ',')) => is_digit(last) && is_digit(right.next()),
        (Some(last), Some(next)) => is_word_char(last) && is_word_char(next),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn negations_failures_and_word_parts_do_not_confirm() {
        for (text, shown) in [
            ("sent", "Your message wasn’t sent"),
            ("sent", "No messages were sent"),
            ("uploaded", "Error: the file being uploaded is too large"),
            ("upload", "Upload failed"),
            ("paid", "Unpaid"),
            ("paid", "Paid: no"),
            ("done", "Abandoned"),
            ("5", "15 items, 2.5 kg"),
            ("gespeichert", "Die Datei wurde nicht gespeichert"),
            ("сохранён", "Файл не сохранён"),
            ("上传", "上传出错"),
            ("提交", "未能成功提交"),
            ("保存", "保存できませんでした"),
        ] {
            assert_eq!(find_confirming_lines(shown, text), [""; 0], "{text} in {shown}");
        }
    }

    #[test]
    fn confirmation_returns_its_line() {
        for (text, line) in [
            ("saved", "All changes SAVED."),
            ("imported", "12 rows imported with no errors"),
            ("passed", "8 passed, 0 failed"),
            ("sent", "Do not close this window. Message sent"),
            ("not found", "Error: file not found"),
            ("failed", "Upload failed"),
            ("5", "Total: 5."),
            ("成功", "文件保存成功"),
        ] {
            assert_eq!(find_confirming_lines(&format!("Status\n {line}"), text), [line]);
        }
    }
}
