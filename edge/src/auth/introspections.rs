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
    cache::{Key, Revocable, Stamped},
};

pub struct Introspection {
    document: Bytes,
    depends_on: Vec<String>,
    expiry: SystemTime,
}

/// An outcome that is not remembered.
#[derive(Clone)]
pub enum Unkept {
    Answer(Bytes),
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
    ) -> Result<Bytes, Unkept> {
        let request = IntrospectTokenRequest { client: Some(client), token };
        // The client's proof is part of the key, so an answer is only given again to whoever could get it anew.
        let key = Key::new("", request.encode_to_vec());
        let ask = || async {
            let reply = service.clone().introspect_token(request).await.map_err(Unkept::Unavailable)?;
            let answer = match reply.into_inner().outcome {
                Some(Outcome::Introspection(answer)) => answer,
                Some(Outcome::Error(error)) => return Err(Unkept::Refused(error)),
                None => return Err(Unkept::Unavailable(Status::internal("the reply has no outcome"))),
            };
            let Some(expiry) = answer.expire_time.and_then(|time| time.try_into().ok()) else {
                return Err(Unkept::Answer(answer.document));
            };
            let value = Introspection { document: answer.document, depends_on: answer.depends_on, expiry };
            Ok(Stamped { value, revision: answer.revision })
        };
        Ok(self.introspections.get_or_fetch(key, ask).await?.document.clone())
    }
}
