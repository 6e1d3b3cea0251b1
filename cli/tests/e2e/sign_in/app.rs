//! The team's own app says who is at the browser.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    extract::{RawQuery, State},
    http::{HeaderMap, StatusCode},
    routing::get,
};
use serde_json::{Value, json};

use super::{EDITOR, event, people, refusal, serve, status};
use crate::harness::{Browser, Client, Site, eventually};

/// What the app says about the holder of the cookie `app=1`: a person, or a status.
type Said = Arc<Mutex<Value>>;

fn answer(said: &Said) -> Result<Json<Value>, StatusCode> {
    let said = said.lock().unwrap().clone();
    said.as_u64().map_or(Ok(Json(said)), |status| Err(StatusCode::from_u16(status as u16).unwrap()))
}

/// The app, and the `[sign_in.app]` table for it, which `recheck_url` may follow.
async fn start(person: Value) -> (Said, String, String) {
    let identity = async |State(said): State<Said>, headers: HeaderMap| {
        if headers["cookie"] == "app=1" { answer(&said) } else { Err(StatusCode::UNAUTHORIZED) }
    };
    let recheck = async |State(said): State<Said>, RawQuery(query): RawQuery, headers: HeaderMap| {
        let is_ours = headers["authorization"] == "Bearer shared" && query.unwrap() == "subject=7";
        if is_ours { answer(&said) } else { Err(StatusCode::FORBIDDEN) }
    };
    let said = Arc::new(Mutex::new(person));
    let router = Router::new().route("/me", get(identity)).route("/people", get(recheck));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router.with_state(said.clone())).into_future());
    let table = format!("[sign_in.app]\nidentity_url = '{url}/me'\nlogin_url = '{url}/login?from=mcp'\n");
    (said, table, format!("recheck_url = '{url}/people'\nrecheck_token = 'shared'\n"))
}

fn editor() -> Value {
    json!({ "subject": 7, "email": EDITOR, "workspaces": [{ "id": "acme", "name": "Acme Inc.", "role": "editor" }] })
}

fn signed_in_to_the_app(mut browser: Browser) -> Browser {
    browser.cookies.insert("app".to_owned(), "1".to_owned());
    browser
}

on_each_database!(the_session_follows_the_apps);
async fn the_session_follows_the_apps(site: Site) {
    let (said, table, _) = start(editor()).await;
    let server = serve(&site, &table).await;
    let mut browser = Browser::new(&server);
    let to_login = browser.get(&format!("/?subject=7&email={EDITOR}")).await;
    assert_eq!(to_login.parameter("from").unwrap(), "mcp");
    let callback = to_login.parameter("callback").unwrap();
    browser.get(&callback).await.assert(403, "You were not signed in");

    let mut browser = signed_in_to_the_app(browser);
    browser.open(&callback).await.assert(200, "Acme Inc.");
    *said.lock().unwrap() = json!({ "subject": "8", "email": "viewer@example.com", "roles": ["guest"] });
    browser.get("/").await.assert(200, "viewer@example.com");
    assert_eq!(people(&site).await, ["editor@example.com acme:editor", "viewer@example.com default:viewer"]);

    for broken in [json!(500), json!({ "email": EDITOR }), json!({ "subject": "", "email": EDITOR })] {
        *said.lock().unwrap() = broken;
        browser.get("/").await.assert(503, "Signing in is not working");
    }
    *said.lock().unwrap() = json!(401);
    assert_eq!(browser.get("/").await.location().path(), "/login");
}

#[tokio::test]
async fn a_workspace_is_joined_by_its_id_and_never_by_its_name() {
    let site = Site::new();
    let person =
        json!({ "subject": "7", "email": EDITOR, "workspaces": ["Acme", { "id": 2, "name": "acme" }] });
    let (_, table, _) = start(person).await;
    let server = serve(&site, &table).await;
    site.ok(&["workspace", "add", "acme"]).await;
    assert!(signed_in_to_the_app(Browser::new(&server)).is_signed_in().await);
    assert_eq!(people(&site).await, ["editor@example.com 2:editor Acme:editor"]);
}

on_each_database!(what_the_app_changes_reaches_tokens_without_a_visit);
async fn what_the_app_changes_reaches_tokens_without_a_visit(site: Site) {
    let (said, table, recheck) = start(editor()).await;
    let server = serve(&site, &format!("[sign_in]\nrecheck_interval = '100ms'\n{table}{recheck}")).await;
    let mut browser = signed_in_to_the_app(Browser::new(&server));
    assert!(browser.is_signed_in().await);
    let client = Client::new(&server.url, &site.token(EDITOR, "mcp:write").await);
    assert_eq!(client.tool_names().await.len(), 2);

    said.lock().unwrap()["workspaces"][0]["role"] = json!("viewer");
    eventually("the role is lower", async || (client.tool_names().await.len() == 1).then_some(())).await;
    *said.lock().unwrap() = json!(404);
    eventually("the token is refused", async || (status(&client).await == 401).then_some(())).await;
    assert_eq!(event(&site, "user.lapsed").await["email"], EDITOR);

    *said.lock().unwrap() = editor();
    assert!(browser.is_signed_in().await);
    eventually("the token works again", async || (status(&client).await == 200).then_some(())).await;
}

#[tokio::test]
async fn access_ends_after_max_age_if_nobody_can_be_asked() {
    let site = Site::new();
    let (_, table, _) = start(editor()).await;
    let lasting = serve(&site, &table).await;
    assert!(signed_in_to_the_app(Browser::new(&lasting)).is_signed_in().await);
    let client = Client::new(&lasting.url, &site.token(EDITOR, "mcp:read").await);
    assert_eq!(status(&client).await, 200);

    let brief =
        serve(&site, &format!("[sign_in]\nrecheck_interval = '100ms'\nmax_age = '1s'\n{table}")).await;
    signed_in_to_the_app(Browser::new(&brief)).get("/").await;
    eventually("the token is refused", async || (status(&client).await == 401).then_some(())).await;
}

#[tokio::test]
async fn the_app_is_the_only_way_in() {
    let site = Site::new();
    let (_, table, _) = start(editor()).await;
    assert!(
        refusal(&site, &format!("[sign_in]\npasswords = true\n{table}")).await.contains("cannot go with")
    );
    let _server = serve(&site, &table).await;
    assert!(site.fails(1, &["user", "invite", EDITOR]).await.contains("sign_in.passwords is off"));
}
