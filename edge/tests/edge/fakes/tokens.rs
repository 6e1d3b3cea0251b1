//! Accepts the tokens `editor` and `reader`. Its revocation stream says only what a test tells it to.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard},
    time::SystemTime,
};

use doorward_proto::{
    identity::v1::Caller,
    scope,
    tokens::v1::{
        resolve_token_response::Verdict, session_service_server::SessionService,
        token_service_server::TokenService, *,
    },
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Result, Status};

use super::{Counter, Gate};

#[derive(Default)]
pub struct Tokens {
    state: Mutex<State>,
    pub resolved: Counter,
    pub sessions_read: Counter,
    pub watched: Counter,
    /// Holds a verdict back after it has been reached.
    pub gate: Gate,
}

#[derive(Default)]
pub struct State {
    pub is_down: bool,
    pub revision: u64,
    pub revoked: Vec<&'static str>,
    pub expiry: Option<SystemTime>,
    pub sessions: HashMap<String, Session>,
    pub opened: Vec<OpenSessionRequest>,
    pub activity: Vec<RecordActivityRequest>,
    pub watcher: Option<mpsc::Sender<Result<WatchRevocationsResponse>>>,
}

impl Tokens {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn database(&self) -> Result<MutexGuard<'_, State>> {
        Some(self.state()).filter(|state| !state.is_down).ok_or(Status::unavailable("postgres://10.0.0.7"))
    }

    pub fn revoke(&self, token: &'static str) {
        let mut state = self.state();
        state.revoked.push(token);
        state.revision += 1;
    }

    fn judge(&self, request: &ResolveTokenRequest) -> Result<ResolveTokenResponse> {
        assert_eq!(request.resource, "/mcp");
        let state = self.database()?;
        let token = request.token.as_str();
        let refuse = |reason: &str, action: Action| {
            let message = format!("Refused as {reason}.");
            Verdict::Refusal(Refusal { reason: reason.into(), message, action: action.into() })
        };
        let accept = |scope: &str| {
            Verdict::Caller(Caller {
                subject: format!("subject-{token}"),
                workspace_id: format!("workspace-{token}"),
                credential_id: format!("credential-{token}"),
                scopes: vec![scope.into()],
                ..Caller::default()
            })
        };
        let verdict = match token {
            _ if state.revoked.contains(&token) => refuse("revoked", Action::Reconnect),
            _ if state.expiry.is_some_and(|expiry| expiry <= SystemTime::now()) => {
                refuse("expired", Action::Refresh)
            }
            "editor" => accept(scope::WRITE),
            "reader" => accept(scope::READ),
            "disabled" => refuse("account_disabled", Action::ContactOperator),
            _ => refuse("invalid_token", Action::Reconnect),
        };
        let expire_time = state.expiry.map(Into::into);
        Ok(ResolveTokenResponse { verdict: Some(verdict), expire_time, revision: state.revision })
    }
}

#[tonic::async_trait]
impl TokenService for Tokens {
    type WatchRevocationsStream = ReceiverStream<Result<WatchRevocationsResponse>>;

    async fn resolve_token(
        &self,
        request: Request<ResolveTokenRequest>,
    ) -> Result<Response<ResolveTokenResponse>> {
        self.resolved.add();
        let reply = self.judge(request.get_ref());
        self.gate.pass().await;
        reply.map(Response::new)
    }

    async fn refresh_caller(
        &self,
        _: Request<RefreshCallerRequest>,
    ) -> Result<Response<RefreshCallerResponse>> {
        Err(tonic::Status::unimplemented("the edge does not ask"))
    }

    async fn watch_revocations(
        &self,
        _: Request<WatchRevocationsRequest>,
    ) -> Result<Response<Self::WatchRevocationsStream>> {
        let (sender, receiver) = mpsc::channel(1);
        self.database()?.watcher = Some(sender);
        self.watched.add();
        Ok(Response::new(receiver.into()))
    }

    async fn record_activity(
        &self,
        request: Request<RecordActivityRequest>,
    ) -> Result<Response<RecordActivityResponse>> {
        self.database()?.activity.push(request.into_inner());
        Ok(Response::new(RecordActivityResponse {}))
    }
}

#[tonic::async_trait]
impl SessionService for Tokens {
    async fn open_session(
        &self,
        request: Request<OpenSessionRequest>,
    ) -> Result<Response<OpenSessionResponse>> {
        let (request, mut state) = (request.into_inner(), self.database()?);
        let session = Session {
            id: format!("session-{}", state.opened.len()),
            credential_id: request.caller.clone().unwrap().credential_id,
            protocol_version: request.protocol_version.clone(),
            client_capabilities: request.client_capabilities.clone(),
        };
        state.opened.push(request);
        state.sessions.insert(session.id.clone(), session.clone());
        Ok(Response::new(OpenSessionResponse { session: Some(session), revision: state.revision }))
    }

    async fn get_session(&self, request: Request<GetSessionRequest>) -> Result<Response<GetSessionResponse>> {
        self.sessions_read.add();
        let (request, state) = (request.into_inner(), self.database()?);
        let session = state.sessions.get(&request.id).filter(|it| it.credential_id == request.credential_id);
        Ok(Response::new(GetSessionResponse { session: session.cloned(), revision: state.revision }))
    }

    async fn end_session(&self, request: Request<EndSessionRequest>) -> Result<Response<EndSessionResponse>> {
        let (request, mut state) = (request.into_inner(), self.database()?);
        let is_meant =
            |id: &String, it: &mut Session| *id == request.id && it.credential_id == request.credential_id;
        let ended = state.sessions.extract_if(is_meant).count() == 1;
        Ok(Response::new(EndSessionResponse { ended }))
    }
}
