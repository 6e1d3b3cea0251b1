//! A whole Doorward inside the fuzzer's process, so that its coverage guides the requests. It and the API behind it
//! listen on loopback, and it fetches nothing else.

use std::{
    fs,
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use axum::{Json, Router};
use doorward::{Config, STACK_BYTES};
use doorward_channel::Channel;
use http::{HeaderMap, Method, Uri};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;
use tokio::{net::TcpListener, runtime::Runtime, sync::oneshot};

/// The API gives it in a field that is redacted.
pub const REDACTED: &str = "078-05-1120";

const CONFIG: &str = r#"
server.listen = "127.0.0.1:0"
surface = { mode = "search", scripts = false }
oauth.metadata_documents = { enabled = false, allowed_hosts = ["127.0.0.1"] }
oauth.registration.max_unused = 10

[limits]
mcp = { per_minute = 1000000, burst = 1000000 }
token = { per_minute = 1000000, burst = 1000000 }
register = { per_minute = 1000000, burst = 1000000 }

[prompts.fix]
arguments = [{ name = "id", suggestions = ["1"] }]
template = "Fix {{id}}."

[resources.thing]
uri = "things://{id}{?page}"
tool = "get_thing"

[sources.api]
openapi = "api.yaml"
redact = ["**.tax_id"]
audit_arguments = true
"#;
/// These are the HTTP client's to write.
const FRAMING: [&str; 7] =
    ["connection", "content-length", "expect", "host", "te", "transfer-encoding", "upgrade"];

pub struct Server {
    /// The server's thread, which ends when the sender is dropped.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    pub runtime: Runtime,
    /// The tokens service, for someone who may do anything.
    pub console: Channel,
    pub url: String,
    /// What the API has been asked for.
    pub asked: Arc<Mutex<Vec<Uri>>>,
    client: reqwest::Client,
    _dir: TempDir,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Server {
    pub fn start() -> Self {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).thread_stack_size(STACK_BYTES).enable_all().build().unwrap();
        let (dir, asked) = (tempfile::tempdir().unwrap(), Arc::<Mutex<Vec<Uri>>>::default());

        let log = Arc::clone(&asked);
        let api = Router::new().fallback(move |uri: Uri| {
            log.lock().push(uri);
            std::future::ready(Json(json!({ "id": 1, "owner": { "name": "A", "tax_id": REDACTED } })))
        });
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let path = dir.path().join("doorward.toml");
        fs::write(&path, format!("{CONFIG}base_url = 'http://{}'", listener.local_addr().unwrap())).unwrap();
        fs::write(dir.path().join("api.yaml"), include_str!("../../../cli/tests/e2e/harness/api.yaml"))
            .unwrap();
        runtime.spawn(async move { axum::serve(listener, api).await });

        let server =
            runtime.block_on(doorward::Server::prepare(&Config::load(Some(&path)).unwrap())).unwrap();
        let console = runtime.block_on(async { server.stores.console() });
        let url = format!("http://{}", server.address().unwrap());
        let ((stop, stopped), handle) = (oneshot::channel::<()>(), runtime.handle().clone());
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            handle.block_on(async {
                tokio::select! {
                    outcome = server.run() => drop(outcome.unwrap()),
                    _ = stopped => {}
                }
            })
        });
        let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let server = Self {
            running: Some((stop, thread.unwrap())),
            runtime,
            console,
            url,
            asked,
            client: client.build().unwrap(),
            _dir: dir,
        };
        let is_ready = |_| {
            thread::sleep(Duration::from_millis(20));
            server.send(Method::GET, "/readyz", HeaderMap::new(), b"").status == 200
        };
        assert!((0..1000).any(is_ready));
        server
    }

    /// Of an event stream, which may have no end, only the first piece is read.
    pub fn send(&self, method: Method, path: &str, mut headers: HeaderMap, body: &[u8]) -> Reply {
        FRAMING.iter().for_each(|name| _ = headers.remove(*name));
        let request = self.client.request(method, format!("{}{path}", self.url));
        self.runtime.block_on(async {
            let mut response = request.headers(headers).body(body.to_vec()).send().await.unwrap();
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let body = match headers.get("content-type").is_some_and(|kind| kind == "text/event-stream") {
                true => response.chunk().await.unwrap().unwrap_or_default(),
                false => response.bytes().await.unwrap(),
            };
            Reply { status, headers, body: String::from_utf8(body.to_vec()).unwrap() }
        })
    }
}

impl Drop for Server {
    /// A server whose runtime shuts down under it would panic.
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}
