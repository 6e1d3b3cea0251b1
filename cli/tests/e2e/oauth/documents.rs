//! Clients whose id is a URL. Their documents are served from loopback.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use aws_lc_rs::{encoding::AsDer, rsa};
use axum::http::{StatusCode, Uri};
use base64::{Engine, prelude::BASE64_STANDARD};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};
use tonic::transport::{Identity, Server, ServerTlsConfig, server::TcpIncoming};

use super::deployment::*;
use crate::harness::{Browser, Site};

const TRUSTING: &str =
    "[outbound]\nca_file = 'ca.pem'\n[oauth.metadata_documents]\nprivate_hosts = ['localhost']";

const SIGNED: (&str, &str) =
    ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");

#[derive(Clone, Default)]
struct Host {
    url: String,
    files: Arc<Mutex<HashMap<String, (u16, String)>>>,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Host {
    async fn start(site: &Site) -> Self {
        let pair =
            rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()]).unwrap();
        site.write("ca.pem", pair.cert.pem());
        let tls = ServerTlsConfig::new()
            .identity(Identity::from_pem(pair.cert.pem(), pair.signing_key.serialize_pem()));
        let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let host = Self {
            url: format!("https://localhost:{}", incoming.local_addr().unwrap().port()),
            ..Self::default()
        };
        let Self { files, requests, .. } = host.clone();
        let answer = async move |uri: Uri| {
            requests.lock().unwrap().push(uri.path().to_owned());
            let (status, body) =
                files.lock().unwrap().get(uri.path()).cloned().unwrap_or((404, String::new()));
            (StatusCode::from_u16(status).unwrap(), [("location", "/moved")], body)
        };
        let routes = axum::Router::new().fallback(answer).into();
        tokio::spawn(
            Server::builder().tls_config(tls).unwrap().add_routes(routes).serve_with_incoming(incoming),
        );
        host
    }

    fn serve(&self, path: &str, status: u16, body: impl ToString) {
        self.files.lock().unwrap().insert(path.to_owned(), (status, body.to_string()));
    }

    /// Returns the client id. `more` replaces the usual members.
    fn publish(&self, path: &str, more: Value) -> String {
        let id = format!("{}{path}", self.url);
        let mut document = document(&id);
        document.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.serve(path, 200, document);
        id
    }

    fn requests(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

fn document(id: &str) -> Value {
    json!({"client_id": id, "client_name": "Published", "redirect_uris": [CALLBACK]})
}

async fn start(config: &str) -> (Deployment, Host) {
    let site = Site::new();
    let host = Host::start(&site).await;
    (Deployment::start(site, config).await, host)
}

on_each_database!(a_document_is_fetched_once_and_only_for_someone_who_is_signed_in);
async fn a_document_is_fetched_once_and_only_for_someone_who_is_signed_in(site: Site) {
    let host = Host::start(&site).await;
    let deployment = Deployment::start(site, TRUSTING).await;
    let client = host.publish("/oauth/claude-code-client-metadata", json!({
        "redirect_uris": ["http://localhost/callback", "http://127.0.0.1/callback"],
        "grant_types": ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:jwt-bearer"],
        "token_endpoint_auth_method": "none",
    }));
    let redirect = [("redirect_uri", "http://localhost:40123/callback")];
    Browser::new(&deployment.server).open(&authorize_path(&client, &redirect)).await.assert(200, "password");
    deployment.oauth.redeem(&client, "code", &[]).await.assert_error(401, "invalid_client");
    assert_eq!(host.requests(), 0);

    let tokens = deployment.grant(&client, &redirect).await;
    assert!(deployment.oauth.works(&deployment.oauth.refresh(&client, &tokens, &[]).await).await);
    assert_eq!(host.requests(), 1);
    assert_eq!(deployment.site.list(&["connection", "list"]).await[0]["verified_host"], "localhost");
}

#[tokio::test]
async fn the_last_good_copy_outlasts_a_failing_host_but_not_a_withdrawal() {
    let (deployment, host) = start(TRUSTING).await;
    let oauth = &deployment.oauth;
    let client = host.publish("/client", json!({}));
    let mut tokens = deployment.grant(&client, &[]).await;
    let expire = || deployment.execute("UPDATE oauth_clients SET document_due_at = 0");
    for (requests, (status, body)) in
        (2..).zip([(403, "prove you are human"), (200, "<html>"), (302, ""), (500, "")])
    {
        host.serve("/client", status, body);
        expire().await;
        tokens = oauth.refresh(&client, &tokens, &[]).await;
        deployment.code(&client, &[]).await;
        assert_eq!(host.requests(), requests);
    }
    host.serve("/client", 410, "");
    expire().await;
    assert_eq!(deployment.authorize(&client, &[]).await.status, 400);
    oauth.refresh(&client, &tokens, &[]).await.assert_error(401, "invalid_client");

    host.publish("/client", json!({}));
    expire().await;
    assert_eq!(oauth.refresh(&client, &tokens, &[]).await.status, 200);
}

#[tokio::test]
async fn a_configured_copy_stands_in_unless_the_document_is_gone() {
    let site = Site::new();
    let host = Host::start(&site).await;
    let [blocked, gone] = ["blocked", "gone"].map(|name| {
        let id = format!("{}/{name}", host.url);
        site.write(name, document(&id).to_string());
        id
    });
    host.serve("/blocked", 403, "");
    let config = format!("{TRUSTING}\ncopies = {{ '{blocked}' = 'blocked', '{gone}' = 'gone' }}");
    let deployment = Deployment::start(site, &config).await;
    assert!(deployment.oauth.works(&deployment.grant(&blocked, &[]).await).await);
    assert_eq!(deployment.authorize(&gone, &[]).await.status, 400);
}

#[tokio::test]
async fn a_document_that_is_anothers_moved_huge_or_secret_based_is_refused() {
    let (deployment, host) = start(TRUSTING).await;
    let moving = format!("{}/moving", host.url);
    host.serve("/moving", 302, "");
    host.serve("/moved", 200, document(&moving));
    for client in [
        moving,
        host.publish("/another", json!({"client_id": "https://app.example.com/client"})),
        host.publish("/huge", json!({"padding": "x".repeat(70_000)})),
        host.publish("/secret", json!({"token_endpoint_auth_method": "client_secret_post"})),
        host.publish("/nameless", json!({"client_name": null})),
        host.publish("/", json!({})),
    ] {
        assert_eq!(deployment.authorize(&client, &[]).await.status, 400, "{client}");
    }
    assert!(!host.requests.lock().unwrap().contains(&"/moved".to_owned()));
}

#[tokio::test]
async fn nothing_is_fetched_from_a_private_unlisted_or_proxied_host() {
    let allowing = format!("{TRUSTING}\nallowed_hosts = ['app.example.com']");
    let disabled = format!("{TRUSTING}\nenabled = false");
    for (config, is_proxied) in
        [("[outbound]\nca_file = 'ca.pem'", false), (&allowing, false), (&disabled, false), (TRUSTING, true)]
    {
        let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        proxy.set_nonblocking(true).unwrap();
        let proxy_url = format!("http://{}", proxy.local_addr().unwrap());
        let site = if is_proxied { Site::new().env("HTTPS_PROXY", &proxy_url) } else { Site::new() };
        let host = Host::start(&site).await;
        let deployment = Deployment::start(site, config).await;
        for name in ["localhost", "127.0.0.1", "[::ffff:7f00:1]"] {
            let client = format!("{}/client", host.url.replace("localhost", name));
            host.serve("/client", 200, document(&client));
            assert_eq!(deployment.authorize(&client, &[]).await.status, 400, "{client}");
        }
        assert!(host.requests() == 0 && proxy.accept().is_err(), "{config}");
    }
}

fn rsa_key() -> EncodingKey {
    let pkcs8 = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap().as_der().unwrap();
    let pem = format!(
        "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----",
        BASE64_STANDARD.encode(pkcs8.as_ref())
    );
    EncodingKey::from_rsa_pem(pem.as_bytes()).unwrap()
}

#[tokio::test]
async fn a_client_that_signs_assertions_needs_a_good_fresh_one_each_time() {
    let (deployment, host) = start(TRUSTING).await;
    let oauth = &deployment.oauth;
    let (key, next) = (rsa_key(), rsa_key());
    let publish = |key| {
        let jwk = Jwk::from_encoding_key(key, Algorithm::RS256).unwrap();
        host.serve("/jwks", 200, json!({"keys": [{"kty": "unheard of"}, jwk]}));
    };
    publish(&key);
    let mut signing =
        json!({"token_endpoint_auth_method": "private_key_jwt", "jwks_uri": format!("{}/jwks", host.url)});
    let client = host.publish("/oauth/client.json", signing.clone());
    let now = jsonwebtoken::get_current_timestamp();
    let sign = |key, name: &str, value: Value| {
        let (aud, jti) = (format!("{}/oauth/token", oauth.base), uuid::Uuid::new_v4());
        let mut claims = json!({"iss": client, "sub": client, "aud": aud, "exp": now + 300, "jti": jti});
        claims[name] = value;
        jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, key).unwrap()
    };

    let code = deployment.code(&client, &[]).await;
    for bad in [
        String::new(),
        sign(&next, "iat", json!(now)),
        sign(&key, "aud", json!("https://elsewhere.example.com/oauth/token")),
        sign(&key, "iss", json!("another")),
        sign(&key, "exp", json!(now - 120)),
        sign(&key, "exp", json!(now + 86_400)),
    ] {
        oauth
            .redeem(&client, &code, &[SIGNED, ("client_assertion", &bad)])
            .await
            .assert_error(401, "invalid_client");
    }
    let good = [SIGNED, ("client_assertion", &sign(&key, "aud", json!([oauth.base])))];
    let tokens = oauth.redeem("", &code, &good).await;
    oauth.refresh(&client, &tokens, &good).await.assert_error(401, "invalid_client");

    publish(&next);
    deployment.execute("UPDATE oauth_clients SET jwks_fetched_at = jwks_fetched_at - 10000000").await;
    let rotated = [SIGNED, ("client_assertion", &sign(&next, "iat", json!(now)))];
    assert_eq!(oauth.refresh(&client, &tokens, &rotated).await.status, 200);

    // ChatGPT prefers assertions, lists both methods, and has been seen to use either.
    signing["token_endpoint_auth_methods_supported"] = json!(["none", "private_key_jwt"]);
    assert!(oauth.works(&deployment.grant(&host.publish("/oauth/1/client.json", signing), &[]).await).await);
}

#[tokio::test]
async fn a_client_that_nobody_has_approved_cannot_fill_the_database_with_assertions() {
    let deployment = Deployment::start(Site::new(), "").await;
    let oauth = &deployment.oauth;
    let key = rsa_key();
    let jwks = json!({"keys": [Jwk::from_encoding_key(&key, Algorithm::RS256).unwrap()]});
    let metadata =
        json!({"redirect_uris": [CALLBACK], "token_endpoint_auth_method": "private_key_jwt", "jwks": jwks});
    let client = oauth.register(metadata).await.text("client_id").to_owned();
    let introspect = async || {
        let (exp, jti) = (jsonwebtoken::get_current_timestamp() + 300, uuid::Uuid::new_v4());
        let claims = json!({"iss": client, "sub": client, "aud": oauth.base, "exp": exp, "jti": jti});
        let assertion = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key).unwrap();
        oauth.post("introspect", &[SIGNED, ("client_assertion", &assertion), ("token", "junk")]).await
    };
    for _ in 0..50 {
        assert_eq!(introspect().await.status, 200);
    }
    introspect().await.assert_error(401, "invalid_client");
    assert_eq!(deployment.count("oauth_assertions").await, 50);
    deployment.code(&client, &[]).await;
    assert_eq!(introspect().await.status, 200);
}

#[tokio::test]
async fn the_consent_page_vouches_for_the_documents_host_and_not_for_a_name() {
    let (mut deployment, host) = start(TRUSTING).await;
    let published = host.publish("/client", json!({"client_name": "claude.ai"}));
    let page = deployment.browser.get(&authorize_path(&published, &[])).await;
    page.assert(200, "app.example.com");
    let badge = page.html.split("Verified host: ").nth(1).unwrap().split('<').next().unwrap();
    assert_eq!(badge.trim_matches(['\u{2068}', '\u{2069}']), "localhost");

    let copycat = deployment.oauth.register(document(&published)).await;
    let page = deployment.browser.get(&authorize_path(copycat.text("client_id"), &[])).await;
    page.assert(200, "No verified host");
    assert!(!page.html.contains("Verified host"));
}
