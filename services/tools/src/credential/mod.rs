//! What a source's settings add to each request.

mod echo;
mod error;
mod provider;
mod terms;
mod value;

pub use self::{
    error::CredentialError,
    provider::CredentialProvider,
    value::{Credential, reserved},
};
