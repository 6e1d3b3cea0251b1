//! Lends one person's linked accounts to a command that needs the lists of servers which show them to nobody else.

use doorward_channel::Channel;
use doorward_proto::identity::v1::Caller;
use doorward_support::Secret;

use crate::{
    credential::{CredentialError, CredentialProvider},
    settings::{SetupError, SourceSettings},
};

/// What to add to the source's `document_headers`, or to a program's `env`. It is empty if the source takes no
/// person's credential.
pub async fn linked_credential(
    source: &SourceSettings,
    tokens: &Channel,
    caller: &Caller,
) -> Result<Vec<(String, Secret)>, SetupError> {
    if !source.takes_personal_accounts() {
        return Ok(Vec::new());
    }
    let credential =
        CredentialProvider::new(None, source)?.for_caller(tokens, caller, "").await.map_err(|error| {
            let problem = match error {
                CredentialError::Unlinked(link) => {
                    format!("{} must link an account first, at {}", caller.email, link.url)
                }
                CredentialError::Refused(why) => why,
                CredentialError::Unavailable => "no token could be obtained; try again".to_owned(),
            };
            SetupError::at(&source.name, "auth", problem)
        })?;
    let variables = credential.variables().map(|(name, value)| (name.to_owned(), value.into()));
    Ok(credential.headers().chain(variables).collect())
}
