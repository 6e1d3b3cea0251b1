//! `oauth`, `user_key` and `login`.

use axum::http::StatusCode;
use sea_orm::{ConnectionTrait, Statement};
use serde_json::json;

use super::{get, race, server::Server, token_for};
use crate::{
    harness::{Api, Browser, Client, Person, Site, eventually, link_in, person},
    sign_in::provider,
};

impl Person {
    async fn link(&self) -> String {
        eventually("a call asks for a link", async || {
            let result = get(&self.client, "unlinked").await;
            (result["isError"] == true).then(|| link_in(&result))
        })
        .await
    }

    async fn remove_account(&mut self) {
        let list = self.browser.get("/linked-accounts").await;
        assert_eq!(self.browser.submit_to(&list, "/linked-accounts/remove", &[]).await.status, 303);
    }
}

fn table(provider: &provider::Provider) -> String {
    let issuer = &provider.lock().unwrap().url;
    format!(
        "[sign_in.oidc.corp]\nissuer = '{issuer}'\nclient_id = 'doorward'\nclient_secret = 's:cret'\nallow.anyone = true"
    )
}

async fn stored(site: &Site) -> Vec<String> {
    let db = site.database().await;
    let query = "SELECT sealed_terms, sealed_tokens FROM linked_accounts WHERE sealed_tokens IS NOT NULL";
    let rows = db.query_all_raw(Statement::from_string(db.get_database_backend(), query)).await.unwrap();
    let both = rows.iter().map(|row| [0, 1].map(|n| row.try_get_by_index::<Vec<u8>>(n).unwrap()).concat());
    both.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
}

on_each_database!(racing_calls_on_two_replicas_refresh_a_linked_account_once);
async fn racing_calls_on_two_replicas_refresh_a_linked_account_once(site: Site) {
    let (api, upstream) = (Api::start().await, Server::start().await);
    site.configure(&api.url, &upstream.auth("oauth"));
    let (first, second) = (site.serve().await, site.serve().await);
    let mut editor = person(&site, &first, "editor@example.com").await;
    let link = editor.link().await;
    assert!(api.received().is_empty());

    upstream.script().expires_in = 0;
    editor.browser.open(&link).await.assert(200, "is linked");
    assert_eq!(upstream.script().asked["scope"], "read write");
    upstream.script().expires_in = 600;
    let clients = [editor.client.clone(), Client::new(&second.url, &editor.client.token)];
    assert_eq!(race(&api, &clients).await, ["access-token-2"; 32]);
    assert_eq!(upstream.script().grants.len(), 2);
    let rows = stored(&site).await;
    assert!(rows.len() == 1 && !rows[0].contains("-token-") && !rows[0].contains("s:cret"));

    // A refusal leads to a refresh, and a refused refresh back to the link.
    api.reply("refused", StatusCode::UNAUTHORIZED);
    get(&editor.client, "refused").await;
    get(&editor.client, "again").await;
    assert_eq!(token_for(&api, "again"), "access-token-3");
    upstream.script().live.clear();
    get(&editor.client, "refused").await;
    assert_eq!(editor.link().await, link);
    assert!(stored(&site).await.is_empty());
}

#[tokio::test]
async fn only_the_person_who_called_can_finish_a_link_and_only_once() {
    let (site, api, upstream) = (Site::new(), Api::start().await, Server::start().await);
    site.configure(&api.url, &upstream.auth("oauth"));
    let server = site.serve().await;
    let mut editor = person(&site, &server, "editor@example.com").await;
    let mut other = person(&site, &server, "other@example.com").await;
    let link = editor.link().await;
    other.link().await;
    Browser::new(&server).get(&link).await.assert(200, "Sign in");
    other.browser.get(&link).await.assert(403, "someone else");

    let there = editor.browser.get(&link).await;
    let back = editor.browser.get(there.location().as_str()).await.location();
    assert_eq!(other.browser.get(back.as_str()).await.status, 403);
    assert_eq!(editor.browser.get(&back.as_str().replace("/test?", "/another?")).await.status, 403);
    assert!(upstream.script().grants.is_empty());
    editor.browser.open(back.as_str()).await.assert(200, "is linked");
    assert_eq!(editor.browser.get(back.as_str()).await.status, 403);

    get(&editor.client, "1").await;
    assert_eq!(token_for(&api, "1"), "access-token-1");
    assert_ne!(other.link().await, link);
    editor.remove_account().await;
    assert_ne!(editor.link().await, link);
    assert!(stored(&site).await.is_empty());
}

#[tokio::test]
async fn each_person_calls_with_the_key_that_they_entered_and_only_at_that_origin() {
    const AUTH: &str = "auth = { kind = 'user_key', header = 'Authorization' }";
    let (site, api) = (Site::new(), Api::start().await);
    site.configure(&api.url, AUTH);
    let server = site.serve().await;
    let mut people = Vec::new();
    for name in ["first", "second"] {
        let mut person = person(&site, &server, &format!("{name}@example.com")).await;
        let link = person.link().await;
        let form = person.browser.get(&link).await;
        person.browser.submit(&form, &[("key", "two\nlines")]).await.assert(400, "one word");
        assert_eq!(person.browser.submit(&form, &[("key", "k"), ("csrf_token", "")]).await.status, 403);
        let saved = person.browser.submit(&form, &[("key", &format!(" key-of-{name}\r\n"))]).await;
        let saved = person.browser.follow(saved).await;
        assert!(saved.html.contains("is linked") && !saved.html.contains("key-of-"), "{saved:?}");
        people.push(person);
    }
    let keys = race(&api, &[people[0].client.clone(), people[1].client.clone()]).await;
    assert_eq!(keys, ["key-of-first", "key-of-second"].repeat(16));
    assert!(stored(&site).await.iter().all(|row| !row.contains("key-of-")));

    api.reply("refused", (StatusCode::UNAUTHORIZED, "key-of-first is wrong"));
    let refusal = get(&people[0].client, "refused").await;
    assert!(!server.output().contains("key-of-"));
    assert!(link_in(&refusal).contains("/linked-accounts/") && !refusal.to_string().contains("key-of-"));

    let elsewhere = Api::start().await;
    site.configure(&elsewhere.url, AUTH);
    let call = ["tools", "call", "get_thing", "--user", "first@example.com", "--args", r#"{"id":"1"}"#];
    assert!(site.fails(1, &call).await.contains("/linked-accounts/"));
    assert!(elsewhere.received().is_empty());

    site.ok(&["workspace", "add", "support"]).await;
    site.ok(&["user", "set", "second@example.com", "--workspace", "support"]).await;
    site.ok(&["user", "remove", "second@example.com", "--workspace", "default"]).await;
    assert_eq!(stored(&site).await.len(), 1);
}

#[tokio::test]
async fn the_token_from_signing_in_reaches_an_api_that_trusts_the_provider() {
    let (site, api) = (Site::new(), Api::start().await);
    let provider = provider::start(json!({ "email": "editor@example.com" })).await;
    let auth = "auth = { kind = 'login', audience = 'things', scopes = ['things:read'] }\n";
    site.configure(&api.url, &(auth.to_owned() + &table(&provider)));
    let (first, second) = (site.serve().await, site.serve().await);
    assert_eq!(Browser::new(&first).open("/sign-in/oidc/corp").await.status, 200);
    let asked = provider.lock().unwrap().asked.clone();
    assert_eq!((&*asked["audience"], &*asked["scope"]), ("things", "openid email profile things:read"));

    let token = site.token("editor@example.com", "mcp:read").await;
    let clients = [Client::new(&first.url, &token), Client::new(&second.url, &token)];
    api.reply("refused", StatusCode::UNAUTHORIZED);
    assert!(link_in(&get(&clients[0], "refused").await).ends_with("/sign-in/oidc/corp"));
    assert_eq!(token_for(&api, "refused"), "access-1");
    get(&clients[0], "again").await;
    assert_eq!(race(&api, &clients).await, ["access-2"; 32]);

    let outsider = Client::new(&first.url, &site.person("viewer", "mcp:read").await);
    assert!(get(&outsider, "1").await.to_string().contains("only for people who sign in"));
}

#[tokio::test]
async fn the_token_from_signing_in_can_be_exchanged_for_the_apis() {
    let (site, api, upstream) = (Site::new(), Api::start().await, Server::start().await);
    let provider = provider::start(json!({ "email": "editor@example.com" })).await;
    site.configure(&api.url, &(upstream.auth("token_exchange") + "subject = 'login'\n" + &table(&provider)));
    let server = site.serve().await;
    Browser::new(&server).open("/sign-in/oidc/corp").await;
    site.ok(&["tools", "call", "get_thing", "--user", "editor@example.com", "--args", r#"{"id":"1"}"#]).await;
    assert_eq!(token_for(&api, "1"), "access-token-1");
    let grant = upstream.script().grants[0].clone();
    assert!(grant["subject_token"] == "access-1" && grant["subject_token_type"].ends_with(":access_token"));
}
