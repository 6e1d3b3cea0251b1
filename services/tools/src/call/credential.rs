//! Stage 3: gets the credential that the source is to receive.

use std::sync::Arc;

use doorward_channel::Channel;
use doorward_proto::tools::v1::call_tool_response::Answer;
use doorward_protocol::call_detail::{CallDetail, Reason};

use super::{arguments::Checked, error::CallError};
use crate::credential::{Credential, CredentialError};

pub struct Credentialed<'a> {
    pub checked: Checked<'a>,
    pub credential: Arc<Credential>,
    _stage: (),
}

pub async fn obtain<'a>(
    checked: Checked<'a>,
    tokens: &Channel,
    detail: &mut CallDetail,
) -> Result<Credentialed<'a>, CallError> {
    let input = checked.call.input;
    match checked.source.credentials.for_caller(tokens, &input.caller, &input.access_token).await {
        Ok(credential) => Ok(Credentialed { checked, credential, _stage: () }),
        Err(error) => Err(explain(error, detail)),
    }
}

pub fn explain(error: CredentialError, detail: &mut CallDetail) -> CallError {
    let (word, error) = match error {
        CredentialError::Unlinked(link) => ("unlinked", CallError::new(Reason::Unlinked, Answer::Link(link))),
        CredentialError::Refused(why) => {
            ("refused", CallError::failed(Reason::CredentialRefused, format!("Nothing was sent: {why}.")))
        }
        CredentialError::Unavailable => {
            let message = "Nothing was sent: no credential for the API could be obtained. Try again later.";
            ("unavailable", CallError::failed(Reason::CredentialUnavailable, message))
        }
    };
    detail.upstream_credential = Some(word.to_owned());
    error
}
