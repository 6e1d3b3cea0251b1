//! An API that remembers what it was sent. It answers `{"ok":true}` unless a test scripts a reply.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::any,
};
use futures_util::{FutureExt, future::BoxFuture};
use serde_json::json;
use tokio::net::TcpListener;

pub type Received = axum::http::Request<Bytes>;
type Script = Box<dyn Fn() -> BoxFuture<'static, Response> + Send>;

#[derive(Clone)]
pub struct Api {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    scripts: Arc<Mutex<HashMap<String, Script>>>,
}

impl Api {
    /// Has `get_thing` and `put_thing`, on `/v1/things/{id}`.
    pub const DOCUMENT: &str = include_str!("api.yaml");

    pub async fn start() -> Self {
        Self::beside(Router::new()).await
    }

    /// Answers what `routes` do not.
    pub async fn beside(routes: Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let api = Self { url, received: Arc::default(), scripts: Arc::default() };
        tokio::spawn(
            axum::serve(listener, routes.fallback_service(any(answer).with_state(api.clone()))).into_future(),
        );
        api
    }

    /// Scripts the reply for paths whose last segment is `id`.
    pub fn reply(&self, id: &str, reply: impl IntoResponse + Clone + Send + 'static) {
        self.reply_with(id, move || std::future::ready(reply.clone()));
    }

    pub fn reply_with<F>(&self, id: &str, script: impl Fn() -> F + Send + 'static)
    where
        F: Future<Output: IntoResponse> + Send + 'static,
    {
        let script = Box::new(move || script().map(IntoResponse::into_response).boxed());
        self.scripts.lock().unwrap().insert(id.to_owned(), script);
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub fn last(&self) -> Received {
        self.received().pop().expect("a request to the API")
    }
}

async fn answer(State(api): State<Api>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let id = parts.uri.path().rsplit('/').next().unwrap().to_owned();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    api.received.lock().unwrap().push(Received::from_parts(parts, body));
    let scripted = api.scripts.lock().unwrap().get(&id).map(|script| script());
    match scripted {
        Some(reply) => reply.await,
        None => Json(json!({ "ok": true })).into_response(),
    }
}
