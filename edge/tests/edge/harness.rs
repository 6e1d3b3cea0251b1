//! A running edge, and requests to it as each kind of client would write them.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use doorward_channel::Channel;
use doorward_edge::{ServerInfo, Services, Settings, serve};
use doorward_proto::{
    tokens::v1::{
        WatchRevocationsResponse, session_service_server::SessionServiceServer,
        token_service_server::TokenServiceServer,
    },
    tools::v1::tool_service_server::ToolServiceServer,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::{Value, json};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
    task::{JoinHandle, spawn_blocking},
};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use crate::{
    fakes::{tokens::Tokens, tools::Tools},
    traces,
};

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: [&str; 3] = ["2025-03-26", "2025-06-18", "2025-11-25"];
pub const ALL: [&str; 4] = [LEGACY[0], LEGACY[1], LEGACY[2], MODERN];
pub const MAX_CONNECTIONS: u32 = 128;
pub const VERSION: &str = "mcp-protocol-version";
pub const SESSION: &str = "mcp-session-id";
pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

pub struct Edge {
    pub address: SocketAddr,
    pub tokens: Arc<Tokens>,
    pub tools: Arc<Tools>,
    pub shutdown: CancellationToken,
    pub server: JoinHandle<io::Result<()>>,
    client: reqwest::Client,
    _clock: std::sync::mpsc::Sender<()>,
}

impl Edge {
    pub async fn start() -> Self {
        Self::with(json!({})).await
    }

    pub async fn with(mcp: Value) -> Self {
        Self::at("http://127.0.0.1:8080", mcp).await
    }

    /// From here on, time passes only through `tokio::time::advance`, however busy the machine is.
    pub async fn at(public_url: &str, mcp: Value) -> Self {
        traces::install();
        tokio::time::pause();
        // A paused clock jumps ahead whenever the runtime waits for a socket, unless a blocking task is running.
        let (clock, stopped) = std::sync::mpsc::channel();
        spawn_blocking(move || stopped.recv());

        let (tokens, tools) = (Arc::<Tokens>::default(), Arc::<Tools>::default());
        let token_routes = Routes::new(TokenServiceServer::from_arc(tokens.clone()))
            .add_service(SessionServiceServer::from_arc(tokens.clone()));
        let tool_routes = Routes::new(ToolServiceServer::from_arc(tools.clone()));
        let services = Services {
            tokens: Channel::local(token_routes),
            tools: Channel::local(tool_routes),
            audit: Channel::local(Routes::default()),
        };
        let settings = Settings {
            tls: None,
            site: doorward_protocol::Site::new(
                &public_url.parse().unwrap(),
                &[],
                vec!["/mcp".into()],
                vec!["mcp:read".into(), "mcp:write".into()],
            )
            .unwrap(),
            oauth: Default::default(),
            admin: Default::default(),
            branding: doorward_edge::Branding::load(&Default::default(), ".".as_ref()).unwrap().into(),
            server: ServerInfo {
                name: "Notes".into(),
                version: "7".into(),
                endpoint_instructions: Default::default(),
                instructions: Some("Say \"hi\".".into()),
            },
            mcp: serde_json::from_value(mcp).unwrap(),
            limits: serde_json::from_value(json!({"mcp": {"burst": 1_000_000}})).unwrap(),
            max_requests: 1024,
            max_connections: MAX_CONNECTIONS,
            idle_timeout: std::time::Duration::from_mins(11),
            memory: doorward_quota::ProcessMemory::new(32 << 20),
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let shutdown = CancellationToken::new();
        let server = tokio::spawn(serve(listener, settings, services, shutdown.clone()));
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
        let client = client.build().unwrap();

        let edge = Self { address, tokens, tools, shutdown, server, client, _clock: clock };
        until(|| edge.tokens.watched.get() == 1).await;
        edge.announce(&[], true).await;
        edge
    }

    /// Sends a message down the revocation stream, and waits for the edge to take it in.
    pub async fn announce(&self, ids: &[&str], reset: bool) {
        let ids = ids.iter().map(|id| id.to_string()).collect();
        let message = WatchRevocationsResponse { revision: self.tokens.state().revision, ids, reset };
        let watcher = self.tokens.state().watcher.clone().unwrap();
        watcher.send(Ok(message)).await.unwrap();
        until(|| watcher.capacity() == 1).await;
    }

    pub fn http(&self, method: Method, path: &str) -> Draft {
        let url = format!("http://{}{path}", self.address);
        Draft { client: self.client.clone(), method, url, headers: HeaderMap::new(), body: String::new() }
            .header("authorization", "Bearer editor")
    }

    pub fn post(&self, body: impl ToString) -> Draft {
        Draft { body: body.to_string(), ..self.http(Method::POST, "/mcp") }
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    }

    /// A well-formed request of that revision, with the id 1.
    pub fn request(&self, revision: &str, method: &str, params: Value) -> Draft {
        let mut message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        if revision == LEGACY[0] {
            return self.post(message);
        }
        if LEGACY.contains(&revision) {
            return self.post(message).header(VERSION, revision);
        }
        message["params"]["_meta"][VERSION_KEY] = revision.into();
        message["params"]["_meta"][CAPABILITIES_KEY] = json!({});
        let draft = self.post(&message).header(VERSION, revision).header("mcp-method", method);
        match message["params"]["name"].as_str() {
            Some(name) => draft.header("mcp-name", name),
            None => draft,
        }
    }

    pub fn call(&self, revision: &str, tool: &str) -> Draft {
        self.request(revision, "tools/call", json!({"name": tool}))
    }

    pub fn list(&self, revision: &str) -> Draft {
        self.request(revision, "tools/list", json!({}))
    }

    pub fn ping(&self) -> Draft {
        self.request(LEGACY[0], "ping", json!({}))
    }

    pub fn initialize(&self, revision: &str) -> Draft {
        let client = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": revision, "capabilities": {"roots": {}}, "clientInfo": client});
        self.request(LEGACY[0], "initialize", params)
    }

    pub async fn open_session(&self, revision: &str) -> String {
        self.initialize(revision).send().await.header(SESSION).unwrap().into()
    }

    /// A connection on which `text` has been sent.
    pub async fn connect(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    }
}

#[derive(Clone)]
pub struct Draft {
    client: reqwest::Client,
    method: Method,
    pub url: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Draft {
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers
            .insert(HeaderName::from_static(name), HeaderValue::from_bytes(value.as_bytes()).unwrap());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.remove(name);
        self
    }

    pub fn token(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn edit(mut self, change: impl FnOnce(&mut Value)) -> Self {
        let mut message = serde_json::from_str(&self.body).unwrap();
        change(&mut message);
        self.body = message.to_string();
        self
    }

    pub async fn send(self) -> Reply {
        let body = self.body.clone();
        self.send_bytes(body).await
    }

    pub async fn send_bytes(self, body: impl Into<reqwest::Body>) -> Reply {
        let request = self.client.request(self.method, self.url).headers(self.headers).body(body);
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Reply { status, headers, text: response.text().await.unwrap() }
    }

    pub async fn status(self) -> u16 {
        self.send().await.status
    }

    pub async fn result(self) -> Value {
        let reply = self.send().await;
        assert_eq!(reply.status, 200, "{}", reply.text);
        reply.json().get("result").unwrap_or_else(|| panic!("{}", reply.text)).clone()
    }

    pub async fn codes(self) -> (u16, i64) {
        self.send().await.codes()
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        assert_eq!(self.header("content-type"), Some("application/json"));
        serde_json::from_str(&self.text).unwrap()
    }

    pub fn error(&self) -> Value {
        self.json().get("error").unwrap_or_else(|| panic!("{}", self.text)).clone()
    }

    /// The HTTP status and the JSON-RPC error's code.
    pub fn codes(&self) -> (u16, i64) {
        (self.status, self.error()["code"].as_i64().unwrap())
    }
}

/// Lets other tasks and sockets make progress, with the clock standing still.
pub async fn settle() {
    spawn_blocking(|| std::thread::sleep(Duration::from_millis(2))).await.unwrap();
    // On a busy machine that sleep can be over before this thread has run anything else. Each turn fires the
    // timers that are due, and runs the tasks that are ready.
    for _ in 0..16 {
        tokio::task::yield_now().await;
    }
}

pub async fn until(mut condition: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(30), "the condition never came true");
        settle().await;
    }
}

pub async fn advance(milliseconds: u64) {
    tokio::time::advance(Duration::from_millis(milliseconds)).await;
    settle().await;
}
