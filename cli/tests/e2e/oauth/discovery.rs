use reqwest::Method;
use serde_json::json;

use super::deployment::*;
use crate::harness::{Client, Site, Stack};

const RESOURCE: &str = "/.well-known/oauth-protected-resource";
const SERVER: &str = "/.well-known/oauth-authorization-server";

async fn challenge(oauth: &Endpoints, path: &str, host: &str) -> String {
    let reply =
        Reply::to(oauth.request(Method::POST, path).header("x-forwarded-host", host).json(&json!({}))).await;
    assert_eq!(reply.status, 401, "{reply:?}");
    reply.headers["www-authenticate"].to_str().unwrap().to_owned()
}

#[tokio::test]
async fn the_url_alone_leads_to_every_endpoint() {
    let stack = Stack::start(Site::new(), "").await;
    let oauth = Endpoints::at(&stack.server.url);
    let base = &oauth.base;
    let expected = format!(r#"Bearer scope="mcp:read mcp:write", resource_metadata="{base}{RESOURCE}/mcp""#);
    assert_eq!(challenge(&oauth, "/mcp", "elsewhere.example.com").await, expected);
    for suffix in ["", "/mcp", "/mcp/"] {
        let resource = oauth.get(&format!("{RESOURCE}{suffix}")).await;
        assert_eq!(resource.text("resource"), stack.server.url);
        assert_eq!(resource.body["authorization_servers"], json!([base]));
    }
    assert_eq!(oauth.get(&format!("{RESOURCE}/other")).await.status, 404);

    let server = oauth.get(SERVER).await;
    assert_eq!(server.text("issuer"), base);
    assert_eq!(server.text("registration_endpoint"), format!("{base}/oauth/register"));
    assert_eq!(server.body["code_challenge_methods_supported"], json!(["S256"]));
    assert_eq!(server.body["token_endpoint_auth_methods_supported"][0], "none");
    assert_eq!(server.body["client_id_metadata_document_supported"], true);
    assert_eq!(server.body["authorization_response_iss_parameter_supported"], true);
    let keys = oauth.get(server.text("jwks_uri").strip_prefix(base).unwrap()).await;
    assert!(keys.body["keys"][0]["x"].is_string() && keys.body["keys"][0].get("d").is_none(), "{keys:?}");

    let by_name = base.replace("127.0.0.1", "localhost");
    assert_eq!(Endpoints::at(&by_name).get(SERVER).await.text("issuer"), by_name);

    for path in [SERVER, RESOURCE, "/oauth/token", "/oauth/register", "/oauth/revoke"] {
        let preflight = oauth.request(Method::OPTIONS, path).header("origin", "https://page.example.com");
        let reply =
            Reply::to(preflight.header("access-control-request-headers", "mcp-protocol-version")).await;
        assert_eq!(reply.status, 204, "{path}");
        assert_eq!(reply.headers["access-control-allow-origin"], "*");
        assert_eq!(reply.headers["access-control-allow-headers"], "mcp-protocol-version");
    }
}

#[tokio::test]
async fn moving_paths_and_changing_scopes_moves_everything_that_names_them() {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let config = "[server]\npublic_url = 'https://app.example.com/door/'\ntrusted_origins = ['https://eu.example.com']\n\
                  [mcp]\npath = '/tools'\n\
                  [oauth]\nscopes = ['mcp:read']\nadvertise_iss = false\nregistration.enabled = false";
    let stack = Stack::start(Site::new().env("DOORWARD_SERVER__LISTEN", &address), config).await;
    let oauth = Endpoints::at(&format!("http://{address}"));
    let added = stack.site.ok(&["client", "add", "Job", "--id", "job"]).await;
    let secret = added.split_whitespace().last().unwrap();

    for (host, issuer) in [
        ("EU.example.com:443", "https://eu.example.com/door"),
        ("evil.example.com", "https://app.example.com/door"),
    ] {
        let get =
            |path: String| Reply::to(oauth.request(Method::GET, &path).header("x-forwarded-host", host));
        let expected = format!(r#"Bearer scope="mcp:read", resource_metadata="{issuer}{RESOURCE}/tools""#);
        assert_eq!(challenge(&oauth, "/door/tools", host).await, expected);
        for path in [format!("{RESOURCE}/door/tools"), format!("/door{RESOURCE}/tools"), RESOURCE.to_owned()]
        {
            assert_eq!(get(path).await.text("resource"), format!("{issuer}/tools"));
        }
        for path in [
            format!("{SERVER}/door"),
            format!("/door{SERVER}"),
            "/door/.well-known/openid-configuration".into(),
        ] {
            let server = get(path).await;
            assert_eq!(
                (server.text("issuer"), server.text("token_endpoint")),
                (issuer, &*format!("{issuer}/oauth/token"))
            );
            assert_eq!(server.body["scopes_supported"], json!(["mcp:read"]));
            assert_eq!(server.body["authorization_response_iss_parameter_supported"], false);
            assert_eq!(server.body.get("registration_endpoint"), None);
        }

        let request =
            oauth.form("token", &[("grant_type", "client_credentials")]).basic_auth("job", Some(secret));
        let tokens = Reply::to(request.header("x-forwarded-host", host)).await;
        assert_eq!((tokens.text("scope"), &jwt_part(&tokens, 1)["iss"]), ("mcp:read", &json!(issuer)));
        for token in [tokens.text("access_token"), &stack.client.token] {
            assert!(!Client::new(&format!("{}/door/tools", oauth.base), token).tool_names().await.is_empty());
        }
    }
}

#[tokio::test]
async fn without_oauth_its_endpoints_are_gone_and_personal_tokens_work() {
    let stack = Stack::start(Site::new(), "[oauth]\nenabled = false").await;
    let oauth = Endpoints::at(&stack.server.url);
    for path in [RESOURCE, SERVER, "/.well-known/jwks.json", "/oauth/authorize"] {
        assert_eq!(oauth.get(path).await.status, 404, "{path}");
    }
    for endpoint in ["token", "revoke", "introspect"] {
        assert_eq!(oauth.post(endpoint, &[]).await.status, 404, "{endpoint}");
    }
    oauth.register(json!({"redirect_uris": [CALLBACK]})).await.assert_error(403, "access_denied");
    assert!(!challenge(&oauth, "/mcp", "").await.contains("resource_metadata"));
    assert!(!stack.client.tool_names().await.is_empty());
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused_by_name() {
    for (config, words) in [
        ("[oauth]\naccess_token_lifetime = '0s'", r#"from "1s" to "100years""#),
        ("[oauth]\nrefresh_grace = 30", "\"30s\""),
        ("[oauth]\nscopes = ['mcp:read', 'two words']", "one word"),
        ("[oauth]\nsigning_key = 'not a key'", "oauth.signing_key: expected a P-256"),
        ("[mcp]\npath = '/oauth/mcp'", "mcp.path"),
        ("[mcp]\npath = '/{any}'", "mcp.path"),
        ("[server]\ntrusted_origins = ['http://plain.example.com']", "server.trusted_origins"),
    ] {
        let site = Site::new();
        site.configure("http://127.0.0.1:9", config);
        let message = site.fails(1, &["serve"]).await;
        assert!(message.contains(words), "{message}");
    }
}
