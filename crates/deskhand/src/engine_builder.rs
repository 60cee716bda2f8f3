//! Connects the engine to a platform, to the tree and document providers and to the OCR implementation.

use std::sync::Arc;

use deskhand_core::{Desktop, Platform, TreeProvider};
use deskhand_engine::{Engine, Settings, StateDirectory};
use deskhand_libreoffice::LibreOfficeProvider;
use deskhand_ocr::PaddleModelStore;

pub struct EngineBuilder {
    platform: Arc<dyn Platform>,
    state_directory: StateDirectory,
}

impl EngineBuilder {
    pub fn new(platform: Arc<dyn Platform>, state_directory: StateDirectory) -> Self {
        Self { platform, state_directory }
    }

    /// Adds the providers that `create_providers` returns for each desktop, in order of precedence.
    pub fn with_tree_providers(
        self,
        create_providers: impl Fn(&Desktop) -> Vec<Arc<dyn TreeProvider>> + Send + Sync + 'static,
    ) -> Self {
        Self { platform: deskhand_backend::register_tree_providers(self.platform, create_providers), ..self }
    }

    /// Has no side effects and needs no display.
    pub fn build(self, settings: Settings) -> Engine {
        let platform = match settings.browser_devtools {
            true => deskhand_devtools::register_devtools(self.platform, self.state_directory.path()),
            false => self.platform,
        };
        Engine::new(platform, Arc::new(PaddleModelStore), settings, self.state_directory).with_document_providers(vec![
            Arc::new(LibreOfficeProvider::default()),
            #[cfg(windows)]
            Arc::new(deskhand_office::OfficeProvider::new(deskhand_office::connect)),
        ])
    }
}
