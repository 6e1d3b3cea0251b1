//! A replica that counts its calls, whatever their method.

use std::{
    convert::Infallible,
    net::SocketAddr,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use doorward_channel::Channel;
use doorward_grpc::{Network, Settings};
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status, body::Body, service::Routes};

pub const PACKAGES: &[&str] = &["doorward.tools.v1"];
pub const PATIENCE: Duration = Duration::from_secs(60);
/// How a replica answers every call.
pub const RAN: Code = Code::AlreadyExists;

pub fn network(settings: &str, token: Option<&str>, dir: &Path) -> Network {
    let settings: Settings = toml::from_str(settings).unwrap();
    Network::new(&settings, token.map(Into::into).as_ref(), dir).unwrap()
}

pub fn plain() -> Network {
    network("", Some("shared"), Path::new(""))
}

pub fn connect(network: &Network, urls: &str) -> Channel {
    let settings: Settings = toml::from_str(&format!("tools = '{urls}'")).unwrap();
    network.connect("grpc.tools", &settings.tools).unwrap().with_deadline(PATIENCE)
}

/// A method with no `idempotency_level`.
pub async fn write(channel: &Channel) -> Status {
    channel
        .clone()
        .tools()
        .call_tool(doorward_proto::tools::v1::CallToolRequest::default())
        .await
        .unwrap_err()
}

pub async fn read(channel: &Channel) -> Status {
    channel
        .clone()
        .tools()
        .list_tools(doorward_proto::tools::v1::ListToolsRequest::default())
        .await
        .unwrap_err()
}

pub async fn until(mut condition: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !condition().await {
        assert!(started.elapsed() < PATIENCE, "the condition never came true");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub struct Replica {
    pub address: SocketAddr,
    pub is_ready: watch::Sender<bool>,
    /// While it is false, calls are counted but not answered.
    pub answers: watch::Sender<bool>,
    calls: Arc<AtomicUsize>,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl Replica {
    pub async fn start(network: &Network) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let (calls, answers) = (Arc::new(AtomicUsize::new(0)), watch::Sender::new(true));
        let (counter, gate) = (calls.clone(), answers.subscribe());
        let service = tower::service_fn(move |_| {
            counter.fetch_add(1, SeqCst);
            let mut gate = gate.clone();
            async move {
                _ = gate.wait_for(|open| *open).await;
                Ok::<http::Response<Body>, Infallible>(Status::new(RAN, "").into_http())
            }
        });
        let routes = Routes::from(Routes::default().into_axum_router().fallback_service(service));
        let (server, stop) = (network.server(PACKAGES).unwrap(), CancellationToken::new());
        let (is_ready, readiness) = watch::channel(true);
        let stopped = stop.clone();
        let task = tokio::spawn(async move {
            server.run(listener, routes, readiness, &stopped, PATIENCE).await.unwrap()
        });
        Self { address, is_ready, answers, calls, stop, task }
    }

    pub fn calls(&self) -> usize {
        self.calls.load(SeqCst)
    }

    pub async fn stop(&mut self) {
        self.stop.cancel();
        (&mut self.task).await.unwrap();
    }
}
