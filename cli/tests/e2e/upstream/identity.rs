//! `identity` and `passthrough`.

use axum::http::StatusCode;
use jsonwebtoken::{Algorithm, DecodingKey, Validation, jwk::JwkSet};
use serde_json::{Value, json};

use super::{get, race, token_for};
use crate::harness::{Api, Browser, Client, Process, Site, Stack, eventually, text};

/// The claims of a token, checked as an API would.
pub async fn verified(stack: &Stack, token: &str, audience: &str) -> Value {
    let mut browser = Browser::new(&stack.server);
    let keys: JwkSet = serde_json::from_str(&browser.get("/.well-known/jwks.json").await.html).unwrap();
    let key = keys.find(&jsonwebtoken::decode_header(token).unwrap().kid.unwrap()).unwrap();
    let mut validation = Validation::new(Algorithm::ES256);
    validation.set_audience(&[audience]);
    validation.set_issuer(&[&browser.base]);
    jsonwebtoken::decode(token, &DecodingKey::from_jwk(key).unwrap(), &validation).unwrap().claims
}

#[tokio::test]
async fn people_who_call_at_once_each_arrive_as_themselves() {
    let stack = Stack::start(Site::new(), "auth = { kind = 'identity' }\n[oauth]\nenabled = false").await;
    let viewer = Client::new(&stack.server.url, &stack.site.person("viewer", "mcp:read").await);
    let tokens = race(&stack.api, &[stack.client.clone(), viewer.clone()]).await;
    assert!(tokens.iter().enumerate().all(|(n, token)| *token == tokens[n % 2]), "each is minted once");
    for (token, role, scope) in [(&tokens[0], "editor", "mcp:write"), (&tokens[1], "viewer", "mcp:read")] {
        let claims = verified(&stack, token, &stack.api.url).await;
        assert_eq!(claims["email"], format!("{role}@example.com"));
        assert_eq!((&claims["role"], &claims["workspace"]), (&json!(role), &json!("default")));
        assert!(claims["scope"].as_str().unwrap().contains(scope) && claims["sub"].is_string(), "{claims}");
        assert_eq!(claims["exp"].as_u64().unwrap() - claims["iat"].as_u64().unwrap(), 300);
        let at_mcp = Client::new(&stack.server.url, token).request("tools/list", json!({})).send().await;
        assert_eq!(at_mcp.unwrap().status(), 401);
    }

    stack.site.ok(&["user", "set", "viewer@example.com", "--role", "admin"]).await;
    eventually("the token has the new role", async || {
        get(&viewer, "role").await;
        (verified(&stack, &token_for(&stack.api, "role"), &stack.api.url).await["role"] == "admin")
            .then_some(())
    })
    .await;

    stack.api.reply("refused", (StatusCode::UNAUTHORIZED, format!("no good: {}", tokens[0])));
    let refusal = stack.get("refused").await;
    assert!(text(&refusal).contains("no good: [credential]"), "{refusal}");
    stack.get("again").await;
    assert_ne!(token_for(&stack.api, "again"), tokens[0]);
    assert!(!json!(stack.site.calls().await).to_string().contains(&tokens[0]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn split_roles_pass_on_an_identity_or_the_callers_own_token_as_each_source_says() {
    let site = Site::on_postgres().await;
    let api = Api::start().await;
    let own =
        format!("openapi = 'api.yaml'\nbase_url = '{}'\nprefix = 'own_'\nauth.kind = 'passthrough'", api.url);
    let more = format!("auth = {{ kind = 'identity', audience = 'things' }}\n[sources.own]\n{own}");
    let (stack, _backends) = Stack::start_split(site, &more).await;
    stack.get("1").await;
    assert_eq!(verified(&stack, &token_for(&stack.api, "1"), "things").await["email"], "editor@example.com");

    let tool =
        stack.client.tool_names().await.into_iter().find(|it| it.starts_with("own") && it.contains("get"));
    api.reply("1", (StatusCode::FORBIDDEN, stack.client.token.clone()));
    let refusal = stack.client.call(&tool.unwrap(), json!({ "id": "1" })).await;
    assert_eq!(token_for(&api, "1"), stack.client.token);
    assert!(text(&refusal).ends_with("[credential]"), "{refusal}");
}

#[tokio::test]
async fn a_server_is_asked_for_its_definitions_by_doorward_itself() {
    let guarded = Api::start().await;
    let more = format!("[sources.guarded]\ngrpc = '{}'\nauth.kind = 'identity'", guarded.url);
    let stack = Stack::start(Site::new(), &more).await;
    let token = eventually("reflection is tried with a token", async || {
        let header = guarded.received().iter().find_map(|it| it.headers().get("authorization").cloned())?;
        Some(header.to_str().ok()?.strip_prefix("Bearer ")?.to_owned())
    });
    let claims = verified(&stack, &token.await, &guarded.url).await;
    assert_eq!((&claims["sub"], &claims["role"]), (&json!("doorward"), &json!("viewer")));
}

#[tokio::test]
async fn the_demo_keeps_apart_the_workspaces_of_people_who_are_added_later() {
    let site = Site::new();
    let demo = Process::start(site.command(&["demo"]), None).await;
    let editor = Client::new(&demo.url, &site.person("editor", "mcp:write").await);
    let viewer = Client::new(&demo.url, &site.person("viewer", "mcp:read").await);
    site.ok(&["workspace", "add", "support"]).await;
    site.ok(&["user", "add", "support@example.com", "--workspace", "support"]).await;
    let support = Client::new(&demo.url, &site.token("support@example.com", "mcp:read").await);

    editor.call("create_folder", json!({ "path": "/Plans" })).await;
    for (client, sees_it) in [(viewer, true), (support, false)] {
        let overview = client.call("workspace_overview", json!({})).await;
        assert!(text(&overview).contains("/Inbox"), "{overview}");
        assert_eq!(text(&overview).contains("/Plans"), sees_it);
    }
}
