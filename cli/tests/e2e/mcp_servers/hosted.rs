//! A server with its own OAuth. tests/clients runs the conformance suite's scenarios.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Form, Json, Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde_json::{Value, json};

use super::{respond, say};
use crate::harness::{Api, Browser, Person, Site, link_in, person, text};

type Fields = HashMap<String, String>;
type Shared = Arc<Mutex<Hosted>>;

#[derive(Default)]
struct Hosted {
    url: String,
    /// The one that it names, if that is not itself.
    issuer: Option<String>,
    registrations: u32,
    /// Who is at its sign-in page.
    visitor: &'static str,
    asked: Fields,
}

/// A token is a name and its scopes. Each person has a tool of their own.
async fn mcp(headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let refuse =
        |status, challenge: &'static str| (status, [("www-authenticate", challenge)]).into_response();
    let Some(token) =
        headers.get("authorization").and_then(|it| it.to_str().unwrap().strip_prefix("Bearer "))
    else {
        return refuse(StatusCode::UNAUTHORIZED, r#"Basic realm="a, scope=no", Bearer scope="read""#);
    };
    let (name, scopes) = token.split_once('.').unwrap();
    let result = match request["method"].as_str().unwrap() {
        "server/discover" => json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } }),
        "tools/list" => json!({ "tools": [{ "name": format!("of_{name}") }, { "name": "delete" }] }),
        _ if request["params"]["name"] == "delete" && !scopes.contains("delete") => {
            return refuse(StatusCode::FORBIDDEN, r#"Bearer error="insufficient_scope", scope="delete""#);
        }
        _ => say(name),
    };
    respond(&request, result)
}

async fn start(site: &Site, more: &str) -> Shared {
    let resource = async |State(it): State<Shared>| {
        let it = it.lock().unwrap();
        Json(
            json!({ "resource": format!("{}/mcp", it.url), "authorization_servers": [it.issuer.as_ref().unwrap_or(&it.url)] }),
        )
    };
    let issuer = async |State(it): State<Shared>| {
        let url = it.lock().unwrap().url.clone();
        Json(json!({
            "issuer": url, "authorization_endpoint": format!("{url}/authorize"), "token_endpoint": format!("{url}/token"),
            "registration_endpoint": format!("{url}/register"), "code_challenge_methods_supported": ["S256"],
            "client_id_metadata_document_supported": true,
        }))
    };
    let register = async |State(it): State<Shared>| {
        it.lock().unwrap().registrations += 1;
        Json(json!({ "client_id": "registered" }))
    };
    let authorize = async |State(it): State<Shared>, Query(asked): Query<Fields>| {
        let mut it = it.lock().unwrap();
        let code = format!("{}.{}", it.visitor, asked["scope"].replace(' ', "."));
        let back = format!("{}?state={}&code={code}", asked["redirect_uri"], asked["state"]);
        it.asked = asked;
        Redirect::to(&back)
    };
    let token = async |Form(form): Form<Fields>| {
        assert!(form["resource"].ends_with("/mcp"));
        Json(json!({ "access_token": form["code"], "token_type": "Bearer" }))
    };
    let hosted = Shared::default();
    let routes = Router::new()
        .route("/mcp", post(mcp))
        .route("/.well-known/oauth-protected-resource/mcp", get(resource))
        .route("/.well-known/oauth-authorization-server", get(issuer))
        .route("/register", post(register))
        .route("/authorize", get(authorize))
        .route("/token", post(token));
    let url = Api::beside(routes.with_state(hosted.clone())).await.url;
    site.write(
        "doorward.toml",
        format!("[sources.hub]\nmcp = '{url}/mcp'\nauth = {{ kind = 'oauth' }}\n{more}"),
    );
    hosted.lock().unwrap().url = url;
    hosted
}

async fn link(person: &mut Person, tool: &str, hosted: &Shared, name: &'static str) {
    hosted.lock().unwrap().visitor = name;
    let link = link_in(&person.client.call(tool, json!({})).await);
    person.browser.open(&link).await.assert(200, "is linked");
}

on_each_database!(each_person_links_once_and_is_served_their_own_list);
async fn each_person_links_once_and_is_served_their_own_list(site: Site) {
    let hosted = start(&site, "exclude = ['of_eve']").await;
    let server = site.serve().await;
    let (mut ada, mut bob) =
        (person(&site, &server, "ada@example.com").await, person(&site, &server, "bob@example.com").await);
    bob.browser.get("/linked-accounts").await.assert(200, "hub");
    assert_eq!(ada.client.tool_names().await, ["link_hub"]);
    link(&mut ada, "link_hub", &hosted, "ada").await;
    assert_eq!(ada.client.tool_names().await, ["of_ada", "delete"]);
    assert!(text(&ada.client.call("link_hub", json!({})).await).contains("is linked"));
    assert_eq!(bob.client.tool_names().await, ["link_hub"]);
    link(&mut bob, "link_hub", &hosted, "bob").await;
    assert_eq!(bob.client.tool_names().await, ["of_bob", "delete"]);
    assert_eq!(text(&bob.client.call("of_bob", json!({})).await), "bob");
    assert_eq!(hosted.lock().unwrap().registrations, 1);

    link(&mut ada, "delete", &hosted, "ada").await;
    assert_eq!(hosted.lock().unwrap().asked["scope"], "read delete");
    let deletes = async || (ada.client.call("delete", json!({})).await["isError"] == false).then_some(());
    crate::harness::eventually("the new token is used", deletes).await;
}

#[tokio::test]
async fn a_script_tool_resumes_after_it_has_used_a_persons_own_tool() {
    let site = Site::new();
    site.write("tidy.js", "await tools.of_ada({}); return tools.delete({})");
    let table = "[scripts.tidy]\nfile = 'tidy.js'\ndescription = 'Tidies.'\nuses = ['of_ada', 'delete']";
    let hosted = start(&site, table).await;
    let server = site.serve().await;
    let mut ada = person(&site, &server, "ada@example.com").await;
    link(&mut ada, "link_hub", &hosted, "ada").await;
    for _ in 0..2 {
        let stopped = ada.client.call("tidy", json!({})).await;
        assert!(text(&stopped).contains("has stopped to wait"), "{stopped}");
    }
}

#[tokio::test]
async fn the_lock_gets_its_list_from_one_persons_account() {
    let site = Site::new();
    let hosted = start(&site, "").await;
    let server = site.serve().await;
    let (mut ada, mut bob) =
        (person(&site, &server, "ada@example.com").await, person(&site, &server, "bob@example.com").await);
    let unlinked = site.run(&["generate"]).await;
    assert!(
        String::from_utf8([unlinked.stdout, unlinked.stderr].concat()).unwrap().contains("generate --user")
    );
    link(&mut ada, "link_hub", &hosted, "ada").await;
    link(&mut bob, "link_hub", &hosted, "bob").await;
    site.ok(&["generate", "--user", "ada@example.com"]).await;
    site.ok(&["check"]).await;
    site.ok(&["generate"]).await;
    let locked = site.serve().await;
    (ada.client.url, bob.client.url) = (locked.url.clone(), locked.url.clone());
    assert_eq!(ada.client.tool_names().await, ["of_ada", "delete"]);
    assert_eq!(bob.client.tool_names().await, ["delete"]);
}

#[tokio::test]
async fn an_issuer_on_another_private_host_is_not_asked() {
    let site = Site::new();
    let hosted = start(&site, "").await;
    let elsewhere = tokio::net::TcpListener::bind("127.0.0.2:0").await.unwrap();
    let server = site.serve().await;
    let mut ada = person(&site, &server, "ada@example.com").await;
    let link = link_in(&ada.client.call("link_hub", json!({})).await);
    for (scheme, why) in [("http", "is not https"), ("https", "is not a public address")] {
        hosted.lock().unwrap().issuer = Some(format!("{scheme}://{}", elsewhere.local_addr().unwrap()));
        assert_eq!(ada.browser.open(&link).await.status, 502);
        assert!(server.output().contains(why), "{}", server.output());
    }
    assert!(futures_util::FutureExt::now_or_never(elsewhere.accept()).is_none());
}

#[tokio::test]
async fn each_source_has_a_metadata_document_that_names_its_own_callback() {
    let site = Site::new();
    start(&site, "").await;
    let server = site.serve().await;
    let mut browser = Browser::new(&server);
    let page = browser.get("/linked-accounts/client/hub").await;
    let document: Value = serde_json::from_str(&page.html).unwrap();
    assert_eq!(document["client_id"], page.url.as_str());
    assert_eq!(document["redirect_uris"], json!([format!("{}/linked-accounts/callback/hub", browser.base)]));
}

#[test]
fn a_challenge_is_read_however_it_is_written() {
    use doorward_protocol::oauth_client::challenge_parameter;
    for (header, scope) in [
        ("Bearer scope=read", Some("read")),
        (r#"bearer realm="a, scope=\"no\"",Scope = "a b""#, Some("a b")),
        (r#"Negotiate abc==, DPoP scope="no", Bearer error="x", scope="é""#, Some("é")),
        (r#"Bearer realm="a", Basic scope="no""#, None),
    ] {
        assert_eq!(challenge_parameter(header, "scope").as_deref(), scope, "{header}");
    }
    // Every header of five such pieces ends, and gives only what it holds.
    let pieces = ["Bearer ", "scope", "=", "\"", "\\", ",", "é"];
    for number in 0..pieces.len().pow(5) {
        let header = String::from_iter((0..5).map(|at| pieces[number / pieces.len().pow(at) % pieces.len()]));
        assert!(challenge_parameter(&header, "scope").is_none() || header.contains("Bearer "), "{header}");
    }
}
