//! A stand-in for Doorward that signs identities, and what the API makes of them.

use std::sync::Arc;

use axum::body::Body;
use axum::http::Request;
use axum::{Json, Router};
use doorward_notes::Verifier;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use crate::api::Api;

pub struct Issuer(EncodingKey);

impl Issuer {
    pub fn new() -> Self {
        let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).expect("a key");
        Self(EncodingKey::from_ec_der(&pair.serialize_der()))
    }

    /// Publishes its key on loopback.
    pub fn verifier(&self) -> Arc<Verifier> {
        let mut key = Jwk::from_encoding_key(&self.0, Algorithm::ES256).expect("a public key");
        key.common.key_id = Some("1".into());
        let keys = Json(json!({ "keys": [key] }));
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a port");
        listener.set_nonblocking(true).expect("a socket");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let listener = tokio::net::TcpListener::from_std(listener).expect("a runtime");
        tokio::spawn(axum::serve(listener, Router::new().fallback(async move || keys)).into_future());
        let verifier = Arc::new(Verifier::default());
        verifier.trust("doorward", &url, "notes");
        verifier
    }

    /// An editor's `Authorization` header, with `changes` to its claims.
    pub fn header(&self, changes: Value) -> String {
        let mut claims = json!({
            "iss": "doorward", "aud": "notes", "exp": jsonwebtoken::get_current_timestamp() + 300,
            "workspace": "default", "role": "editor", "scope": "mcp:read mcp:write",
        });
        for (name, value) in changes.as_object().expect("claims") {
            claims[name] = value.clone();
        }
        let header = Header { kid: Some("1".into()), ..Header::new(Algorithm::ES256) };
        format!("Bearer {}", jsonwebtoken::encode(&header, &claims, &self.0).expect("a token"))
    }
}

async fn send(api: &Api, method: &str, path: &str, authorization: &str) -> (u16, String) {
    let request = Request::builder().method(method).uri(path).header("authorization", authorization);
    let request =
        request.header("content-type", "application/json").body(Body::from(r#"{"path":"/Secret"}"#));
    let (status, body) = api.send(request.expect("a request")).await;
    (status.as_u16(), body)
}

#[tokio::test]
async fn only_the_openapi_document_is_served_without_a_good_identity() {
    let api = Api::new();
    assert_eq!(send(&api, "GET", "/openapi.yaml", "").await.1, doorward_notes::OPENAPI);
    let unfit = [json!({ "aud": "other" }), json!({ "iss": "other" }), json!({ "exp": 1 })];
    let forged = [String::new(), "Bearer secret".into(), Issuer::new().header(json!({}))];
    for wrong in unfit.map(|changes| api.issuer.header(changes)).into_iter().chain(forged) {
        assert_eq!(send(&api, "GET", "/overview", &wrong).await.0, 401);
    }
}

#[tokio::test]
async fn an_identity_sees_only_its_workspace_and_a_viewer_changes_nothing() {
    let api = Api::new();
    let viewer = api.issuer.header(json!({ "role": "viewer" }));
    for reader in [&viewer, &api.issuer.header(json!({ "scope": "mcp:read" }))] {
        assert_eq!(send(&api, "POST", "/folders", reader).await.0, 403);
    }
    assert_eq!(send(&api, "POST", "/folders", &api.issuer.header(json!({}))).await.0, 201);
    assert!(send(&api, "GET", "/overview", &viewer).await.1.contains("/Secret"));
    let (status, theirs) =
        send(&api, "GET", "/overview", &api.issuer.header(json!({ "workspace": "b" }))).await;
    assert!(status == 200 && !theirs.contains("/Secret"), "{theirs}");
}
