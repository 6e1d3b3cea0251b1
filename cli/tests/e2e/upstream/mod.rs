//! Credentials that depend on who calls, or that must be fetched.

mod fetched;
mod identity;
mod linked;
mod server;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::harness::{Api, Client, Site};

async fn get(client: &Client, id: &str) -> Value {
    client.call("get_thing", json!({ "id": id })).await
}

/// The bearer token with which the API was last asked for `id`.
fn token_for(api: &Api, id: &str) -> String {
    let asked = api.received().into_iter().rfind(|it| it.uri().path().ends_with(&format!("/{id}"))).unwrap();
    asked.headers()["authorization"].to_str().unwrap().strip_prefix("Bearer ").unwrap().to_owned()
}

/// Makes 32 calls at once, with each client in turn, and returns the token that each carried.
async fn race(api: &Api, clients: &[Client]) -> Vec<String> {
    let call = async |n: usize| {
        let id = format!("race-{n}");
        let result = get(&clients[n % clients.len()], &id).await;
        assert_ne!(result["isError"], true, "{result}");
        token_for(api, &id)
    };
    join_all((0..32).map(call)).await
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused_at_the_start() {
    let site = Site::new();
    let client = "token_url = 'https://id.example/token', client_id = 'c'";
    for (auth, expected) in [
        (format!("kind = 'oauth', {client}"), "`authorize_url` is missing"),
        (format!("kind = 'client_credentials', subject = 'login', {client}"), "`subject` goes only with"),
        ("kind = 'client_credentials', token_url = 'http://id.example', client_id = 'c'".into(), "https"),
        ("kind = 'user_key', header = 'no good'".into(), "not a header name"),
        (format!("kind = 'token_exchange', on_behalf_of = true, {client}"), "[sign_in.oidc"),
        ("kind = 'passthrough', audience = 'a'".into(), "audience"),
        ("kind = 'login'".into(), "[sign_in.oidc"),
    ] {
        site.configure("http://127.0.0.1", &format!("auth = {{ {auth} }}"));
        let said = site.fails(1, &["serve"]).await;
        assert!(said.contains("sources.test.auth") && said.contains(expected), "{said}");
    }
}
