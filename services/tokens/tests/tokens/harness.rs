//! Replicas on a throwaway database, and an audit service that can be switched off.

use std::{
    fmt::Debug,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use doorward_channel::{Channel, browser::UserCredentials};
use doorward_proto::{
    audit::v1::{
        audit_service_server::{AuditService, AuditServiceServer},
        *,
    },
    identity::v1::{Caller, Role},
    tokens::v1::{
        directory_service_client::DirectoryServiceClient,
        personal_token_service_client::PersonalTokenServiceClient, resolve_token_response::Verdict,
        session_service_client::SessionServiceClient, sign_in_service_client::SignInServiceClient,
        token_service_client::TokenServiceClient, *,
    },
};
use doorward_protocol::Site;
use doorward_support::{Clock, Keyring, db::Database, testing::TestDatabase};
use doorward_tokens::{OauthSettings, Settings, Tokens};
use parking_lot::Mutex;
use sea_orm::{ConnectionTrait, Statement};
use tonic::{Code, Request, Response, Status, service::Routes};

pub const EDITOR: &str = "editor@example.com";
pub const KEY: &str = "a key for tests, of 32 or more characters";
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A request with the fields given, and the rest left out.
#[macro_export]
macro_rules! request {
    ($message:ident { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut request = doorward_proto::tokens::v1::$message::default();
        $(request.$field = $value.into();)*
        request
    }};
}

#[derive(Clone, Default)]
pub struct Audit {
    pub records: Arc<Mutex<Vec<Record>>>,
    pub down: Arc<AtomicBool>,
}

#[tonic::async_trait]
impl AuditService for Audit {
    async fn append(&self, request: Request<AppendRequest>) -> Result<Response<AppendResponse>, Status> {
        if self.down.load(Ordering::SeqCst) {
            return Err(Status::unavailable("down"));
        }
        self.records.lock().extend(request.into_inner().records);
        Ok(Response::new(AppendResponse {}))
    }

    async fn query(&self, _: Request<QueryRequest>) -> Result<Response<QueryResponse>, Status> {
        Err(Status::unimplemented("tokens only appends"))
    }
}

pub struct Replica {
    pub tokens: Tokens,
    pub db: Database,
    pub audit: Audit,
    /// Shared by the replicas of one database.
    pub clock: Clock,
    database: Arc<TestDatabase>,
}

impl Replica {
    pub async fn on(database: TestDatabase) -> Self {
        Self::start(database.into(), Audit::default(), Clock::default(), KEY).await
    }

    /// A second process on the same database.
    pub async fn another(&self, key: &str) -> Self {
        Self::start(self.database.clone(), self.audit.clone(), self.clock.clone(), key).await
    }

    async fn start(database: Arc<TestDatabase>, audit: Audit, clock: Clock, key: &str) -> Self {
        let db = database.connect().await.unwrap();
        doorward_migrations::migrate(&db).await.unwrap();
        let channel = Channel::local(Routes::new(AuditServiceServer::new(audit.clone())));
        Self {
            tokens: Tokens::new(db.clone(), settings(key), channel, clock.clone()).unwrap(),
            db,
            audit,
            clock,
            database,
        }
    }

    /// As another role would reach it.
    pub fn channel(&self) -> Channel {
        Channel::local(self.tokens.routes()).with_deadline(PATIENCE)
    }

    /// The credentials of a browser in which `user` has signed in and sent a form.
    pub async fn sign_in(&self, user: &str) -> UserCredentials {
        let lifetime = PATIENCE.try_into().ok();
        let link = CreateSignInLinkRequest { user: user.to_owned(), lifetime };
        let code = ok(self.directory().create_sign_in_link(link).await).code;
        let pages =
            |credentials: &UserCredentials| SignInServiceClient::new(self.channel().for_browser(credentials));
        let visit = async |cookie| {
            let page = ok(pages(&UserCredentials { cookie, ..UserCredentials::default() })
                .visit(VisitRequest::default())
                .await);
            UserCredentials { cookie: page.cookie, csrf_token: page.csrf_token, ..UserCredentials::default() }
        };
        let form = UseLinkRequest { code, password: "correct horse".to_owned() };
        visit(ok(pages(&visit(String::new()).await).use_link(form).await).cookie).await
    }

    pub fn directory(&self) -> DirectoryServiceClient<Channel> {
        DirectoryServiceClient::new(self.channel().for_console())
    }

    pub fn personal(&self) -> PersonalTokenServiceClient<Channel> {
        PersonalTokenServiceClient::new(self.channel().for_console())
    }

    pub fn resolver(&self) -> TokenServiceClient<Channel> {
        TokenServiceClient::new(self.channel())
    }

    pub fn sessions(&self) -> SessionServiceClient<Channel> {
        SessionServiceClient::new(self.channel())
    }

    pub async fn add_workspace(&self, name: &str) -> Workspace {
        ok(self.directory().add_workspace(request!(AddWorkspaceRequest { name: name })).await)
            .workspace
            .unwrap()
    }

    pub async fn add_person(&self, email: &str, role: Role, workspace: &str) -> Person {
        let request = request!(AddPersonRequest { email: email, role: role, workspace: workspace });
        ok(self.directory().add_person(request).await).person.unwrap()
    }

    pub async fn update_person(&self, request: UpdatePersonRequest) -> Person {
        ok(self.directory().update_person(request).await).person.unwrap()
    }

    pub async fn people(&self) -> Vec<Person> {
        ok(self.directory().list_people(ListPeopleRequest::default()).await).people
    }

    pub async fn create_token(&self, user: &str, workspace: &str) -> String {
        let request = request!(CreatePersonalTokenRequest { user: user, workspace: workspace });
        ok(self.personal().create_personal_token(request).await).token
    }

    /// Adds [`EDITOR`], and gives them a token.
    pub async fn editor_token(&self) -> String {
        self.add_person(EDITOR, Role::Editor, "").await;
        self.create_token(EDITOR, "").await
    }

    pub async fn listed_tokens(&self) -> Vec<PersonalToken> {
        ok(self.personal().list_personal_tokens(ListPersonalTokensRequest::default()).await).personal_tokens
    }

    pub async fn revoke(&self, id: &str) {
        ok(self.personal().revoke_personal_token(request!(RevokePersonalTokenRequest { id: id })).await);
    }

    pub async fn resolve(&self, token: &str) -> ResolveTokenResponse {
        ok(self
            .resolver()
            .resolve_token(request!(ResolveTokenRequest { token: token, resource: "/mcp" }))
            .await)
    }

    pub async fn caller(&self, token: &str) -> Caller {
        match self.resolve(token).await.verdict {
            Some(Verdict::Caller(caller)) => caller,
            other => panic!("expected a caller, got {other:?}"),
        }
    }

    pub async fn refusal(&self, token: &str) -> Refusal {
        match self.resolve(token).await.verdict {
            Some(Verdict::Refusal(refusal)) => refusal,
            other => panic!("expected a refusal, got {other:?}"),
        }
    }

    pub async fn open_session(&self, caller: &Caller) -> Session {
        ok(self.sessions().open_session(request!(OpenSessionRequest { caller: caller.clone() })).await)
            .session
            .unwrap()
    }

    /// Every security event so far.
    pub async fn events(&self) -> Vec<Record> {
        self.tokens.flush_events().await.unwrap();
        self.audit.records.lock().clone()
    }

    pub async fn execute(&self, sql: &str) {
        self.db.execute_unprepared(sql).await.unwrap();
    }

    pub async fn select<T: sea_orm::TryGetable>(&self, sql: &str) -> T {
        let statement = Statement::from_string(self.db.get_database_backend(), sql);
        self.db.query_one_raw(statement).await.unwrap().unwrap().try_get_by_index(0).unwrap()
    }
}

fn settings(key: &str) -> Settings {
    let oauth = OauthSettings::default();
    let url = "https://mcp.example.com".parse().unwrap();
    Settings {
        approver: None,
        keyring: Keyring::new(&key.into(), &[]),
        site: Site::new(&url, &[], vec!["/mcp".into()], oauth.scopes.clone()).unwrap(),
        oauth,
        outbound: Default::default(),
        dir: Default::default(),
    }
}

#[track_caller]
pub fn ok<T>(reply: Result<Response<T>, Status>) -> T {
    reply.unwrap().into_inner()
}

#[track_caller]
pub fn assert_fails<T: Debug>(reply: Result<T, Status>, code: Code, words: &str) {
    let status = reply.unwrap_err();
    assert!(status.code() == code && status.message().contains(words), "{status:?}");
}

pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.unwrap();
}
