//! Authorizes, runs and records Doorward's tool calls. [`call`] is the pipeline that each goes through.

mod answer;
mod approvals;
mod audit;
mod budget;
mod call;
mod caller;
mod caller_template;
mod content;
mod credential;
mod definitions;
mod embeddings;
mod input;
mod memory;
mod personal;
mod results;
mod rpc;
mod scripts;
mod service;
mod settings;
mod source;
mod surface;
mod upstream;

pub use caller::facts;
pub use definitions::{
    DocumentCache, FileWatcher, Poller, Update, definition_files, linked_credential, load_catalog,
    load_from_cache, load_with_snapshots,
};
pub use scripts::check_workers;
pub use service::{Dependencies, Tools};
pub use settings::{
    ApprovalSettings, Auth, ClientAuth, LoginSettings, OauthClient, OwnFiles, ScriptLimits, Settings,
    SetupError, SourceSettings, SourceTable, Subject, SurfaceSettings,
};
pub use upstream::mcp::EventParser;
