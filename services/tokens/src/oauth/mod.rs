//! The OAuth 2.1 authorization server.

pub mod access;
mod assistants;
pub mod authorization;
pub mod clients;
pub mod codes;
pub mod connections;
mod error;
mod fetch;
pub mod grants;
pub mod housekeeping;
mod introspection;
mod jwt_bearer;
pub mod machines;
pub mod parameters;
mod redirect;
mod refresh;
mod service;
mod settings;
pub mod signing;

pub use self::settings::OauthSettings;
use self::{assistants::Assistants, clients::copies::Copies, fetch::Fetcher, signing::SigningKeys};
use crate::{Settings, SetupError};

pub struct Oauth {
    pub settings: OauthSettings,
    assistants: Assistants,
    copies: Copies,
    fetcher: Fetcher,
    signing_keys: SigningKeys,
}

impl Oauth {
    pub fn new(settings: &Settings) -> Result<Self, SetupError> {
        let assistants = Assistants::new(&settings.oauth.assistants);
        Ok(Self {
            copies: Copies::read(settings)?,
            fetcher: Fetcher::new(settings, assistants.hosts()),
            signing_keys: SigningKeys::new(settings)?,
            settings: settings.oauth.clone(),
            assistants,
        })
    }
}
