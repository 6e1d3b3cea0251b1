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
    let (word, error) =
        match checked.source.credentials.for_caller(tokens, &input.caller, &input.access_token).await {
            Ok(credential) => return Ok(Credentialed { checked, credential, _stage: () }),
            Err(CredentialError::Unlinked(link)) => {
                ("unlinked", CallError::new(Reason::Unlinked, Answer::Link(link)))
            }
            Err(CredentialError::Refused(why)) => {
                ("refused", CallError::failed(Reason::CredentialRefused, format!("Nothing was sent: {why}.")))
            }
            Err(CredentialError::Unavailable) => {
                let message =
                    "Nothing was sent: no credential for the API could be obtained. Try again later.";
                ("unavailable", CallError::failed(Reason::CredentialUnavailable, message))
            }
        };
    detail.upstream_credential = Some(word.to_owned());
    Err(error)
}
