//! Finds the peer that a call goes to: in the client's own era if the server speaks it, and in the caller's own
//! session or process.

use std::{sync::Arc, time::Duration};

use doorward_catalog::{HttpRequest, ServerCapabilities};

use super::{
    connection::McpConnection,
    peer::Peer,
    relay::{Downstream, Route},
    session::{Session, SessionError},
    sessions::Sessions,
    stdio::Pool,
    transport::Http,
};
use crate::credential::Credential;

#[derive(Clone)]
pub struct Dialer {
    pub client: reqwest::Client,
    pub sessions: Arc<Sessions>,
    pub source: Arc<str>,
    /// Present if the server is a program.
    pub pool: Option<Arc<Pool>>,
    pub timeout: Duration,
    pub max_bytes: usize,
}

/// Where one call goes.
pub enum Target<'a> {
    Modern(Arc<McpConnection>),
    Session { key: String, http: Box<Http>, is_sse: bool },
    Process(&'a Pool, &'a Arc<Credential>),
}

impl Dialer {
    pub fn http(&self, HttpRequest { url, headers, .. }: HttpRequest, credential: &Arc<Credential>) -> Http {
        Http {
            client: self.client.clone(),
            source: Arc::clone(&self.source),
            url,
            headers,
            cookies: None,
            credential: Arc::clone(credential),
            max_bytes: self.max_bytes,
        }
    }

    pub fn target<'a>(
        &'a self,
        request: HttpRequest,
        server: ServerCapabilities,
        credential: &'a Arc<Credential>,
        downstream: &Downstream<'_>,
    ) -> Target<'a> {
        if let Some(pool) = &self.pool {
            return Target::Process(pool, credential);
        }
        let http = self.http(request, credential);
        if server.modern && (downstream.is_modern() || !server.legacy) {
            return Target::Modern(McpConnection::Streamable(http).into());
        }
        let key = format!("{} {} {}", self.source, http.url, downstream.owner());
        Target::Session { key, http: http.into(), is_sse: server.sse }
    }

    pub async fn open(
        &self,
        target: &Target<'_>,
        downstream: &Downstream<'_>,
    ) -> Result<Route, SessionError> {
        let (peer, process) = match target {
            Target::Modern(connection) => (Peer { connection: Arc::clone(connection), session: None }, None),
            Target::Session { key, http, is_sse } => {
                let session = Box::pin(self.session(key, http, *is_sse, downstream)).await?;
                (Peer { connection: session.join(http), session: Some(session) }, None)
            }
            Target::Process(pool, credential) => {
                let process = pool.for_caller(&downstream.call.input.caller, credential)?;
                // Just short of the call's own timeout, which could not say that the process is still starting.
                let patience = self.timeout - (self.timeout / 10);
                (process.ready(patience, self.max_bytes).await?.peer, Some(process))
            }
        };
        Ok(Route { peer, _process: process })
    }

    async fn session(
        &self,
        key: &str,
        http: &Http,
        is_sse: bool,
        downstream: &Downstream<'_>,
    ) -> Result<Arc<Session>, SessionError> {
        let open = || async {
            let session =
                Box::pin(Session::over_http(http.clone(), is_sse, downstream.capabilities(false))).await?;
            if downstream.takes_unattributed() && session.connection.has_session_id() {
                session.listen(&session.connection).await;
            }
            Ok(session)
        };
        let session = self.sessions.get(key, open()).await?;
        if !session.has_ended() {
            return Ok(session);
        }
        self.sessions.forget(key, &session);
        self.sessions.get(key, open()).await
    }
}
