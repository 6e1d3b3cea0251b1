//! The sessions of the 2025 revisions. Each belongs to the credential that opened it.

use std::{collections::HashSet, sync::Arc};

use bytes::Bytes;
use doorward_proto::tokens::v1::{self, EndSessionRequest, GetSessionRequest, OpenSessionRequest};
use parking_lot::Mutex;
use tonic::Status;

use super::{
    Authenticator, Identity,
    cache::{Key, Revocable, Versioned},
};
use crate::revision::Revision;

pub struct Session {
    pub id: String,
    /// As agreed in `initialize`.
    pub protocol_version: String,
    /// What the client declared in `initialize`, as JSON.
    pub capabilities: Bytes,
    /// Only this replica knows it. Empty until the client sets one.
    log_level: Mutex<&'static str>,
    owner: Arc<Identity>,
}

impl Session {
    fn versioned(session: v1::Session, owner: &Arc<Identity>, revision: u64) -> Versioned<Self> {
        let v1::Session { id, protocol_version, client_capabilities, .. } = session;
        // A copy, since the original shares a far larger buffer.
        let (capabilities, log_level) = (Bytes::copy_from_slice(&client_capabilities), Mutex::default());
        Versioned {
            value: Self { id, protocol_version, capabilities, log_level, owner: owner.clone() },
            revision,
        }
    }

    pub fn log_level(&self) -> &'static str {
        *self.log_level.lock()
    }

    pub fn set_log_level(&self, level: &'static str) {
        *self.log_level.lock() = level;
    }
}

impl Revocable for Session {
    fn depends_on(&self, ids: &HashSet<&str>) -> bool {
        ids.contains(self.id.as_str()) || self.owner.depends_on(ids)
    }
}

fn key(owner: &Identity, id: &str) -> Key {
    Key::new(&owner.caller.credential_id, id)
}

impl Authenticator {
    pub async fn open_session(
        &self,
        owner: &Arc<Identity>,
        revision: Revision,
        client_capabilities: Bytes,
        client_name: String,
    ) -> Result<Arc<Session>, Status> {
        let request = OpenSessionRequest {
            caller: Some(owner.caller.clone()),
            protocol_version: revision.as_str().into(),
            client_capabilities,
            client_name,
        };
        let reply = self.session_service.clone().open_session(request).await?.into_inner();
        let session = reply.session.ok_or_else(|| Status::internal("the reply has no session"))?;
        Ok(self
            .sessions
            .insert_if_current(key(owner, &session.id), Session::versioned(session, owner, reply.revision)))
    }

    /// `None` if the session is unknown, has ended, or is someone else's.
    pub async fn resume_session(
        &self,
        owner: &Arc<Identity>,
        id: &str,
    ) -> Result<Option<Arc<Session>>, Status> {
        let fetch = || async {
            let request =
                GetSessionRequest { id: id.into(), credential_id: owner.caller.credential_id.clone() };
            let reply = self.session_service.clone().get_session(request).await?.into_inner();
            reply.session.map(|session| Session::versioned(session, owner, reply.revision)).ok_or(None)
        };
        match self.sessions.get_or_fetch(key(owner, id), fetch).await {
            Ok(session) => {
                self.activity.sessions.note(id);
                Ok(Some(session))
            }
            Err(None) => Ok(None),
            Err(Some(status)) => Err(status),
        }
    }

    /// Whether there was such a session.
    pub async fn end_session(&self, owner: &Identity, id: &str) -> Result<bool, Status> {
        let request = EndSessionRequest { id: id.into(), credential_id: owner.caller.credential_id.clone() };
        let reply = self.session_service.clone().end_session(request).await;
        // Other replicas learn of it from the stream; this one need not wait.
        self.sessions.remove(key(owner, id));
        Ok(reply?.into_inner().ended)
    }
}
