//! `computer_clipboard`: reads the clipboard, or writes it and reads that back.

use std::path::{Path, PathBuf};

use deskhand_core::text::quote;
use deskhand_core::{ClipboardContent, Error, ErrorCode, Result};
use deskhand_policy::Operation;

use super::ToolResult;
use crate::action::write_clipboard;
use crate::api::{
    ClipboardArgs, ClipboardData, ClipboardOp, ClipboardOutput, Completeness, Outcome, check_at_most_one,
    create_argument_error,
};
use crate::authorization::Authorizer;
use crate::capture::Screenshot;
use crate::desktop::DesktopConnection;
use crate::presenter::{Presenter, ScreenshotOptions};
use crate::screenshot::ImageSource;

const MAX_IMAGE_BYTES: usize = 32 << 20;

pub fn access_clipboard(
    authorizer: &Authorizer,
    presenter: &Presenter,
    args: ClipboardArgs,
) -> Result<ToolResult<ClipboardOutput>> {
    check_at_most_one(&[
        ("text", args.text.is_some()),
        ("files", args.files.is_some()),
        ("image", args.image.is_some()),
    ])?;
    let content = match (args.op, args.text, args.files, args.image) {
        (ClipboardOp::Write, Some(text), ..) => Some(ClipboardContent::Text(text)),
        (ClipboardOp::Write, _, Some(files), _) => {
            Some(ClipboardContent::Files(files.iter().map(|file| resolve_file(file)).collect::<Result<_>>()?))
        }
        (ClipboardOp::Write, .., Some(image)) => Some(ClipboardContent::Image(load_png(authorizer, image.as_ref())?)),
        (ClipboardOp::Write, ..) => return Err(create_argument_error("write needs `text`, `files` or `image`")),
        (ClipboardOp::Clear, ..) => Some(ClipboardContent::Empty),
        (ClipboardOp::Read, ..) => None,
    };
    let connection = authorizer.windows.connect(args.desktop.as_deref())?;
    connection.desktop.session.check_unlocked(&authorizer.call.deadline())?;
    let Some(content) = content else {
        let content = read_content(authorizer, presenter, &connection)?;
        return Ok(ClipboardOutput::Read { content, completeness: Completeness::default() }.into());
    };
    let operation = authorizer.authorize_clipboard_write(&connection, &content)?;
    write_clipboard(&operation, &authorizer.call.deadline())?;
    let actual =
        connection.desktop.clipboard.read(&authorizer.call.deadline()).map_err(Error::with_uncertain_delivery)?;
    let is_written = match (&content, &actual) {
        (ClipboardContent::Text(text), ClipboardContent::Empty) => text.is_empty(),
        // Windows may round the size of the data up.
        (ClipboardContent::Image(expected), ClipboardContent::Image(actual)) => actual.starts_with(expected),
        _ => actual == content,
    };
    if !is_written {
        return Err(
            ErrorCode::VerifyFailed.error("the clipboard holds something else; another program may have replaced it")
        );
    }
    Ok(ToolResult::with_outcome(ClipboardOutput::Written {}, Outcome::Verified))
}

/// Converts the image file at `path` to a PNG without metadata or transparency.
fn load_png(authorizer: &Authorizer, path: &Path) -> Result<Vec<u8>> {
    authorizer.authorize(None, Operation::OpenFile(path))?;
    let png = deskhand_vision::encode_png(&deskhand_vision::load_image(path)?);
    if png.len() > MAX_IMAGE_BYTES {
        let message = format!("`image` is {} MB as a PNG; the limit is {} MB", png.len() >> 20, MAX_IMAGE_BYTES >> 20);
        return Err(create_argument_error(message).with_hint("Shrink it, or copy it with `files`."));
    }
    Ok(png)
}

fn resolve_file(file: &str) -> Result<PathBuf> {
    let path = std::path::absolute(file).ok().filter(|path| path.exists());
    path.ok_or_else(|| create_argument_error(format!("`files` names no existing file: {}", quote(file))))
}

fn read_content(
    authorizer: &Authorizer,
    presenter: &Presenter,
    connection: &DesktopConnection,
) -> Result<ClipboardData> {
    authorizer.authorize(Some(connection), Operation::ClipboardRead)?;
    Ok(match connection.desktop.clipboard.read(&authorizer.call.deadline())? {
        ClipboardContent::Concealed => {
            return Err(
                ErrorCode::SecretText.error("the clipboard holds a password manager's entry, which is never read")
            );
        }
        ClipboardContent::Empty => ClipboardData::Empty,
        ClipboardContent::Other(formats) => ClipboardData::Other { formats },
        ClipboardContent::Backup(formats) => {
            ClipboardData::Other { formats: formats.into_iter().map(|(name, _)| name).collect() }
        }
        ClipboardContent::Text(text) | ClipboardContent::Html { text, .. } => {
            ClipboardData::Text { text: authorizer.policy.redact_text(&text).into() }
        }
        ClipboardContent::Files(files) => {
            ClipboardData::Files { files: files.iter().map(|file| file.to_string_lossy().into()).collect() }
        }
        ClipboardContent::Image(bytes) => {
            let image = Screenshot::from_image(deskhand_vision::decode_image(&bytes)?);
            let viewport = presenter.screenshots.compute_viewport(image.area, Some(&image));
            let state = presenter.view_states.create(ImageSource::File(PathBuf::new()), viewport, false);
            ClipboardData::Image(presenter.create_screenshot_view(state, &image, ScreenshotOptions::default())?)
        }
    })
}
