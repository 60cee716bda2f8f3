//! The kinds of app by which a user refers to one, such as `browser`.

use deskhand_core::Window;
use deskhand_core::text::normalize;

use super::app::{APP_RULES, AppPatternSet};

/// The names of a kind, its apps, and the end of its titles in LibreOffice, which is one program for all kinds.
const DOCUMENT_APPS: [(&str, &str, Option<&str>); 7] = [
    (
        "spreadsheet|表格|电子表格",
        "excel com.microsoft.excel et gnumeric com.apple.iwork.numbers",
        Some("LibreOffice Calc"),
    ),
    ("word processor|文档", "winword com.microsoft.word wps abiword com.apple.iwork.pages", Some("LibreOffice Writer")),
    (
        "presentation|演示文稿",
        "powerpnt com.microsoft.powerpoint wpp com.apple.iwork.keynote",
        Some("LibreOffice Impress"),
    ),
    (
        "mail|email|邮件",
        "outlook olk com.microsoft.outlook thunderbird* foxmail mailmaster evolution geary com.apple.mail",
        None,
    ),
    ("pdf viewer|pdf", "acrobat acrord32 foxit* sumatrapdf wpspdf evince okular atril com.apple.preview", None),
    ("image viewer|图片", "photos microsoft.photos i_view* eog eom loupe gwenview ristretto com.apple.preview", None),
    ("image editor", "mspaint photoshop gimp* krita pinta paintdotnet", None),
];

/// Whether `kind` names a kind of app, and `window` belongs to an app of that kind.
pub fn is_app_kind(window: &Window, kind: &str) -> bool {
    let kind = normalize(kind);
    let is_named = |names: &str| names.split('|').any(|name| name == kind);
    let shared_lists = [
        ("browser|web browser|浏览器", &APP_RULES.browsers),
        ("editor|text editor|编辑器", &APP_RULES.editors),
        ("editor|text editor|编辑器", &APP_RULES.plain_editors),
        ("file manager|文件管理器", &APP_RULES.file_managers),
    ];
    shared_lists.iter().any(|(names, apps)| is_named(names) && apps.matches_window(window))
        || DOCUMENT_APPS.iter().any(|(names, apps, title_end)| {
            let parse_apps = || AppPatternSet::from_setting(&Vec::from_iter(apps.split(' ').map(String::from)));
            is_named(names)
                && (parse_apps().matches_window(window) || title_end.is_some_and(|end| window.title.ends_with(end)))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kind_matches_only_its_own_apps() {
        let cases = [
            ("Browser", "firefox-esr", "News", true),
            ("浏览器", "msedge", "News", true),
            ("browser", "sqlitebrowser", "shop.db", false),
            ("spreadsheet", "EXCEL.EXE", "Book1", true),
            ("spreadsheet", "soffice", "a.ods — LibreOffice Calc", true),
            ("spreadsheet", "soffice", "a.odt — LibreOffice Writer", false),
            ("text editor", "notepad", "a.txt", true),
            ("firefox", "firefox", "News", false),
        ];
        for (kind, app, title, expected) in cases {
            let window = Window { app: app.into(), title: title.into(), ..Window::default() };
            assert_eq!(is_app_kind(&window, kind), expected, "{kind} {app} {title}");
        }
    }
}
