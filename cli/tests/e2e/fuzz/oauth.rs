use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_fuzz::{Case, MARKUP, Tally, cases};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use url::form_urlencoded;

use crate::{
    harness::{Client, Site, attribute},
    oauth::deployment::*,
};

/// The fields as a form, with one of them changed, dropped or repeated, or with damaged bytes.
fn form(case: &mut Case, fields: Fields<'_>) -> Vec<u8> {
    let (chosen, value) = *case.pick(fields);
    let changed = if case.one_in(5) { case.pick(fields).1.to_owned() } else { case.text(value) };
    let is_damaged = case.one_in(5);
    let keeps_original = is_damaged || case.one_in(5);
    let mut form = form_urlencoded::Serializer::new(String::new());
    form.extend_pairs(fields.iter().filter(|(name, _)| keeps_original || *name != chosen));
    let form = if is_damaged {
        case.bytes(form.finish().as_bytes())
    } else {
        form.append_pair(chosen, &changed).finish().into()
    };
    case.note(String::from_utf8_lossy(&form));
    form
}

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

#[tokio::test]
async fn any_oauth_request_gets_a_proper_answer_and_a_token_only_for_the_whole_secret() {
    for site in Site::on_each_database().await {
        let deployment = Deployment::start(site, "").await;
        let oauth = &deployment.oauth;
        let post = |endpoint, body: Vec<u8>| {
            ask(oauth.request(Method::POST, &format!("/oauth/{endpoint}")).body(body))
        };
        let (client, mut tokens) = deployment.connect().await;
        let (machine, secret) = deployment.add_client(&[]).await;
        let (mut code, mut tally) = (deployment.code(&client, &[]).await, Tally::default());
        for mut case in cases(500) {
            let (refresh, access) =
                (tokens.text("refresh_token").to_owned(), tokens.text("access_token").to_owned());
            let terms = [("scope", "mcp:read"), ("resource", deployment.server.url.as_str())];
            let (person, proof) = (
                ("client_id", client.as_str()),
                [("client_id", machine.as_str()), ("client_secret", &secret)],
            );
            let mut exchange = async |fields: Fields<'_>, secrets: &[&str]| {
                let body = form(&mut case, &[fields, &terms].concat());
                let is_sent =
                    |secret: &&str| form_urlencoded::parse(&body).any(|(_, value)| value == *secret);
                let reply = post("token", body.clone()).await;
                assert!(reply.status != 200 || secrets.iter().all(is_sent), "{reply:?}");
                reply
            };
            let reply = match tally.total() % 8 {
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
                4 => {
                    post("revoke", form(&mut case, &[("token", &refresh[..refresh.len() - 9]), person])).await
                }
                5 => post("register", case.body(&registration())).await,
                6 => {
                    let assertion = forged(&mut case, &tokens);
                    let kind =
                        ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
                    let reply = ask(oauth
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
}

#[tokio::test]
async fn any_request_for_a_page_keeps_text_as_text_and_leads_only_to_the_registered_address() {
    for site in Site::on_each_database().await {
        let mut deployment = Deployment::start(site, "").await;
        let client = deployment.oauth.client(CALLBACK).await;
        let page = deployment.browser.get(&authorize_path(&client, &[])).await;
        let csrf = ("csrf_token", attribute(page.html.split_once("\"csrf_token\"").unwrap().1, "value"));
        let (browser, mut tally) = (&deployment.browser, Tally::default());
        let cookie = format!("doorward={}", browser.cookies["doorward"]);
        let authorization = [
            ("response_type", "code"),
            ("client_id", &client),
            ("redirect_uri", CALLBACK),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("state", "state"),
            ("scope", "mcp:read mcp:write"),
            ("resource", &deployment.server.url),
        ];
        for mut case in cases(400) {
            let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
            let path = format!("/oauth/authorize?{}", text(form(&mut case, &authorization)));
            let next = BASE64_URL_SAFE_NO_PAD.encode(if case.one_in(3) {
                case.text("/oauth/authorize")
            } else {
                path.clone()
            });
            let get = |path: &str| browser.http.get(format!("{}{path}", browser.base));
            let post = |path: &str, body| {
                let request = browser.http.post(format!("{}{path}", browser.base)).body(body);
                request.header("content-type", "application/x-www-form-urlencoded")
            };
            let query = [("next", next.as_str()), ("code", "code"), ("state", "state")];
            let mut request = match tally.total() % 8 {
                0..=2 => get(&path),
                3 | 4 => {
                    let fields = [
                        csrf,
                        ("request", &next),
                        ("decision", "allow"),
                        ("workspace", "default"),
                        ("access", "read"),
                    ];
                    post("/oauth/consent", form(&mut case, &fields))
                }
                5 => post(
                    "/sign-in",
                    form(&mut case, &[csrf, query[0], ("email", MARKUP), ("password", "wrong")]),
                ),
                6 => post("/sign-in/link", form(&mut case, &[csrf, query[1], ("password", "long enough")])),
                _ => {
                    let page = case.pick(&["", "/link", "/callback", "/oidc/a%00", "/oidc/a/callback"]);
                    get(&format!("/sign-in{page}?{}", text(form(&mut case, &query))))
                }
            };
            for (name, value) in [
                ("cookie", &*cookie),
                ("accept-language", "pt-BR, en;q=0.5"),
                ("forwarded", "host=a.example"),
            ] {
                request =
                    request.header(name, if case.one_in(10) { case.header(value) } else { value.into() });
            }

            // A URL may be too long for the client.
            let Ok(request) = request.build() else { continue };
            let response = match browser.http.execute(request).await {
                Err(error) if error.is_builder() => continue,
                response => response.unwrap(),
            };
            let status = response.status();
            if let Some(location) = response.headers().get("location") {
                let to = response.url().join(str::from_utf8(location.as_bytes()).unwrap()).unwrap();
                assert!(
                    to.origin() == response.url().origin()
                        || to.as_str().starts_with(&format!("{CALLBACK}?")),
                    "{to}"
                );
            }
            let html = response.text().await.unwrap();
            assert!(!status.is_server_error() && !html.contains("<script"), "{status} {html}");
            tally.count(!status.is_client_error());
        }
        tally.assert_mixed();
        super::assert_untroubled(&deployment.server);
    }
}
