//! What a source's settings add to each request.

mod auth_config;
mod error;
mod masking;
mod provider;
mod value;

pub use self::{
    error::CredentialError,
    provider::CredentialProvider,
    value::{Credential, reserved},
};
