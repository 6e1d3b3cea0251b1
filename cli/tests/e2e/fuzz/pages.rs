use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_fuzz::{Case, MARKUP, Tally, cases};
use reqwest::RequestBuilder;

use super::form;
use crate::{
    harness::{Browser, Site, attribute},
    oauth::deployment::*,
};

/// Someone who is signed in, and whose requests are mutated.
struct Visitor {
    browser: Browser,
    csrf_token: String,
    tally: Tally,
}

impl Visitor {
    async fn new(deployment: &Deployment) -> Self {
        let mut browser = deployment.browser.clone();
        let home = browser.get("/").await;
        let csrf_token = attribute(home.html.split_once("\"csrf_token\"").unwrap().1, "value").to_owned();
        Self { browser, csrf_token, tally: Tally::default() }
    }

    async fn get(&mut self, case: &mut Case, path: &str, fields: Fields<'_>) {
        let url = format!("{}{path}?{}", self.browser.base, String::from_utf8_lossy(&form(case, fields)));
        // The client cannot send a longer one.
        if url::Url::parse(&url).is_ok_and(|url| url.as_str().len() < 65_000) {
            self.send(case, self.browser.http.get(url)).await;
        }
    }

    async fn post(&mut self, case: &mut Case, path: &str, fields: Fields<'_>) {
        let body = form(case, &[fields, &[("csrf_token", &self.csrf_token)]].concat());
        let request = self.browser.http.post(format!("{}{path}", self.browser.base)).body(body);
        self.send(case, request.header("content-type", "application/x-www-form-urlencoded")).await;
    }

    async fn send(&mut self, case: &mut Case, mut request: RequestBuilder) {
        let cookie = format!("doorward={}", self.browser.cookies["doorward"]);
        for (name, value) in
            [("cookie", &*cookie), ("accept-language", "pt-BR, en;q=0.5"), ("forwarded", "host=a.example")]
        {
            request = request.header(name, if case.one_in(10) { case.header(value) } else { value.into() });
        }
        let response = request.send().await.unwrap();
        let (status, url) = (response.status(), response.url().clone());
        if let Some(location) = response.headers().get("location") {
            let to = url.join(str::from_utf8(location.as_bytes()).unwrap()).unwrap();
            assert!(to.origin() == url.origin() || to.as_str().starts_with(&format!("{CALLBACK}?")), "{to}");
        }
        let is_html =
            response.headers().get("content-type").is_some_and(|it| it.as_bytes().starts_with(b"text/html"));
        let body = response.text().await.unwrap();
        assert!(!status.is_server_error(), "{} {status} {body}", url.path());
        assert!(!is_html || !body.contains("<script>"), "{body}");
        self.tally.count(!status.is_client_error());
    }
}

on_each_database!(
    any_request_to_sign_in_or_consent_keeps_text_as_text_and_leads_only_to_the_registered_address
);
async fn any_request_to_sign_in_or_consent_keeps_text_as_text_and_leads_only_to_the_registered_address(
    site: Site,
) {
    let deployment = Deployment::start(site, "").await;
    let (client, mut visitor) = (deployment.oauth.client(CALLBACK).await, Visitor::new(&deployment).await);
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
        let case = &mut case;
        let path = format!("/oauth/authorize?{}", String::from_utf8_lossy(&form(case, &authorization)));
        let next = BASE64_URL_SAFE_NO_PAD.encode(if case.one_in(3) { case.text("/tokens") } else { path });
        let query @ [after, code, _] = [("next", next.as_str()), ("code", "code"), ("state", "state")];
        let decision =
            [("request", next.as_str()), ("decision", "allow"), ("workspace", "default"), ("access", "read")];
        match case.below(8) {
            0..=2 => visitor.get(case, "/oauth/authorize", &authorization).await,
            3 | 4 => visitor.post(case, "/oauth/consent", &decision).await,
            5 => visitor.post(case, "/sign-in", &[after, ("email", MARKUP), ("password", "wrong")]).await,
            6 => visitor.post(case, "/sign-in/link", &[code, ("password", "long enough")]).await,
            _ => {
                let page = case.pick(&["", "/link", "/callback", "/oidc/a%00", "/oidc/a/callback"]);
                visitor.get(case, &format!("/sign-in{page}"), &query).await;
            }
        }
    }
    visitor.tally.assert_mixed();
    super::assert_untroubled(&deployment.server);
}

on_each_database!(any_request_for_an_account_or_administration_page_keeps_text_as_text);
async fn any_request_for_an_account_or_administration_page_keeps_text_as_text(site: Site) {
    let (workspace, id) = (("workspace", "default"), ("id", "id"));
    let listing = [workspace, ("q", "editor"), ("page", "1"), ("done", "enable")];
    let filters = [
        workspace,
        ("user", EDITOR),
        ("tool", "get_thing"),
        ("client", "client"),
        ("event", "tool.call"),
        ("outcome", "ok"),
        ("since", "2001-01-01T00:00"),
        ("until", "9999-01-01T00:00"),
        ("page", ""),
        ("format", "csv"),
    ];
    let views: [(&str, Fields<'_>); 14] = [
        ("/", &[workspace]),
        ("/connect/claude", &[("since", "1")]),
        ("/activity", &[("page", "1")]),
        ("/approvals/a%00", &[workspace]),
        ("/linked-accounts/a%00", &[workspace]),
        ("/admin", &[workspace, ("days", "7")]),
        ("/admin/audit", &filters),
        ("/admin/audit/export", &filters),
        ("/admin/tools", &listing),
        ("/admin/tool", &[workspace, ("name", "get_thing")]),
        ("/admin/people", &listing),
        ("/admin/clients", &listing),
        ("/admin/connections", &listing),
        ("/admin/tokens", &listing),
    ];
    let forms: [(&str, Fields<'_>); 11] = [
        (
            "/tokens",
            &[workspace, ("name", MARKUP), ("access", "write"), ("days", "30"), ("resource", "/mcp")],
        ),
        ("/tokens/revoke", &[("token", "id")]),
        ("/disconnect", &[("connection", "id")]),
        ("/connect/claude", &[("done", "1")]),
        ("/approvals/a%00", &[("decision", "allow")]),
        ("/linked-accounts/remove", &[id]),
        ("/admin/tool?name=get_thing", &[("seat", "default"), ("argument.id", "1"), ("argument.page", "2")]),
        ("/admin/people", &[workspace, ("action", "enable"), ("id", EDITOR)]),
        ("/admin/clients", &[id]),
        ("/admin/connections", &[id]),
        ("/admin/tokens", &[id]),
    ];
    let deployment = Deployment::start(site, "").await;
    deployment.site.ok(&["user", "set", EDITOR, "--operator"]).await;
    let mut visitor = Visitor::new(&deployment).await;
    for mut case in cases(400) {
        if case.one_in(2) {
            let (path, fields) = case.pick(&views);
            visitor.get(&mut case, path, fields).await;
        } else {
            let (path, fields) = case.pick(&forms);
            visitor.post(&mut case, path, fields).await;
        }
    }
    visitor.tally.assert_mixed();
    super::assert_untroubled(&deployment.server);
}
