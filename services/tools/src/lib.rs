//! Authorizes, runs and records Doorward's tool calls.

mod access;
mod call;
mod credential;
mod documents;
mod json;
mod recorder;
mod reply;
mod service;
mod settings;
mod upstream;

pub use documents::load_catalog;
pub use service::Tools;
pub use settings::{Auth, Mode, Settings, SetupError, SourceSettings, SurfaceSettings};
