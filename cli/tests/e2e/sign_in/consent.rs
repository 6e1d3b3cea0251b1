//! `/oauth/authorize` and the consent page, with the requests that real clients make.

use reqwest::Url;
use serde_json::{Value, json};

use super::{EDITOR, event, serve};
use crate::harness::{Browser, Client, PASSWORD, Page, Process, Site, attribute};

const CALLBACK: &str = "https://assistant.example/callback";
/// RFC 7636, appendix B.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
const ALLOW: (&str, &str) = ("decision", "allow");

/// A server, a client that has registered with it, and a browser in which the editor is signed in.
struct Fixture {
    site: Site,
    server: Process,
    browser: Browser,
    client_id: String,
}

impl Fixture {
    async fn start(site: Site, tables: &str) -> Self {
        let server = serve(&site, tables).await;
        site.account(EDITOR, &[]).await;
        let mut browser = Browser::new(&server);
        assert_eq!(browser.sign_in(EDITOR, PASSWORD).await.status, 303);
        let mut fixture = Self { site, server, browser, client_id: String::new() };
        fixture.register("Assistant", &[CALLBACK]).await;
        fixture
    }

    fn post(&self, path: &str) -> reqwest::RequestBuilder {
        self.browser.http.post(format!("{}{path}", self.browser.base))
    }

    async fn register(&mut self, name: &str, redirects: &[&str]) {
        let metadata =
            json!({ "client_name": name, "redirect_uris": redirects, "token_endpoint_auth_method": "none" });
        let client = Client::send(self.post("/oauth/register").json(&metadata)).await;
        self.client_id = client["client_id"].as_str().unwrap_or_else(|| panic!("{client}")).to_owned();
    }

    /// An authorization request. `changes` replace the usual parameters, and an empty one is left out.
    fn url(&self, changes: &[(&str, &str)]) -> String {
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("redirect_uri", CALLBACK),
            ("scope", "mcp:read mcp:write"),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
        ];
        let kept = usual.iter().filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
        let parameters = kept.chain(changes).filter(|(_, value)| !value.is_empty());
        Url::parse_with_params(&format!("{}/oauth/authorize", self.browser.base), parameters).unwrap().into()
    }

    async fn ask(&mut self, changes: &[(&str, &str)]) -> Page {
        self.browser.get(&self.url(changes)).await
    }

    async fn answer(&mut self, changes: &[(&str, &str)], fields: &[(&str, &str)]) -> Page {
        let consent = self.ask(changes).await;
        consent.assert(200, "name=\"decision\"");
        self.browser.submit(&consent, fields).await
    }

    async fn redeem(&self, redirect: &Page) -> Value {
        let mut callback = redirect.location();
        callback.set_query(None);
        let form = [
            ("grant_type", "authorization_code"),
            ("code", &redirect.parameter("code").unwrap()),
            ("client_id", &self.client_id),
            ("redirect_uri", callback.as_str()),
            ("code_verifier", VERIFIER),
        ];
        let tokens = Client::send(self.post("/oauth/token").form(&form)).await;
        assert!(tokens["refresh_token"].is_string(), "{tokens}");
        tokens
    }

    async fn tools(&self, redirect: &Page) -> Vec<String> {
        Client::new(&self.server.url, self.redeem(redirect).await["access_token"].as_str().unwrap())
            .tool_names()
            .await
    }
}

on_each_database!(a_long_state_comes_back_unchanged_through_sign_in_and_consent_with_a_303_and_the_issuer);
async fn a_long_state_comes_back_unchanged_through_sign_in_and_consent_with_a_303_and_the_issuer(site: Site) {
    let fixture = Fixture::start(site, "").await;
    let state = "a+b c&d=é%2F\"<".repeat(200);
    let mut browser = Browser::new(&fixture.server);
    let form = browser.get(&fixture.url(&[("state", &state)])).await;
    let signed_in = browser.submit(&form, &[("email", EDITOR), ("password", PASSWORD)]).await;
    let consent = browser.follow(signed_in).await;
    for shown in ["“Assistant”", "No verified host", "assistant.example", "change and delete", EDITOR] {
        consent.assert(200, shown);
    }

    let allowed = browser.submit(&consent, &[ALLOW]).await;
    let denied = browser.submit(&consent, &[("decision", "deny")]).await;
    for answer in [&allowed, &denied] {
        assert_eq!((answer.status.as_u16(), answer.header("cache-control")), (303, "no-store"));
        assert_eq!(answer.parameter("state").unwrap(), state);
        assert_eq!(answer.parameter("iss").unwrap(), browser.base);
    }
    assert_eq!(
        (denied.parameter("error").unwrap().as_str(), denied.parameter("code")),
        ("access_denied", None)
    );
    assert_eq!(fixture.tools(&allowed).await.len(), 2);
}

#[tokio::test]
async fn pages_cannot_be_framed_and_have_no_header_that_breaks_a_client() {
    let mut fixture = Fixture::start(Site::new(), "").await;
    let sign_in = Browser::new(&fixture.server).get(&fixture.url(&[])).await;
    for page in [sign_in, fixture.ask(&[]).await, fixture.ask(&[("client_id", "unknown")]).await] {
        let policy = page.header("content-security-policy");
        assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
        assert!(!policy.contains("form-action") && !page.headers.contains_key("cross-origin-opener-policy"));
        assert_eq!((page.header("x-frame-options"), page.header("referrer-policy")), ("DENY", "same-origin"));
        assert!(!page.headers.contains_key("access-control-allow-origin"));
    }
}

#[tokio::test]
async fn no_code_is_issued_without_this_browsers_own_yes() {
    let mut fixture = Fixture::start(Site::new(), "").await;
    let consent = fixture.ask(&[]).await;
    let mut other = Browser::new(&fixture.server);
    other.submit(&consent, &[ALLOW]).await.assert(403, "signed out");
    other.sign_in(EDITOR, PASSWORD).await;
    other.submit(&consent, &[ALLOW]).await.assert(403, "expired");
    fixture.browser.submit(&consent, &[ALLOW, ("csrf_token", "")]).await.assert(403, "expired");
    assert_eq!(fixture.answer(&[], &[]).await.parameter("error").unwrap(), "access_denied");

    assert_eq!(event(&fixture.site, "consent.denied").await["email"], EDITOR);

    assert!(fixture.answer(&[], &[ALLOW]).await.parameter("code").is_some());
    fixture.ask(&[ALLOW, ("prompt", "none")]).await.assert(200, "name=\"decision\"");
}

#[tokio::test]
async fn an_unknown_client_or_redirect_gets_a_page_and_other_mistakes_go_back_to_the_client() {
    let fixture = Fixture::start(Site::new(), "").await;
    for mut browser in [Browser::new(&fixture.server), fixture.browser.clone()] {
        for (changes, text) in [
            (&[("client_id", "unknown")][..], "not known here"),
            (&[("client_id", "")], "not known here"),
            (&[("redirect_uri", "https://other.example/callback")], "not registered"),
            (
                &[("redirect_uri", "https://assistant.example:8443/callback"), ("code_challenge", "")],
                "not registered",
            ),
            (
                &[("redirect_uri", CALLBACK), ("redirect_uri", "https://other.example/")],
                "more than one redirect_uri",
            ),
        ] {
            let page = browser.get(&fixture.url(changes)).await;
            page.assert(400, text);
            assert!(!page.headers.contains_key("location"));
        }
        for (change, error) in [
            (("code_challenge", ""), "invalid_request"),
            (("code_challenge_method", "plain"), "invalid_request"),
            (("response_type", "token"), "unsupported_response_type"),
            (("resource", "https://other.example/mcp"), "invalid_target"),
        ] {
            let page = browser.get(&fixture.url(&[change])).await;
            assert_eq!(page.parameter("error").unwrap(), error);
            assert_eq!(page.parameter("iss").unwrap(), browser.base);
        }
    }
}

#[tokio::test]
async fn each_assistants_redirect_is_shown_and_used() {
    let mut fixture = Fixture::start(Site::new(), "").await;
    let cursor = "cursor://anysphere.cursor-mcp/oauth/callback";
    let claude = "https://claude.ai/api/mcp/auth_callback";
    let chatgpt = "https://chatgpt.com/connector_platform_oauth_redirect";
    for (registered, asked, shown) in [
        (&[claude][..], claude, "<dd>claude.ai</dd>"),
        (&[chatgpt], chatgpt, "<dd>chatgpt.com</dd>"),
        (
            &["http://localhost/callback", "http://127.0.0.1/callback"],
            "http://localhost:51234/callback",
            "this device",
        ),
        (
            &["http://127.0.0.1:33418/", "https://vscode.dev/redirect"],
            "http://127.0.0.1:40001/",
            "this device",
        ),
        (&["http://127.0.0.1:1455/callback/a1"], "http://127.0.0.1:1456/callback/a1", "<dd>127.0.0.1 "),
        (&["http://[::1]/oauth/callback"], "http://[::1]:7777/oauth/callback", "<dd>[::1] "),
        (
            &[cursor, "https://www.cursor.com/agents/mcp/oauth/callback", "http://localhost:8787/callback"],
            cursor,
            "<dd>cursor:// ",
        ),
    ] {
        fixture.register("Assistant", registered).await;
        fixture.ask(&[("redirect_uri", asked)]).await.assert(200, shown);
        let answer = fixture.answer(&[("redirect_uri", asked)], &[ALLOW]).await;
        assert!(answer.header("location").starts_with(&format!("{asked}?code=")));
        fixture.redeem(&answer).await;
    }
}

#[tokio::test]
async fn loose_resources_and_scopes_still_lead_to_a_working_token() {
    let mut fixture = Fixture::start(Site::new(), "").await;
    let url = fixture.server.url.clone();
    let (slash, query) = (format!("{url}/"), format!("{url}?team=1"));
    for changes in [
        &[("resource", slash.as_str())][..],
        &[("resource", &query)],
        &[("resource", &url), ("resource", &url)],
        &[("scope", "")],
        &[("scope", "openid offline_access")],
    ] {
        let answer = fixture.answer(changes, &[ALLOW]).await;
        assert!(!fixture.tools(&answer).await.is_empty(), "{changes:?}");
    }
    let answer =
        fixture.answer(&[("scope", "openid mcp:read offline_access")], &[ALLOW, ("access", "all")]).await;
    assert_eq!(fixture.redeem(&answer).await["scope"], "mcp:read");
}

#[tokio::test]
async fn the_person_picks_one_of_their_workspaces_and_may_allow_only_reading() {
    let mut fixture = Fixture::start(Site::new(), "").await;
    for workspace in ["acme", "beta"] {
        fixture.site.ok(&["workspace", "add", workspace]).await;
    }
    fixture.site.ok(&["user", "set", EDITOR, "--workspace", "acme", "--role", "viewer"]).await;
    fixture.ask(&[]).await.assert(200, "<option value=\"default\" selected>");

    for (choice, tools) in [(("workspace", ""), 2), (("workspace", "acme"), 1), (("access", "read"), 1)] {
        let answer = fixture.answer(&[], &[ALLOW, choice]).await;
        assert_eq!(fixture.tools(&answer).await.len(), tools, "{choice:?}");
    }
    fixture.answer(&[], &[ALLOW, ("workspace", "beta")]).await.assert(403, "You need a workspace");
}

#[tokio::test]
async fn a_pre_approved_client_needs_a_sign_in_and_consent_only_to_choose_a_workspace() {
    let mut fixture = Fixture::start(Site::new(), "").await;
    fixture.client_id = "own".to_owned();
    fixture
        .site
        .ok(&["client", "add", "Own", "--id", "own", "--redirect-uri", CALLBACK, "--pre-approved"])
        .await;
    Browser::new(&fixture.server).get(&fixture.url(&[])).await.assert(200, "name=\"password\"");
    let answer = fixture.ask(&[]).await;
    assert_eq!(fixture.tools(&answer).await.len(), 2);

    fixture.site.ok(&["workspace", "add", "acme"]).await;
    fixture.site.ok(&["user", "set", EDITOR, "--workspace", "acme"]).await;
    fixture.ask(&[]).await.assert(200, "Added by your administrator");
}

#[tokio::test]
async fn a_clients_name_stays_text_and_the_operators_scopes_get_words() {
    let tables = "[oauth]\nscopes = ['mcp:read', 'mcp:write', 'orders:refund', 'billing']\n\
                  [branding.words.en]\nscope-orders-refund = 'Refund orders.'";
    let mut fixture = Fixture::start(Site::new(), tables).await;
    fixture.register("</title><img src=x>{ $product }", &[CALLBACK]).await;
    fixture.browser = fixture.browser.with("accept-language", "pt-BR");
    let page = fixture.ask(&[("scope", "mcp:read orders:refund billing")]).await;
    for shown in ["&#60;img src=x&#62;{ $product }", "Refund orders.", "que exigem “billing”"] {
        page.assert(200, shown);
    }
    assert!(!page.html.contains("<img src=x"));
}

#[tokio::test]
async fn pages_and_their_cookie_stay_under_the_public_urls_path() {
    let site = Site::new();
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let site = site.env("DOORWARD_SERVER__LISTEN", &free.to_string());
    let server = serve(&site, "[server]\npublic_url = 'https://app.example/agents'").await;
    site.account(EDITOR, &[]).await;
    let mut browser = Browser::new(&server);
    browser.base = format!("http://{free}/agents");

    let answer = browser.sign_in(EDITOR, PASSWORD).await;
    let cookie = answer.header("set-cookie");
    assert!(
        cookie.starts_with("__Secure-doorward=")
            && cookie.contains("Path=/agents;")
            && cookie.ends_with("; Secure")
    );
    let home = browser.follow(answer).await;
    home.assert(200, "https://app.example/agents/mcp");
    assert!(attribute(&home.html, "href").starts_with("/agents/assets/"));
}

#[tokio::test]
async fn without_oauth_there_is_nothing_to_authorize() {
    let site = Site::new();
    let server = serve(&site, "[oauth]\nenabled = false").await;
    assert_eq!(Browser::new(&server).get("/oauth/authorize?client_id=any").await.status, 404);
}
