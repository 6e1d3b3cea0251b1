//! Each assistant's own way through registration, authorization and the token endpoint.

use serde_json::{Value, json};

use super::deployment::*;
use crate::harness::{Site, text};

struct Assistant {
    recognised_as: Option<&'static str>,
    metadata: Value,
    redirect: &'static str,
    scope: &'static str,
    /// What it adds to the endpoint's URL, for each `resource` that it sends.
    resources: &'static [&'static str],
    granted: &'static str,
}

const BOTH: &str = "mcp:read mcp:write";

fn assistants() -> Vec<Assistant> {
    let usual = |recognised_as, redirect, metadata| Assistant {
        recognised_as,
        metadata,
        redirect,
        scope: BOTH,
        resources: &[""],
        granted: BOTH,
    };
    let public = |uris: &[&str]| json!({"redirect_uris": uris, "token_endpoint_auth_method": "none"});
    let claude = "https://claude.ai/api/mcp/auth_callback";
    let chatgpt = "https://chatgpt.com/connector_platform_oauth_redirect";
    let cursor = [
        "cursor://anysphere.cursor-mcp/oauth/callback",
        "https://www.cursor.com/agents/mcp/oauth/callback",
        "http://localhost:8787/callback",
    ];
    let vs_code = json!({
        "redirect_uris": ["http://127.0.0.1:33418/", "http://127.0.0.1/", "https://insiders.vscode.dev/redirect"],
        "grant_types": ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
        "token_endpoint_auth_method": "none",
        "application_type": "native",
    });
    vec![
        Assistant {
            scope: "",
            ..usual(
                Some("Claude"),
                claude,
                json!({
                    "client_name": "Claude",
                    "redirect_uris": [claude],
                    "grant_types": ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:jwt-bearer"],
                    "token_endpoint_auth_method": "client_secret_post",
                }),
            )
        },
        // Claude Code.
        Assistant {
            scope: "mcp:read mcp:write offline_access",
            ..usual(
                None,
                "http://localhost:51234/callback",
                public(&["http://localhost/callback", "http://127.0.0.1/callback"]),
            )
        },
        Assistant {
            resources: &["?tenant=1"],
            scope: "openid email",
            ..usual(Some("ChatGPT"), chatgpt, public(&[chatgpt]))
        },
        // Codex, which has sent no `resource`, and has sent it twice.
        Assistant {
            resources: &[],
            ..usual(None, "http://127.0.0.1:4242/callback/a1", public(&["http://127.0.0.1:1455/callback/a1"]))
        },
        Assistant {
            resources: &["", "/"],
            ..usual(None, "http://[::1]:4242/callback", public(&["http://[::1]/callback"]))
        },
        usual(Some("Cursor"), cursor[0], public(&cursor)),
        usual(Some("Cursor"), cursor[1], public(&cursor)),
        usual(None, "http://127.0.0.1:59656/", vs_code.clone()),
        usual(Some("VS Code"), "https://insiders.vscode.dev/redirect", vs_code),
        // Gemini CLI.
        Assistant {
            scope: "mcp:read",
            granted: "mcp:read",
            ..usual(
                None,
                "http://localhost:7777/oauth/callback",
                json!({
                    "redirect_uris": ["http://localhost:7777/oauth/callback"],
                    "token_endpoint_auth_method": "none",
                    "scope": "",
                }),
            )
        },
        // A name proves nothing, and neither does a host that merely ends alike.
        usual(
            None,
            "https://notclaude.ai/cb",
            json!({"client_name": "Claude", "redirect_uris": ["https://notclaude.ai/cb"]}),
        ),
    ]
}

on_each_database!(every_assistant_connects_calls_and_refreshes_with_its_own_requests);
async fn every_assistant_connects_calls_and_refreshes_with_its_own_requests(site: Site) {
    let state = "a+b /%&=é".repeat(300);
    let deployment = Deployment::start(site, "").await;
    let oauth = &deployment.oauth;
    for assistant in assistants() {
        let registered = oauth.register(assistant.metadata).await;
        let client = registered.text("client_id");
        let secret = ("client_secret", registered.body["client_secret"].as_str().unwrap_or_default());
        let resources: Vec<_> =
            assistant.resources.iter().map(|end| format!("{}/mcp{end}", oauth.base)).collect();
        let mut fields: Vec<_> = resources.iter().map(|resource| ("resource", resource.as_str())).collect();
        fields.push(("redirect_uri", assistant.redirect));

        let asked = [&fields[..], &[("scope", assistant.scope), ("state", &state)]].concat();
        let page = deployment.authorize(client, &asked).await;
        assert_eq!(page.status, 303, "{page:?}");
        assert!(page.header("location").starts_with(&format!("{}?code=", assistant.redirect)));
        assert_eq!(page.parameter("state").as_ref(), Some(&state));
        assert_eq!(page.parameter("iss").as_ref(), Some(&oauth.base));

        fields.push(secret);
        let first = oauth.redeem(client, &page.parameter("code").unwrap(), &fields).await;
        assert_eq!((first.text("scope"), &first.body["expires_in"]), (assistant.granted, &json!(900)));
        assert_eq!(first.headers["cache-control"], "no-store");
        assert_eq!(jwt_part(&first, 1)["aud"], deployment.server.url);

        let second = oauth.refresh(client, &first, &[secret]).await;
        assert_eq!(second.text("scope"), assistant.granted);
        let result = oauth.mcp(&second).call("get_thing", json!({"id": "1"})).await;
        assert_ne!(result["isError"], true, "{}", text(&result));

        let connections = deployment.site.list(&["connection", "list"]).await;
        let connection = connections.iter().find(|row| row["client_id"] == client).unwrap();
        assert_eq!(connection["assistant"].as_str(), assistant.recognised_as, "{}", assistant.redirect);
    }
}
