//! What the tokens service is started with.

use std::path::PathBuf;

use doorward_proto::identity::v1::Role;
use doorward_protocol::Site;
use doorward_support::{Keyring, outbound};

use crate::OauthSettings;

#[derive(Clone)]
pub struct Settings {
    pub keyring: Keyring,
    pub site: Site,
    /// The least role that decides other people's approvals.
    pub approver: Option<Role>,
    pub oauth: OauthSettings,
    pub outbound: outbound::Settings,
    /// What files are relative to.
    pub dir: PathBuf,
}

/// A setting that cannot be used. The message names it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub String);
