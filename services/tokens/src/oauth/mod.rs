//! The OAuth 2.1 authorization server.

pub mod authorization;
pub mod clients;
pub mod codes;
mod redirect;
mod settings;
mod terms;

pub use settings::OauthSettings;

pub struct Oauth {
    pub settings: OauthSettings,
}
