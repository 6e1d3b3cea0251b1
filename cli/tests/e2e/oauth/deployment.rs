//! A server with someone signed in, and a client's side of each exchange.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use sea_orm::{ConnectionTrait, Statement};
use serde_json::{Value, json};

use crate::harness::{Api, Browser, Client, PASSWORD, PATIENCE, Page, Process, Site, eventually};

pub const EDITOR: &str = "editor@example.com";
pub const CALLBACK: &str = "https://app.example.com/callback";
/// The example of RFC 7636, appendix B.
pub const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
pub const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

pub type Fields<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, body: response.json().await.unwrap_or_default() }
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> &str {
        self.body[name].as_str().unwrap_or_else(|| panic!("no {name} in {self:?}"))
    }

    #[track_caller]
    pub fn assert_error(&self, status: u16, error: &str) {
        assert_eq!((self.status, self.text("error")), (status, error), "{self:?}");
    }
}

/// One server's OAuth endpoints.
#[derive(Clone)]
pub struct Endpoints {
    http: reqwest::Client,
    pub base: String,
}

impl Endpoints {
    pub fn at(base: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        Self { http: http.build().unwrap(), base: base.trim_end_matches("/mcp").to_owned() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base))
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub fn form(&self, endpoint: &str, fields: Fields<'_>) -> RequestBuilder {
        self.request(Method::POST, &format!("/oauth/{endpoint}")).form(fields)
    }

    pub async fn post(&self, endpoint: &str, fields: Fields<'_>) -> Reply {
        Reply::to(self.form(endpoint, fields)).await
    }

    pub async fn register(&self, metadata: Value) -> Reply {
        Reply::to(self.request(Method::POST, "/oauth/register").json(&metadata)).await
    }

    /// The id of a new public client.
    pub async fn client(&self, redirect: &str) -> String {
        let metadata = json!({"redirect_uris": [redirect], "token_endpoint_auth_method": "none"});
        self.register(metadata).await.text("client_id").to_owned()
    }

    /// `fields` replace the usual ones, and an empty value counts as absent.
    pub async fn redeem(&self, client: &str, code: &str, fields: Fields<'_>) -> Reply {
        let usual = [
            ("grant_type", "authorization_code"),
            ("client_id", client),
            ("code", code),
            ("code_verifier", VERIFIER),
        ];
        self.post("token", &over(&usual, fields)).await
    }

    pub async fn refresh(&self, client: &str, tokens: &Reply, fields: Fields<'_>) -> Reply {
        let usual = [
            ("grant_type", "refresh_token"),
            ("client_id", client),
            ("refresh_token", tokens.text("refresh_token")),
        ];
        self.post("token", &over(&usual, fields)).await
    }

    pub fn mcp(&self, tokens: &Reply) -> Client {
        Client::new(&format!("{}/mcp", self.base), tokens.text("access_token"))
    }

    pub async fn list_tools(&self, tokens: &Reply) -> Reply {
        Reply::to(self.mcp(tokens).request("tools/list", json!({}))).await
    }

    pub async fn works(&self, tokens: &Reply) -> bool {
        self.list_tools(tokens).await.status == 200
    }

    /// The `data` of the error, once the access token is refused.
    pub async fn refusal(&self, tokens: &Reply) -> Value {
        eventually("the token is refused", async || {
            let reply = self.list_tools(tokens).await;
            (reply.status == 401).then(|| reply.body["error"]["data"].clone())
        })
        .await
    }
}

fn over<'a>(usual: Fields<'a>, fields: Fields<'a>) -> Vec<(&'a str, &'a str)> {
    let replaced: BTreeMap<_, _> = fields.iter().copied().collect();
    usual.iter().filter(|(name, _)| !replaced.contains_key(name)).chain(fields).copied().collect()
}

pub fn authorize_path(client: &str, fields: Fields<'_>) -> String {
    let usual = [
        ("response_type", "code"),
        ("client_id", client),
        ("code_challenge", CHALLENGE),
        ("code_challenge_method", "S256"),
    ];
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    format!("/oauth/authorize?{}", query.extend_pairs(over(&usual, fields)).finish())
}

/// The header (0) or the claims (1) of an access token.
pub fn jwt_part(tokens: &Reply, index: usize) -> Value {
    let part = tokens.text("access_token").split('.').nth(index).unwrap();
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(part).unwrap()).unwrap()
}

pub struct Deployment {
    pub server: Process,
    pub site: Site,
    pub api: Api,
    pub oauth: Endpoints,
    pub browser: Browser,
}

impl Deployment {
    /// `config` is more of `doorward.toml`.
    pub async fn start(site: Site, config: &str) -> Self {
        let api = Api::start().await;
        site.configure(&api.url, config);
        site.account(EDITOR, &[]).await;
        let server = site.serve().await;
        let mut browser = Browser::new(&server);
        browser.sign_in(EDITOR, PASSWORD).await;
        Self { oauth: Endpoints::at(&server.url), browser, server, site, api }
    }

    /// Another server on the same database, which also accepts tokens that were issued under the first one's name.
    pub async fn replica(&self, config: &str) -> (Process, Endpoints) {
        let trusting = format!("{config}\n[server]\ntrusted_origins = ['{}']", self.oauth.base);
        self.site.configure(&self.api.url, &trusting);
        let server = self.site.serve().await;
        let oauth = Endpoints::at(&server.url);
        (server, oauth)
    }

    /// The last response to the browser, whose person allows whatever is asked.
    pub async fn authorize(&self, client: &str, fields: Fields<'_>) -> Page {
        let mut browser = self.browser.clone();
        let page = browser.get(&authorize_path(client, fields)).await;
        if page.status == 200 {
            browser.submit(&page, &[("decision", "allow"), ("access", "all")]).await
        } else {
            page
        }
    }

    pub async fn code(&self, client: &str, fields: Fields<'_>) -> String {
        let page = self.authorize(client, fields).await;
        page.parameter("code").unwrap_or_else(|| panic!("no code in {page:?}"))
    }

    pub async fn grant(&self, client: &str, fields: Fields<'_>) -> Reply {
        self.oauth.redeem(client, &self.code(client, fields).await, &[]).await
    }

    /// A new client, and its tokens.
    pub async fn connect(&self) -> (String, Reply) {
        let client = self.oauth.client(CALLBACK).await;
        let tokens = self.grant(&client, &[]).await;
        (client, tokens)
    }

    /// The id and secret of a client that an operator adds.
    pub async fn add_client(&self, flags: &[&str]) -> (String, String) {
        let added = self.site.ok(&[&["client", "add", "Added", "--json"], flags].concat()).await;
        let added: Value = serde_json::from_str(&added).unwrap();
        let text = |name: &str| added[name].as_str().unwrap_or_default().to_owned();
        (text("client_id"), text("client_secret"))
    }

    pub async fn execute(&self, sql: &str) {
        self.site.database().await.execute_unprepared(sql).await.unwrap();
    }

    pub async fn count(&self, from: &str) -> i64 {
        let db = self.site.database().await;
        let statement =
            Statement::from_string(db.get_database_backend(), format!("SELECT count(*) FROM {from}"));
        db.query_one_raw(statement).await.unwrap().unwrap().try_get_by_index(0).unwrap()
    }

    /// Waits until the audit trail has such an event, and returns the row as text.
    pub async fn event(&self, name: &str) -> String {
        eventually(name, async || {
            let rows = self.site.list(&["audit", "list", "--limit", "1000"]).await;
            rows.iter().find(|row| row["event"] == name).map(Value::to_string)
        })
        .await
    }
}
