//! `computer_observe`: a window, a screen or an image file.

use std::path::Path;

use deskhand_core::Result;
use deskhand_policy::Operation;
use deskhand_vision::OcrMode;

use crate::api::{
    Completeness, ImageDimensions, ImageObservation, ImageOrigin, Listing, ObserveArgs, Omission, ReadOutput,
    WindowInfo, check_at_most_one, create_argument_error,
};
use crate::capture::Screenshot;
use crate::desktop::WindowRef;
use crate::observer::Observer;
use crate::presenter::ScreenshotOptions;
use crate::screenshot::{ImageSource, ViewState};

pub fn observe(observer: &Observer, args: &ObserveArgs) -> Result<ReadOutput> {
    let locator = &observer.locator;
    locator.call.restart_deadline(args.timeout_ms);
    if let Some(cursor) = &args.cursor {
        return observer.continue_from_cursor(cursor, locator.call.resolve_token_budget(args.max_tokens));
    }
    let has_window = args.window_id.is_some() || args.app.is_some() || args.root.is_some();
    let has_screen = args.screen.is_some() || args.display.is_some();
    check_at_most_one(&[("window_id", has_window), ("screen", has_screen), ("file", args.file.is_some())])?;
    let state = args.state_id.as_deref().map(|text| locator.view_states.get("state_id", text)).transpose()?;
    if let Some(path) = args.save.as_deref().map(Path::new) {
        locator.authorizer.authorize(None, Operation::Save(path))?;
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) || path.exists() {
            return Err(create_argument_error(format!("`save` must be a new .png file, not {path:?}")));
        }
    }
    // By default, `region` refers to the state that was shown last.
    let state =
        state.or_else(|| locator.view_states.find_default(None).filter(|_| args.region.is_some() && !has_window));
    let observation = match (&args.file, state.as_ref().map(|state| &state.source)) {
        (Some(file), _) => observe_file(observer, args, Path::new(file), state.as_deref()),
        _ if has_screen => observe_screen(observer, args, state.as_deref()),
        (None, Some(ImageSource::File(path))) if !has_window => observe_file(observer, args, path, state.as_deref()),
        (None, Some(ImageSource::Screen { .. })) if !has_window => observe_screen(observer, args, state.as_deref()),
        _ => {
            return Ok(ReadOutput::Window(
                observer.observe_window(args, state.filter(|state| state.window_id().is_some()))?.into(),
            ));
        }
    };
    observation.map(ReadOutput::Image)
}

fn observe_screen(observer: &Observer, args: &ObserveArgs, state: Option<&ViewState>) -> Result<ImageObservation> {
    let locator = &observer.locator;
    let previous = state.and_then(|state| match &state.source {
        ImageSource::Screen { list, bounds } => Some((list.connection.name.as_str(), *bounds)),
        _ => None,
    });
    let (list, bounds) =
        locator.find_screen_to_read(args.screen.as_deref().or(previous.map(|(name, _)| name)), args.display)?;
    let previous = previous.filter(|&(name, previous_bounds)| {
        name == list.connection.name && (args.display.is_none() || previous_bounds == bounds)
    });
    let bounds = previous.map_or(bounds, |(_, previous_bounds)| previous_bounds);
    let screenshot = locator.screenshots.capture_screen(&list, bounds)?;
    let viewport = observer.compute_viewport(
        args.region.as_deref(),
        state.filter(|_| previous.is_some()),
        screenshot.area,
        Some(&screenshot),
    )?;
    let create_visible_info = |window: WindowRef| {
        let area = window.bounds().filter(|_| !window.minimized)?.translate(-bounds.origin.to_vector());
        let bounds = Some(viewport.to_model(area.cast_unit().intersection(&viewport.area)?).into());
        Some(WindowInfo { bounds, ..observer.presenter.create_window_info(&window) })
    };
    let windows = Some(list.iter().filter_map(create_visible_info).collect());
    let origin = ImageOrigin::Screen { desktop: list.connection.name.clone() };
    let state = locator.view_states.create(ImageSource::Screen { list, bounds }, viewport, args.region.is_some());
    Ok(ImageObservation { windows, ..observe_image(observer, args, origin, state, &screenshot)? })
}

fn observe_file(
    observer: &Observer,
    args: &ObserveArgs,
    path: &Path,
    state: Option<&ViewState>,
) -> Result<ImageObservation> {
    let locator = &observer.locator;
    locator.authorizer.authorize(None, Operation::OpenFile(path))?;
    let image = Screenshot::from_image(deskhand_vision::load_image(path)?);
    let state = state.filter(|state| matches!(&state.source, ImageSource::File(previous) if previous == path));
    let viewport = observer.compute_viewport(args.region.as_deref(), state, image.area, Some(&image))?;
    if args.marks {
        locator.call.add_warning("no marks: nothing in a file can be acted on by ref");
    }
    let origin = ImageOrigin::File {
        path: path.into(),
        size: ImageDimensions { width: image.bitmap().width, height: image.bitmap().height },
    };
    let state = locator.view_states.create(ImageSource::File(path.into()), viewport, args.region.is_some());
    observe_image(observer, args, origin, state, &image)
}

/// A screen or file has no tree: the output is its image, and its OCR text on request.
fn observe_image(
    observer: &Observer,
    args: &ObserveArgs,
    origin: ImageOrigin,
    state: ViewState,
    image: &Screenshot,
) -> Result<ImageObservation> {
    let (presenter, recognizer) = (&observer.presenter, &observer.locator.reader.recognizer);
    let is_file = matches!(origin, ImageOrigin::File { .. });
    let has_marks = args.marks && !is_file;
    let uses_ocr =
        args.ocr.unwrap_or(has_marks || (presenter.call.image_limits.text_only && args.save.is_none() && is_file));
    let (mut lines, mut marks) = (Listing::default(), Vec::new());
    let mut completeness = Completeness::default();
    if uses_ocr {
        let region = recognizer.recognize_region(image, state.frame.area, OcrMode::Fast)?;
        if !region.unrecognized_regions.is_empty() {
            completeness.extend([Omission::Unrecognized]);
            presenter.call.add_warning(recognizer.explain_unrecognized_regions(&region.unrecognized_regions));
        }
        for visual in region.lines.iter().map(|line| region.create_line_element(line)) {
            let mut line = presenter.create_visual_line(&state, &visual);
            marks.extend(has_marks.then(|| (line.elements[0].r#ref.to_string(), visual.bounds)));
            line.elements[0].annotations.text = Some(visual.text);
            lines.0.push(line);
        }
    }
    let save_path = args.save.as_deref().map(Path::new);
    let options =
        ScreenshotOptions { marks, has_grid: args.grid, save_path, is_withheld: args.screenshot == Some(false) };
    Ok(ImageObservation {
        origin,
        windows: None,
        lines: uses_ocr.then_some(lines),
        elements: (!uses_ocr).then(Listing::default),
        view: presenter.create_screenshot_view(state, image, options)?,
        completeness,
    })
}
