//! `client_credentials` and `token_exchange`.

use axum::http::StatusCode;

use super::{identity::verified, race, server::Server, token_for};
use crate::harness::{Client, Site, Stack, text};

#[tokio::test]
async fn replicas_share_one_token_of_doorwards_own_until_the_api_refuses_it() {
    let server = Server::start().await;
    let stack = Stack::start(Site::new(), &server.auth("client_credentials")).await;
    server.script().is_down = true;
    assert!(text(&stack.put("1").await).starts_with("Nothing was sent"));
    assert!(stack.api.received().is_empty());
    server.script().is_down = false;

    let second = stack.site.serve().await;
    let clients = [stack.client.clone(), Client::new(&second.url, &stack.client.token)];
    assert_eq!(race(&stack.api, &clients).await, ["access-token-1"; 32]);
    let grants = server.script().grants.clone();
    assert_eq!(
        (grants.len(), &*grants[0]["grant_type"], &*grants[0]["scope"]),
        (1, "client_credentials", "read write")
    );

    stack.api.reply("refused", StatusCode::UNAUTHORIZED);
    stack.get("refused").await;
    stack.get("again").await;
    assert_eq!(token_for(&stack.api, "again"), "access-token-2");
}

#[tokio::test]
async fn each_persons_identity_is_exchanged_for_a_token_of_their_own() {
    let server = Server::start().await;
    let stack =
        Stack::start(Site::new(), &(server.auth("token_exchange") + "subject_audience = 'sts'")).await;
    let viewer = Client::new(&stack.server.url, &stack.site.person("viewer", "mcp:read").await);
    let tokens = race(&stack.api, &[stack.client.clone(), viewer]).await;
    let grants = server.script().grants.clone();
    assert_eq!(grants.len(), 2);
    for (n, grant) in grants.iter().enumerate() {
        assert_eq!(grant["grant_type"], "urn:ietf:params:oauth:grant-type:token-exchange");
        assert_eq!(grant["audience"], stack.api.url);
        let is_viewer = verified(&stack, &grant["subject_token"], "sts").await["role"] == "viewer";
        let mut theirs = tokens.iter().skip(is_viewer.into()).step_by(2);
        assert!(theirs.all(|token| *token == format!("access-token-{}", n + 1)), "{tokens:?}");
    }
}
