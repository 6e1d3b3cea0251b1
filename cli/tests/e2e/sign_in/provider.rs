//! An OpenID provider that can be told to misbehave. A real one is tested in `clients/`.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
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
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};

type Fields = HashMap<String, String>;
pub type Provider = Arc<Mutex<Script>>;

pub struct Script {
    pub url: String,
    /// As the discovery document has it.
    pub issuer: String,
    /// Laid over the claims of a good ID token.
    pub claims: Value,
    /// What it signs with, and what it publishes.
    pub keys: (EncodingKey, EncodingKey),
    /// The last authorization request.
    pub asked: Fields,
    /// Each refresh token works once, and is named by this number.
    pub refreshes: u32,
    pub removed: bool,
}

pub fn new_key() -> EncodingKey {
    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    EncodingKey::from_ec_der(&pair.serialize_der())
}

pub async fn start(claims: Value) -> Provider {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, key) = (format!("http://{}", listener.local_addr().unwrap()), new_key());
    let (issuer, keys) = (url.clone(), (key.clone(), key));
    let script = Script { url, issuer, claims, keys, asked: Fields::new(), refreshes: 0, removed: false };
    let provider = Arc::new(Mutex::new(script));
    let router = Router::new()
        .route("/authorize", get(authorize))
        .route("/token", post(token))
        .route("/keys", get(keys_of))
        .fallback(discovery);
    tokio::spawn(axum::serve(listener, router.with_state(provider.clone())).into_future());
    provider
}

async fn discovery(State(provider): State<Provider>) -> Json<Value> {
    let Script { url, issuer, .. } = &*provider.lock().unwrap();
    Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{url}/authorize"),
        "token_endpoint": format!("{url}/token"),
        "jwks_uri": format!("{url}/keys"),
    }))
}

async fn keys_of(State(provider): State<Provider>) -> Json<Value> {
    let key = Jwk::from_encoding_key(&provider.lock().unwrap().keys.1, Algorithm::ES256).unwrap();
    Json(json!({ "keys": [{ "kty": "unheard-of" }, key] }))
}

async fn authorize(State(provider): State<Provider>, Query(asked): Query<Fields>) -> Redirect {
    let back = format!("{}?code=granted&state={}", asked["redirect_uri"], asked["state"]);
    provider.lock().unwrap().asked = asked;
    Redirect::to(&back)
}

async fn token(
    State(provider): State<Provider>,
    headers: HeaderMap,
    Form(form): Form<Fields>,
) -> (StatusCode, Json<Value>) {
    let mut script = provider.lock().unwrap();
    assert_eq!(headers["authorization"], format!("Basic {}", BASE64_STANDARD.encode("doorward:s%3Acret")));
    let is_good = match form.get("refresh_token") {
        Some(token) => *token == format!("refresh-{}", script.refreshes),
        None => {
            let hash = digest::digest(&digest::SHA256, form["code_verifier"].as_bytes());
            BASE64_URL_SAFE_NO_PAD.encode(hash) == script.asked["code_challenge"]
        }
    };
    if !is_good || script.removed {
        return (StatusCode::BAD_REQUEST, Json(json!({ "error": "invalid_grant" })));
    }
    script.refreshes += 1;
    let mut claims = json!({
        "iss": script.issuer, "aud": "doorward", "sub": "1", "nonce": script.asked["nonce"],
        "exp": jsonwebtoken::get_current_timestamp() + 600,
    });
    claims.as_object_mut().unwrap().extend(script.claims.as_object().unwrap().clone());
    let id_token = jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, &script.keys.0).unwrap();
    let refresh_token = format!("refresh-{}", script.refreshes);
    let reply = json!({ "access_token": format!("access-{}", script.refreshes), "expires_in": "600", "id_token": id_token, "refresh_token": refresh_token });
    (StatusCode::OK, Json(reply))
}
