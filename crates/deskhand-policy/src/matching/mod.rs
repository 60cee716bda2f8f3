//! Matching labels, icons, app names and pages against the built-in lists in `data/`.

pub mod app;
pub mod app_kind;
pub mod icon;
pub mod keyword;
pub mod label;
pub mod language;
pub mod name;
pub mod page;
