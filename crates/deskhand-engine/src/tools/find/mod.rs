//! `computer_find`: controls by name, role or value, in view or not; or the whole content of one element or range.

mod document;
mod image;
mod row_context;
mod tree;

use deskhand_core::Result;

use crate::api::{FindArgs, FindSource, ReadOutput, check_at_most_one, create_argument_error};
use crate::desktop::WindowRef;
use crate::document::RangeAddress;
use crate::observer::{Observer, PageRequest};
use crate::snapshot::ElementHandle;
use crate::tree::ElementQuery;

/// A read of content defaults to this multiple of `maxTokens`, so that a document takes fewer calls. A read
/// with no query, which often only precedes a search, defaults to this fraction.
const CONTENT_BUDGET_FACTOR: usize = 2;

pub fn find(observer: &Observer, args: &FindArgs) -> Result<ReadOutput> {
    let locator = &observer.locator;
    locator.call.restart_deadline(args.timeout_ms);
    // This is the budget of content only. A listing of matches is paged when it is rendered.
    let default_budget = locator.call.resolve_token_budget(None).saturating_mul(CONTENT_BUDGET_FACTOR);
    let budget = locator.call.resolve_token_budget(args.max_tokens.or(Some(default_budget)));
    if let Some(cursor) = &args.cursor {
        return observer.continue_from_cursor(cursor, budget);
    }
    let has_query = [&args.name, &args.role, &args.value, &args.id, &args.description].into_iter().any(Option::is_some);
    let has_window = args.window_id.is_some() || args.app.is_some();
    check_at_most_one(&[("window_id", has_window), ("screen", args.screen.is_some()), ("file", args.file.is_some())])?;
    check_at_most_one(&[
        ("ref", args.r#ref.is_some()),
        ("name", has_query),
        ("image", args.image.is_some()),
        ("color", args.color.is_some()),
    ])?;
    let first_page = PageRequest { offset: 0, shows_formulas: args.formulas, budget };
    if let Some(text) = &args.r#ref {
        return observer.read_element(&locator.elements.get_handle("ref", text)?, first_page);
    }
    if let Some(address) = parse_address(args) {
        let (window, _) = resolve_scope(observer, args)?;
        // A plain cell is searched for, as any control is.
        if (args.formulas || !address.is_plain_cell() || observer.needs_cell_copy(&window)?)
            && let Some(rows) = observer.read_range(&window, &address, first_page)?
        {
            return Ok(ReadOutput::Rows(rows.into()));
        }
    }
    let has_image_query = args.image.is_some() || args.color.is_some();
    if args.threshold.is_some() && !has_image_query {
        return Err(create_argument_error("`threshold` requires `image` or `color`"));
    }
    if !has_query && !has_image_query {
        let overview_budget = locator.call.resolve_token_budget(None) / CONTENT_BUDGET_FACTOR;
        let request = PageRequest { budget: args.max_tokens.map_or(overview_budget, |_| budget), ..first_page };
        if has_window
            && args.root.is_none()
            && let Some(overview) = observer.read_document_overview(&resolve_scope(observer, args)?.0, request)?
        {
            return Ok(overview);
        }
        return Err(create_argument_error(
            "give what to find: `name`, `role`, `value`, `id`, `description`, `image`, `color` or `ref`",
        ));
    }
    let query = ElementQuery::new(args.name.as_deref(), args.role.as_deref(), args.exact)?;
    let query =
        ElementQuery { value: args.value.clone(), id: args.id.clone(), description: args.description.clone(), ..query };
    if args.description.is_some() && (args.file.is_some() || args.screen.is_some() || args.source == FindSource::Ocr) {
        return Err(create_argument_error(
            "`description` searches the tree of one window, not `file`, `screen` or OCR",
        ));
    }
    let is_image_search =
        has_image_query || args.file.is_some() || (args.screen.is_some() && args.source == FindSource::Ocr);
    let output = match &args.screen {
        _ if is_image_search => image::search_image(observer, args, &query),
        Some(screen) => tree::search_screen(observer, screen, &query),
        None => tree::search_window(observer, args, &query),
    };
    output.map(ReadOutput::Search)
}

/// The address in `args.name`, unless `args` ask for another kind of search.
fn parse_address(args: &FindArgs) -> Option<RangeAddress> {
    let is_search =
        [&args.value, &args.id, &args.description, &args.screen, &args.file].into_iter().any(Option::is_some);
    RangeAddress::parse(args.name.as_deref()?).filter(|_| !is_search && args.source != FindSource::Ocr)
}

/// The window to search, and the element to which `args.root` limits the search.
fn resolve_scope(observer: &Observer, args: &FindArgs) -> Result<(WindowRef, Option<ElementHandle>)> {
    let root = args.root.as_deref().map(|text| observer.locator.elements.get_handle("root", text)).transpose()?;
    let implied = root.as_ref().map(|root| root.window);
    Ok((observer.locator.find_window_to_read(args.window_id.as_deref(), args.app.as_deref(), implied)?, root))
}
