//! Locating, downloading and loading the OCR models, each on first use.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use deskhand_core::{ErrorCode, Result};
use deskhand_vision::{DownloadProgress, OcrModelStore, TextRecognizer};
use parking_lot::Mutex;

use crate::call::CallContext;
use crate::config::{Settings, StateDirectory};

/// The minimum time between the starts of two downloads.
const DOWNLOAD_RETRY_INTERVAL: Duration = Duration::from_secs(120);

/// `DESKHAND_OCR_MODELS`, else `ocrModelDir`, else `models` beside the binary if it has them, else the user's cache.
pub fn resolve_model_directory(
    store: &dyn OcrModelStore,
    settings: &Settings,
    state_directory: &StateDirectory,
) -> PathBuf {
    let from_environment = std::env::var_os("DESKHAND_OCR_MODELS").filter(|path| !path.is_empty()).map(PathBuf::from);
    // In the npm packages, the binaries in `bin/PLATFORM` share one model directory two levels up.
    let find_packaged = || {
        let executable = std::env::current_exe().ok()?;
        let parents = executable.ancestors().skip(1).step_by(2).take(2);
        parents.map(|parent| parent.join("models")).find(|directory| store.has_models(directory))
    };
    let cache = dirs::cache_dir().filter(|_| std::env::var_os("DESKHAND_HOME").is_none());
    let cached = cache.map_or(state_directory.path().to_path_buf(), |cache| cache.join("deskhand")).join("models");
    from_environment.or(settings.ocr_model_dir.clone()).or_else(find_packaged).unwrap_or(cached)
}

struct Download {
    start_time: Instant,
    progress: Mutex<DownloadProgress>,
    result: OnceLock<Result<()>>,
}

pub struct OcrLoader {
    store: Arc<dyn OcrModelStore>,
    settings: Settings,
    state_directory: StateDirectory,
    recognizer: Mutex<Option<Arc<dyn TextRecognizer>>>,
    download: Mutex<Option<Arc<Download>>>,
}

impl OcrLoader {
    pub fn new(store: Arc<dyn OcrModelStore>, settings: &Settings, state_directory: &StateDirectory) -> Self {
        let (settings, state_directory) = (settings.clone(), state_directory.clone());
        Self { store, settings, state_directory, recognizer: Mutex::default(), download: Mutex::default() }
    }

    /// Waits for a download until `timeout` after its start, and then leaves it running in the background.
    pub fn load_recognizer(&self, call: &CallContext, timeout: Duration) -> Result<Arc<dyn TextRecognizer>> {
        if let Some(recognizer) = self.recognizer.lock().clone() {
            return Ok(recognizer);
        }
        let directory = resolve_model_directory(&*self.store, &self.settings, &self.state_directory);
        if !self.store.has_models(&directory) {
            wait_for_download(call, &self.start_download(directory.clone()), timeout)?;
        }
        let mut loaded = self.recognizer.lock();
        let recognizer = loaded.clone().map_or_else(|| self.store.load_recognizer(&directory), Ok)?;
        Ok(loaded.insert(recognizer).clone())
    }

    pub fn has_models(&self) -> bool {
        self.store.has_models(&resolve_model_directory(&*self.store, &self.settings, &self.state_directory))
    }

    /// The `ocr` field of `computer_status`.
    pub fn describe_status(&self) -> String {
        let directory = resolve_model_directory(&*self.store, &self.settings, &self.state_directory);
        if self.store.has_models(&directory) {
            return format!("models in {}", directory.display());
        }
        format!("no models in {}; they are fetched on first use, or by `deskhand models fetch`", directory.display())
    }

    /// Returns the running or recently finished download, else starts one.
    fn start_download(&self, directory: PathBuf) -> Arc<Download> {
        let mut current = self.download.lock();
        current.take_if(|download| {
            download.result.get().is_some() && download.start_time.elapsed() > DOWNLOAD_RETRY_INTERVAL
        });
        let spawn_download = || {
            let download =
                Arc::new(Download { start_time: Instant::now(), progress: Mutex::default(), result: OnceLock::new() });
            let (shared, store) = (download.clone(), self.store.clone());
            std::thread::spawn(move || {
                let result = store.download_models(&directory, &mut |progress| *shared.progress.lock() = progress);
                shared.result.get_or_init(|| result);
            });
            download
        };
        current.get_or_insert_with(spawn_download).clone()
    }
}

fn wait_for_download(call: &CallContext, download: &Download, timeout: Duration) -> Result<()> {
    let timeout = timeout.saturating_sub(download.start_time.elapsed()).min(call.deadline().remaining() / 2);
    let mut reported = DownloadProgress::default();
    let result = call.deadline().poll_until(timeout, || {
        let progress = *download.progress.lock();
        if std::mem::replace(&mut reported, progress) != progress {
            call.host.report_progress(progress.percent as usize, 100, &format!("downloading {}", progress.file_name));
        }
        Ok(download.result.get().cloned())
    })?;
    result.unwrap_or_else(|| {
        Err(ErrorCode::OcrUnavailable
            .error("the OCR models (31 MB) are still being downloaded")
            .with_hint("Try again shortly. `deskhand models fetch` shows the user the progress."))
    })
}
