//! An API's authorization server. Its refresh tokens work once, and it answers slowly enough for calls to race.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use aws_lc_rs::digest;
use axum::{
    Form, Json, Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::Redirect,
    routing::{get, post},
};
use base64::{Engine, prelude::*};
use serde_json::{Value, json};

type Fields = HashMap<String, String>;

#[derive(Clone)]
pub struct Server {
    url: String,
    script: Arc<Mutex<Script>>,
}

#[derive(Default)]
pub struct Script {
    /// The last authorization request.
    pub asked: Fields,
    /// Every token request. The nth is answered with `access-token-n`.
    pub grants: Vec<Fields>,
    /// The refresh tokens that have not been used.
    pub live: Vec<String>,
    pub expires_in: u64,
    pub is_down: bool,
}

impl Server {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server =
            Self { url, script: Arc::new(Mutex::new(Script { expires_in: 600, ..Script::default() })) };
        let router = Router::new().route("/authorize", get(authorize)).route("/token", post(token));
        tokio::spawn(axum::serve(listener, router.with_state(server.clone())).into_future());
        server
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    /// The source's `auth` table.
    pub fn auth(&self, kind: &str) -> String {
        let url = &self.url;
        let linking =
            if kind == "oauth" { format!("authorize_url = '{url}/authorize'") } else { String::new() };
        format!(
            "[sources.test.auth]\nkind = '{kind}'\ntoken_url = '{url}/token'\nclient_id = 'doorward'\n\
             client_secret = 's:cret'\nscopes = ['read', 'write']\n{linking}\n"
        )
    }
}

async fn authorize(State(server): State<Server>, Query(asked): Query<Fields>) -> Redirect {
    let back = format!("{}?code=granted&state={}", asked["redirect_uri"], asked["state"]);
    server.script().asked = asked;
    Redirect::to(&back)
}

async fn token(
    State(server): State<Server>,
    headers: HeaderMap,
    Form(form): Form<Fields>,
) -> (StatusCode, Json<Value>) {
    tokio::time::sleep(Duration::from_millis(100)).await;
    let mut script = server.script();
    if script.is_down {
        return (StatusCode::SERVICE_UNAVAILABLE, Json(Value::Null));
    }
    assert_eq!(headers["authorization"], format!("Basic {}", BASE64_STANDARD.encode("doorward:s%3Acret")));
    script.grants.push(form.clone());
    let is_good = match form["grant_type"].as_str() {
        "refresh_token" => script.live.extract_if(.., |live| *live == form["refresh_token"]).count() == 1,
        "authorization_code" => {
            let hash = digest::digest(&digest::SHA256, form["code_verifier"].as_bytes());
            BASE64_URL_SAFE_NO_PAD.encode(hash) == script.asked["code_challenge"]
                && form["redirect_uri"] == script.asked["redirect_uri"]
        }
        _ => true,
    };
    if !is_good {
        return (StatusCode::BAD_REQUEST, Json(json!({ "error": "invalid_grant" })));
    }
    let n = script.grants.len();
    script.live.push(format!("refresh-token-{n}"));
    let (access, refresh) = (format!("access-token-{n}"), format!("refresh-token-{n}"));
    (
        StatusCode::OK,
        Json(json!({ "access_token": access, "refresh_token": refresh, "expires_in": script.expires_in })),
    )
}
