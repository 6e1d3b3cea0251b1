//! What introspection has told a client, remembered for as long as it is true.

use std::{collections::HashSet, time::SystemTime};

use bytes::Bytes;
use doorward_channel::Channel;
use doorward_proto::tokens::v1::{
    ClientProof, IntrospectTokenRequest, OauthError, introspect_token_response::Outcome,
    oauth_service_client::OauthServiceClient,
};
use prost::Message;
use tonic::Status;

use super::{
    Authenticator,
    cache::{Key, Revocable, Versioned},
};

pub struct Introspection {
    document: Bytes,
    depends_on: Vec<String>,
    expiry: SystemTime,
}

#[derive(Clone)]
pub enum IntrospectionError {
    Refused(OauthError),
    Unavailable(Status),
}

impl Revocable for Introspection {
    fn depends_on(&self, ids: &HashSet<&str>) -> bool {
        self.depends_on.iter().any(|id| ids.contains(id.as_str()))
    }

    fn has_expired(&self) -> bool {
        self.expiry <= SystemTime::now()
    }
}

impl Authenticator {
    pub async fn introspect(
        &self,
        service: &OauthServiceClient<Channel>,
        client: ClientProof,
        token: String,
    ) -> Result<Bytes, IntrospectionError> {
        let request = IntrospectTokenRequest { client: Some(client), token };
        // The client's proof is part of the key, so an answer is only given again to whoever could get it anew.
        let key = Key::new("", request.encode_to_vec());
        let ask = || async {
            let reply =
                service.clone().introspect_token(request).await.map_err(IntrospectionError::Unavailable)?;
            let answer = match reply.into_inner().outcome {
                Some(Outcome::Introspection(answer)) => answer,
                Some(Outcome::Error(error)) => return Err(IntrospectionError::Refused(error)),
                None => {
                    return Err(IntrospectionError::Unavailable(Status::internal(
                        "the reply has no outcome",
                    )));
                }
            };
            // An answer that must not be given twice has expired already, so the cache does not keep it.
            let expiry =
                answer.expire_time.and_then(|time| time.try_into().ok()).unwrap_or(SystemTime::UNIX_EPOCH);
            let value = Introspection { document: answer.document, depends_on: answer.depends_on, expiry };
            Ok(Versioned { value, revision: answer.revision })
        };
        Ok(self.introspections.get_or_fetch(key, ask).await?.document.clone())
    }
}
