//! Logging to standard error, for problems that do not fail a call.

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

/// Logs at the level in `DESKHAND_LOG`. Events from dependencies are excluded, since they may contain typed text.
pub fn init_logging() {
    let level = std::env::var("DESKHAND_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::WARN);
    let stderr_layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let stderr_layer = stderr_layer.with_span_events(FmtSpan::CLOSE);
    tracing_subscriber::registry().with(stderr_layer).with(Targets::new().with_target("deskhand", level)).init();
}
