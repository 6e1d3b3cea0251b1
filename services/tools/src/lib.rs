//! Authorizes, runs and records Doorward's tool calls.

mod admission;
mod call;
mod content;
mod credential;
mod documents;
mod recorder;
mod reply;
mod service;
mod settings;
mod surface;
mod upstream;
mod watch;

pub use documents::{load_catalog, load_with_snapshots};
pub use service::Tools;
pub use settings::{Auth, Mode, Settings, SetupError, SourceSettings, SurfaceSettings};
pub use surface::facts;
pub use watch::Watch;
