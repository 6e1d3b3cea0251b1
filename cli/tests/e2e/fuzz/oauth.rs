use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_fuzz::{Case, Tally, cases};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use url::form_urlencoded;

use super::form;
use crate::{
    harness::{Client, Site},
    oauth::deployment::*,
};

/// A JWT with a mutated header or claims, under the signature that it had.
fn forged(case: &mut Case, tokens: &Reply) -> String {
    let mut parts: Vec<_> = tokens.text("access_token").split('.').map(String::from).collect();
    let index = *case.pick(&[0, 1]);
    parts[index] = BASE64_URL_SAFE_NO_PAD.encode(case.body(&jwt_part(tokens, index)));
    parts.join(".")
}

/// The reply, which must be a success or an error as RFC 6749 writes them.
async fn ask(request: RequestBuilder) -> Reply {
    let reply = Reply::to(request).await;
    assert!([200, 201, 400, 401, 413].contains(&reply.status), "{reply:?}");
    assert_eq!(reply.headers["cache-control"], "no-store");
    if reply.status >= 400 {
        let is_allowed = |byte: u8| matches!(byte, b' '..=b'~') && !b"\"\\".contains(&byte);
        assert!(
            reply.text("error").starts_with(['i', 'u'])
                && reply.text("error_description").bytes().all(is_allowed)
        );
    }
    reply
}

fn registration() -> Value {
    let coordinate = BASE64_URL_SAFE_NO_PAD.encode([1; 32]);
    json!({
        "client_name": "App",
        "redirect_uris": [CALLBACK, "http://[::1]:8080/a?b=c", "app://host/path"],
        "grant_types": ["authorization_code"],
        "scope": "mcp:read",
        "token_endpoint_auth_method": "private_key_jwt",
        "jwks": { "keys": [{ "kty": "EC", "crv": "P-256", "kid": "1", "x": coordinate, "y": coordinate }] },
    })
}

on_each_database!(any_oauth_request_gets_a_proper_answer_and_a_token_only_for_the_whole_secret);
async fn any_oauth_request_gets_a_proper_answer_and_a_token_only_for_the_whole_secret(site: Site) {
    let deployment = Deployment::start(site, "").await;
    let oauth = &deployment.oauth;
    let post =
        |endpoint, body: Vec<u8>| ask(oauth.request(Method::POST, &format!("/oauth/{endpoint}")).body(body));
    let (client, mut tokens) = deployment.connect().await;
    let (machine, secret) = deployment.add_client(&[]).await;
    let (mut code, mut tally) = (deployment.code(&client, &[]).await, Tally::default());
    for mut case in cases(500) {
        let (refresh, access) =
            (tokens.text("refresh_token").to_owned(), tokens.text("access_token").to_owned());
        let terms = [("scope", "mcp:read"), ("resource", deployment.server.url.as_str())];
        let (person, proof) =
            (("client_id", client.as_str()), [("client_id", machine.as_str()), ("client_secret", &secret)]);
        let kind = case.below(8);
        let mut exchange = async |fields: Fields<'_>, secrets: &[&str]| {
            let body = form(&mut case, &[fields, &terms].concat());
            let is_sent = |secret: &&str| form_urlencoded::parse(&body).any(|(_, value)| value == *secret);
            let reply = post("token", body.clone()).await;
            assert!(reply.status != 200 || secrets.iter().all(is_sent), "{reply:?}");
            reply
        };
        let reply = match kind {
            0 => {
                let fields = [
                    ("code", code.as_str()),
                    ("code_verifier", VERIFIER),
                    ("redirect_uri", CALLBACK),
                    person,
                ];
                let reply = exchange(
                    &[&[("grant_type", "authorization_code")], &fields[..]].concat(),
                    &[&code, VERIFIER],
                )
                .await;
                code = deployment.code(&client, &[]).await;
                reply
            }
            1 => {
                let reply = exchange(
                    &[("grant_type", "refresh_token"), ("refresh_token", &refresh), person],
                    &[&refresh],
                )
                .await;
                tokens = if reply.status == 200 { reply.clone() } else { tokens };
                reply
            }
            2 => exchange(&[("grant_type", "client_credentials"), proof[0], proof[1]], &[&secret]).await,
            3 => post("introspect", form(&mut case, &[("token", &access), proof[0], proof[1]])).await,
            4 => post("revoke", form(&mut case, &[("token", &refresh[..refresh.len() - 9]), person])).await,
            5 => post("register", case.body(&registration())).await,
            6 => {
                let assertion = forged(&mut case, &tokens);
                let kind =
                    ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
                let reply =
                    ask(oauth
                        .form("introspect", &[kind, ("client_assertion", &assertion), ("token", &access)]))
                    .await;
                assert_ne!(reply.status, 200);
                reply
            }
            _ => {
                let bearer = Client::new(&deployment.server.url, &forged(&mut case, &tokens));
                let reply = Reply::to(bearer.request("tools/list", json!({}))).await;
                assert!([401, 431].contains(&reply.status) || bearer.token == access, "{reply:?}");
                reply
            }
        };
        tally.count(reply.status < 400);
    }
    tally.assert_mixed();
    assert_eq!(
        oauth.refresh(&client, &tokens, &[]).await.status,
        200,
        "no mangled request has ended the grant"
    );
    super::assert_untroubled(&deployment.server);
}
