//! What the operator says about sources and tools.

mod auth;
mod embeddings;
mod error;
mod script_limits;
mod second_person;
mod source;
mod stdio;
mod table;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    time::Duration,
};

use doorward_catalog::{Catalog, Mode, Policy, Role};
use doorward_support::{duration, outbound};
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::{
    auth::{Auth, ClientAuth, LoginSettings, OauthClient, Subject},
    embeddings::EmbeddingSettings,
    error::SetupError,
    script_limits::ScriptLimits,
    source::{GrpcSettings, KindSettings, SourceSettings},
    stdio::{OwnFiles, StdioSettings},
    table::{SourceTable, StreamLimits, Word},
};

#[derive(Clone, Default)]
pub struct Settings {
    /// What relative paths are relative to.
    pub dir: PathBuf,
    /// The path of the main endpoint, under which the named ones are.
    pub main_endpoint: String,
    pub surface: SurfaceSettings,
    pub approvals: ApprovalSettings,
    pub sources: BTreeMap<String, SourceSettings>,
    pub policy: Policy,
    pub budgets: BTreeMap<String, doorward_quota::Rate>,
    pub script_limits: ScriptLimits,
    pub outbound: outbound::Settings,
    pub own_files: OwnFiles,
}

impl Settings {
    pub(crate) fn check_approvals(&self, catalog: &Catalog) -> Result<(), SetupError> {
        let ApprovalSettings { second_person, approver, .. } = self.approvals;
        second_person::check(second_person, approver.is_some(), &self.policy.rules, catalog)
    }
}

/// The `[surface]` table: what the server shows to clients.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SurfaceSettings {
    /// The server's name, as clients show it.
    pub name: String,
    /// Told to the model when it connects.
    pub instructions: Option<String>,
    /// The server's version. `doorward generate` fails if the surface has changed and this has not gone up.
    pub version: u64,
    /// Whether the list holds every tool, or the few with which to search for them.
    pub mode: Mode,
    /// Tools that are listed in search mode too.
    pub pinned: BTreeSet<String>,
    /// A larger result is cut into pages, which `read_result` serves.
    pub max_result_bytes: usize,
    /// The most that the stored pages of all cut results take up. Past that, whoever stores the most loses their oldest.
    pub max_stored_bytes: u64,
    /// Whether models may run scripts of their own. By default, on the endpoints that are in search mode.
    pub scripts: Option<bool>,
    /// A provider of vectors, with which search also goes by meaning.
    pub embeddings: Option<EmbeddingSettings>,
}

impl Default for SurfaceSettings {
    fn default() -> Self {
        Self {
            name: "doorward".to_owned(),
            instructions: None,
            version: 1,
            mode: Mode::Auto,
            pinned: BTreeSet::new(),
            max_result_bytes: 30_000,
            max_stored_bytes: 1 << 30,
            scripts: None,
            embeddings: None,
        }
    }
}

/// The `[approvals]` table.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ApprovalSettings {
    /// The least role that may decide on other people's calls in its workspace. By default, none may.
    pub approver: Option<Role>,
    /// Whether nobody may decide their own call. It needs `approver`, and a tool or a rule can say otherwise.
    pub second_person: bool,
    /// How long after a call it can be approved and repeated.
    #[serde(with = "duration::AboveZero")]
    pub lifetime: Duration,
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self { approver: None, second_person: false, lifetime: Duration::from_mins(10) }
    }
}
