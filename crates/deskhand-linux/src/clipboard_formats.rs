//! The clipboard's formats, which X11 and Wayland share.

use deskhand_core::{ClipboardContent, Error, ErrorCode, MAX_CLIPBOARD_BACKUP_BYTES, Result};
use url::Url;

pub const MAX_BYTES: usize = 64 << 20;
pub const FILES: &str = "text/uri-list";
pub const PLAIN_TEXT: &str = "text/plain;charset=utf-8";
pub const PNG: &str = "image/png";
const PASSWORD_HINT: &str = "x-kde-passwordManagerHint";
const LATIN1_TEXT: &str = "STRING";
const IMAGES: [&str; 2] = [PNG, "image/bmp"];
const PROTOCOL_TARGETS: [&str; 7] =
    ["TARGETS", "TIMESTAMP", "MULTIPLE", "SAVE_TARGETS", "DELETE", "INSERT_SELECTION", "INSERT_PROPERTY"];
/// X11's request for text in an encoding of the owner's choice, which is also offered under its own name.
const ANY_TEXT: &str = "TEXT";

pub fn create_too_large_error() -> Error {
    ErrorCode::NotSupported.error(format!("the clipboard holds more than {} MB", MAX_BYTES >> 20))
}

/// Reads the preferred format. `fetch` takes an index into `offered`, and returns `None` if the owner refuses.
pub fn decode_content<E>(
    offered: &[String],
    fetch: impl Fn(usize) -> Result<Option<Vec<u8>>, E>,
) -> Result<ClipboardContent, E> {
    let fetch_first = |names: &[&str]| {
        let indices = names.iter().filter_map(|name| offered.iter().position(|candidate| candidate == name));
        indices.map(&fetch).find_map(Result::transpose).transpose()
    };
    if offered.iter().any(|name| name == PASSWORD_HINT) {
        return Ok(ClipboardContent::Concealed);
    }
    if let Some(files) = fetch_first(&[FILES])?.and_then(|list| parse_file_uris(&String::from_utf8_lossy(&list))) {
        return Ok(ClipboardContent::Files(files));
    }
    if let Some(text) = fetch_first(&["UTF8_STRING", PLAIN_TEXT])? {
        return Ok(ClipboardContent::Text(String::from_utf8_lossy(&text).into_owned()));
    }
    if let Some(text) = fetch_first(&[LATIN1_TEXT, "text/plain"])? {
        return Ok(ClipboardContent::Text(crate::x11::decode_legacy_text(text)));
    }
    if let Some(image) = fetch_first(&IMAGES)? {
        return Ok(ClipboardContent::Image(image));
    }
    let others: Vec<String> =
        offered.iter().filter(|name| !PROTOCOL_TARGETS.contains(&name.as_str())).cloned().collect();
    Ok(if others.is_empty() { ClipboardContent::Empty } else { ClipboardContent::Other(others) })
}

/// Fetches every format, as `Clipboard::create_backup` specifies. `fetch` is as for [`decode_content`].
pub fn fetch_backup<E>(
    offered: &[String],
    fetch: impl Fn(usize) -> Result<Option<Vec<u8>>, E>,
) -> Result<Option<ClipboardContent>, E> {
    if offered.iter().any(|name| name == PASSWORD_HINT) {
        return Ok(None);
    }
    let (mut formats, mut byte_count) = (Vec::new(), 0);
    for (index, name) in offered.iter().enumerate() {
        if name != ANY_TEXT
            && !PROTOCOL_TARGETS.contains(&name.as_str())
            && let Some(bytes) = fetch(index)?
        {
            byte_count += bytes.len();
            if byte_count > MAX_CLIPBOARD_BACKUP_BYTES {
                return Ok(None);
            }
            formats.push((name.clone(), bytes));
        }
    }
    Ok(Some(if formats.is_empty() { ClipboardContent::Empty } else { ClipboardContent::Backup(formats) }))
}

/// The formats in which `content` is offered, each with its bytes.
pub fn encode_content(content: &ClipboardContent) -> Result<Vec<(&str, Vec<u8>)>> {
    let (text, mut formats) = match content {
        ClipboardContent::Files(files) => {
            let to_url = |file| {
                Url::from_file_path(file).map_err(|()| ErrorCode::InvalidArgs.error("files must be absolute paths"))
            };
            let urls = files.iter().map(|file| to_url(file).map(String::from)).collect::<Result<Vec<_>>>()?;
            let paths: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
            let gnome_payload = format!("copy\n{}", urls.join("\n"));
            (
                paths.join("\n"),
                vec![
                    (FILES, (urls.join("\r\n") + "\r\n").into()),
                    ("x-special/gnome-copied-files", gnome_payload.into()),
                ],
            )
        }
        ClipboardContent::Text(text) => (text.clone(), Vec::new()),
        ClipboardContent::Image(png) => return Ok(vec![(PNG, png.clone())]),
        ClipboardContent::Html { html, text } => (text.clone(), vec![("text/html", html.clone().into())]),
        ClipboardContent::Backup(formats) => {
            return Ok(formats.iter().map(|(name, bytes)| (name.as_str(), bytes.clone())).collect());
        }
        _ => return Ok(Vec::new()),
    };
    formats.extend(["UTF8_STRING", PLAIN_TEXT, "text/plain"].map(|name| (name, text.clone().into())));
    let latin1: Option<Vec<u8>> = text.chars().map(|c| u8::try_from(c).ok()).collect();
    formats.extend(latin1.map(|latin1| (LATIN1_TEXT, latin1)));
    Ok(formats)
}

/// `None` unless every entry of `list` is a local file.
fn parse_file_uris(list: &str) -> Option<Vec<std::path::PathBuf>> {
    let entries = list
        .lines()
        .map(|line| line.trim_matches(['\0', ' ']))
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let to_path = |entry| Url::parse(entry).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok();
    entries.map(to_path).collect::<Option<Vec<_>>>().filter(|files| !files.is_empty())
}
