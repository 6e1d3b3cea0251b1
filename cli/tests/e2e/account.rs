//! The landing page, the guides, and a person's own tokens and calls.

use serde_json::json;

use crate::{
    approvals::{owner, signed_in},
    harness::{Browser, Client, Site, Stack, attribute, eventually},
};

on_each_database!(people_see_only_their_own_tools_tokens_calls_and_progress);
async fn people_see_only_their_own_tools_tokens_calls_and_progress(site: Site) {
    let stack = Stack::start(site, "[tools.put_thing]\ndescription = 'Stores <b>it</b>.'").await;
    assert!(!Browser::new(&stack.server).open("/").await.html.contains("get_thing"));
    let (mut browser, _) = owner(&stack).await;
    browser.get("/").await.assert(200, "Stores &#60;b&#62;it");

    let form = browser.get("/tokens").await;
    for days in ["soon", "-1", "0", "70000"] {
        assert_eq!(browser.submit_to(&form, "/tokens", &[("days", days)]).await.status, 400, "{days}");
    }
    let created = browser.submit_to(&form, "/tokens", &[("name", "<i>laptop")]).await;
    let token =
        format!("dw_pat_{}", created.html.split("dw_pat_").nth(1).unwrap().split('<').next().unwrap());
    created.assert(200, &format!("Bearer {token}"));
    let client = Client::new(&stack.server.url, &token);
    assert_eq!(client.tool_names().await, ["get_thing"]);
    client.call("get_thing", json!({ "id": "a" })).await;
    browser.get("/activity").await.assert(200, "get_thing");
    let list = browser.get("/tokens").await;
    assert!(list.html.contains("&#60;i&#62;laptop") && !list.html.contains(&token));

    let guide = browser.get("/connect/codex").await;
    guide.assert(200, &format!("codex mcp add doorward --url &#34;{}&#34;", stack.server.url));
    browser.submit_to(&guide, "/connect/codex", &[("done", "3")]).await;
    browser.get("/").await.assert(200, "Continue at step 4");

    for role in ["admin", "viewer"] {
        let mut other = signed_in(&stack.site, &stack.server, role, &["--role", role]).await;
        other.get("/tokens").await.assert(200, "You have no tokens");
        other.get("/activity").await.assert(200, "Nothing yet");
        let home = other.get("/").await.html;
        assert!(!home.contains("Continue at") && home.contains("Stores") == (role == "admin"));
    }
}

#[tokio::test]
async fn the_operator_changes_guides_and_serves_small_files() {
    let site = Site::new();
    site.write("challenge", "abc123");
    let branding = "[branding]\nfiles.'/.well-known/openai-apps-challenge' = 'challenge'\n\
                    guides.chatgpt.hidden = true\nguides.zed = { name = 'Zed', snippet = 'add {name} {url}' }\n\
                    words.en.guide-zed-configure = 'Open { $assistant }.'";
    let stack = Stack::start(site, branding).await;
    let file = Browser::new(&stack.server).get("/.well-known/openai-apps-challenge").await;
    assert_eq!((file.html.as_str(), file.header("content-type")), ("abc123", "text/plain; charset=utf-8"));

    let (mut browser, _) = owner(&stack).await;
    assert!(!browser.get("/").await.html.contains("ChatGPT"));
    assert_eq!(browser.get("/connect/chatgpt").await.status, 404);
    let own = browser.get("/connect/zed").await;
    own.assert(200, "Open Zed.");
    own.assert(200, &format!("add doorward {}", stack.server.url));

    stack.site.write("large", vec![0; (256 << 10) + 1]);
    for (line, expected) in [
        ("files.'/tokens' = 'challenge'", "expected a path such as"),
        ("files.'/.well-known/jwks.json' = 'challenge'", "the OAuth server uses that path"),
        ("files.'/a.txt' = 'large'", "larger than 256 KiB"),
        ("guides.cluade.hidden = true", "needs a `name`"),
    ] {
        stack.site.configure(&stack.api.url, &format!("[branding]\n{line}"));
        let said = stack.site.fails(1, &["serve"]).await;
        assert!(said.contains(expected), "{said}");
    }
}

#[tokio::test]
async fn without_oauth_a_guide_ends_when_a_token_is_used() {
    let stack = Stack::start(Site::new(), "[oauth]\nenabled = false").await;
    let (mut browser, client) = owner(&stack).await;
    let guide = browser.get("/connect/cursor").await;
    guide.assert(200, "Create a personal token.");
    assert!(!guide.html.contains("one click"));
    let watched = attribute(&guide.html, "data-watch");
    browser.get(watched).await.assert(200, "Waiting for Cursor");
    client.tool_names().await;
    let is_done = async || browser.get(watched).await.html.contains("Cursor is connected").then_some(());
    eventually("the use is noted", is_done).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_page_works_with_split_roles_and_the_charts_method_lists() {
    let site = Site::on_postgres().await;
    let (stack, _backends) = Stack::start_split(site, "").await;
    let (mut browser, _) = owner(&stack).await;
    let guide = browser.get("/connect/codex").await;
    browser.submit_to(&guide, "/connect/codex", &[("done", "2")]).await;
    let home = browser.get("/").await;
    home.assert(200, "Continue at step 3");
    home.assert(200, "Make changes");

    let form = browser.get("/tokens").await;
    browser.submit_to(&form, "/tokens", &[("name", "laptop")]).await.assert(200, "dw_pat_");
    let list = browser.get("/tokens").await;
    let id = attribute(list.html.split_once(" name=\"token\"").unwrap().1, "value");
    assert_eq!(browser.submit_to(&list, "/tokens/revoke", &[("token", id)]).await.status, 303);
    assert!(!browser.get("/tokens").await.html.contains(id));
    for path in ["/activity", "/approvals", "/linked-accounts"] {
        assert_eq!(browser.get(path).await.status, 200, "{path}");
    }
}
