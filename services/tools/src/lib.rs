//! Authorizes, runs and records Doorward's tool calls.

mod abilities;
mod admission;
mod approvals;
mod budget;
mod built_in;
mod call;
mod content;
mod credential;
mod documents;
mod features;
mod health;
mod inspector;
mod listing;
mod origin;
mod recorder;
mod relay;
mod remote;
mod reply;
mod results;
mod service;
mod settings;
mod surface;
mod traffic;
mod upstream;
mod watch;

pub use approvals::ApprovalSettings;
pub use budget::BudgetSettings;
pub use credential::{Auth, ClientAuth, LoginSettings, OauthClient, Subject};
pub use documents::{load_catalog, load_from_copies, load_with_snapshots};
pub use remote::{Copies, Polls, Version};
pub use service::{Dependencies, Tools};
pub use settings::{Mode, Settings, SetupError, SourceSettings, SurfaceSettings};
pub use surface::facts;
pub use watch::Watch;
