//! The [`DocumentProvider`] for Excel, Word and PowerPoint, and for WPS Office, which has the same object models.
//!
//! Only `native` calls COM. The rest uses the [`Dispatch`] trait, so it compiles and is tested on any host.

mod dispatch;
mod excel;
#[cfg(windows)]
mod native;
mod powerpoint;
mod session;
#[cfg(test)]
mod tests;
mod word;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use deskhand_backend::WatchdogExecutor;
use deskhand_core::document::{
    CellValue, ContentProperties, DocumentCommand, DocumentLocation, DocumentOutline, DocumentProvider, HiddenCells,
    InputLocale, Selection, SheetRange, TextBlock,
};
use deskhand_core::{APP_TIMEOUT, Deadline, ErrorCode, Result, Window, WindowKind};
pub use dispatch::{Access, Dispatch, Object, Variant};
#[cfg(windows)]
pub use native::connect;
pub use session::App;

use crate::session::Session;

/// The top-level window classes of Office, which WPS also uses, and the programs of WPS.
const WINDOW_CLASSES: [&str; 3] = ["XLMAIN", "OpusApp", "PPTFrameClass"];
const WPS_PROGRAMS: [&str; 4] = ["et", "wpp", "wps", "wpsoffice"];

type Connector = dyn Fn(&Window) -> Result<(App, Object)> + Send + Sync;

pub struct OfficeProvider {
    connect: Arc<Connector>,
    watchdog: WatchdogExecutor,
}

impl OfficeProvider {
    /// `connect` returns the app of a window, and that window in its object model. It runs once for each operation.
    pub fn new(connect: impl Fn(&Window) -> Result<(App, Object)> + Send + Sync + 'static) -> Self {
        Self { connect: Arc::new(connect), watchdog: WatchdogExecutor::default() }
    }

    /// Runs `job` on a thread that is abandoned if it reports no progress within `timeout`.
    fn run_job<T: Send + 'static>(
        &self,
        window: &Window,
        timeout: Duration,
        deadline: &Deadline,
        job: impl FnOnce(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (connect, window) = (self.connect.clone(), window.clone());
        self.watchdog.run(window.pid.unwrap_or_default().into(), timeout, deadline, move |watchdog| {
            let (app, window) = connect(&window)?;
            job(&Session { app, window, watchdog })
        })
    }
}

impl DocumentProvider for OfficeProvider {
    fn serves_window(&self, window: &Window) -> bool {
        let is_wps = WPS_PROGRAMS.iter().any(|program| window.app.eq_ignore_ascii_case(program));
        window.kind == WindowKind::Window && (is_wps || WINDOW_CLASSES.contains(&window.class.as_str()))
    }

    fn read_file_path(&self, window: &Window, deadline: &Deadline) -> Result<Option<PathBuf>> {
        self.run_job(window, APP_TIMEOUT, deadline, |session| {
            // An unsaved document has only a name, and one in the cloud has a URL.
            let path = PathBuf::from(session.get_document()?.get_text("FullName")?);
            Ok(path.is_absolute().then_some(path))
        })
    }

    fn read_outline(&self, window: &Window, deadline: &Deadline) -> Result<DocumentOutline> {
        let outline = self.run_job(window, APP_TIMEOUT, deadline, |session| match session.app {
            App::Excel => excel::read_workbook(session).map(DocumentOutline::Workbook),
            App::Word => session.get_document().map(|_| DocumentOutline::Text),
            App::PowerPoint => session.get_document().map(|_| DocumentOutline::Presentation { shapes: Vec::new() }),
        });
        // The accessibility API still serves an app that is busy.
        outline.map_err(|error| {
            if error.code == ErrorCode::NotEditable { ErrorCode::NotSupported.error(error.message) } else { error }
        })
    }

    fn read_displayed_cells(
        &self,
        window: &Window,
        range: &SheetRange,
        deadline: &Deadline,
    ) -> Result<Vec<Vec<String>>> {
        let range = range.clone();
        self.run_job(window, deadline.remaining(), deadline, move |session| {
            excel::read_displayed_cells(session, &range)
        })
    }

    fn read_stored_cells(
        &self,
        window: &Window,
        range: &SheetRange,
        deadline: &Deadline,
    ) -> Result<Vec<Vec<CellValue>>> {
        let range = range.clone();
        self.run_job(window, deadline.remaining(), deadline, move |session| excel::read_stored_cells(session, &range))
    }

    fn read_hidden_cells(&self, window: &Window, sheet: Option<&str>, deadline: &Deadline) -> Result<HiddenCells> {
        let sheet = sheet.map(str::to_owned);
        self.run_job(window, APP_TIMEOUT, deadline, move |session| match session.app {
            App::Excel => excel::read_hidden_cells(session, sheet.as_deref()),
            App::Word | App::PowerPoint => Ok(HiddenCells::default()),
        })
    }

    fn read_input_locale(&self, window: &Window, deadline: &Deadline) -> Result<InputLocale> {
        self.run_job(window, APP_TIMEOUT, deadline, excel::read_input_locale)
    }

    fn read_blocks(&self, window: &Window, deadline: &Deadline) -> Result<Vec<TextBlock>> {
        self.run_job(window, deadline.remaining(), deadline, |session| match session.app {
            App::Excel => Err(ErrorCode::NotSupported.error("a spreadsheet has no text blocks")),
            App::Word => word::read_blocks(session),
            App::PowerPoint => powerpoint::read_blocks(session),
        })
    }

    fn read_properties(
        &self,
        window: &Window,
        location: &DocumentLocation,
        deadline: &Deadline,
    ) -> Result<ContentProperties> {
        let location = location.clone();
        self.run_job(window, deadline.remaining(), deadline, move |session| match (session.app, location) {
            (_, DocumentLocation::Cells(range)) => excel::read_properties(session, &range),
            (App::PowerPoint, DocumentLocation::Block(name)) => powerpoint::read_properties(session, &name),
            (_, DocumentLocation::Block(name)) => word::read_block_properties(session, &name),
            (_, DocumentLocation::Selection) => word::read_selection_properties(session),
        })
    }

    fn read_selection(&self, window: &Window, deadline: &Deadline) -> Result<Option<Selection>> {
        self.run_job(window, deadline.remaining(), deadline, |session| match session.app {
            App::Excel => excel::read_selection(session),
            App::Word => word::read_selection(session).map(Some),
            App::PowerPoint => Ok(powerpoint::read_selection(session)),
        })
    }

    fn execute_command(&self, window: &Window, command: &DocumentCommand, deadline: &Deadline) -> Result<()> {
        use DocumentCommand::*;
        let command = command.clone();
        self.run_job(window, deadline.remaining(), deadline, move |session| match (session.app, command) {
            (_, WriteCells { range, rows }) => excel::write_cells(session, &range, &rows),
            (_, SelectCells(range)) => excel::select_cells(session, &range),
            (_, SelectSlide(number)) => powerpoint::show_slide(session, number),
            (App::PowerPoint, WriteBlock { name, text }) => powerpoint::write_block(session, &name, &text),
            (_, WriteBlock { name, text }) => word::write_block(session, &name, &text),
            (_, SelectText { name, text, occurrence }) => word::select_text(session, &name, &text, occurrence),
        })
    }
}
