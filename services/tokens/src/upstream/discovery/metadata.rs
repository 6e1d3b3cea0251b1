//! From an MCP server to its authorization server: the challenge, RFC 9728 and RFC 8414.

use std::time::Duration;

use doorward_protocol::{
    oauth::path::{RESOURCE_METADATA, SERVER_METADATA},
    oauth_client::challenge_parameter,
};
use reqwest::{StatusCode, header};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use url::Url;

use super::guard::Guard;
use crate::sign_in::{ProviderError, http};

const PROBE_TIMEOUT: Duration = Duration::from_secs(4);
const OPENID_METADATA: &str = "/.well-known/openid-configuration";

/// What a server says of itself.
pub struct Resource {
    pub identifier: String,
    pub issuer: String,
    /// To ask for at first.
    pub scope: String,
}

#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct IssuerMetadata {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    code_challenge_methods_supported: Option<Vec<String>>,
    pub client_id_metadata_document_supported: Option<bool>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

impl Resource {
    pub async fn discover(guard: Guard<'_>) -> Result<Self, ProviderError> {
        let server = guard.check(&guard.terms.server_url)?;
        let challenge = challenge(guard, &server).await?;
        let (origin, path) = (server.origin().ascii_serialization(), server.path().trim_end_matches('/'));
        let named = challenge_parameter(&challenge, "resource_metadata");
        let usual = [format!("{origin}{RESOURCE_METADATA}{path}"), format!("{origin}{RESOURCE_METADATA}")];
        let found = first_of(guard, "the resource's metadata", named.into_iter().chain(usual)).await?;
        // A server of 2025-03-26 has none, and is its own authorization server.
        let ResourceMetadata { resource, authorization_servers, scopes_supported } =
            found.unwrap_or_else(|| ResourceMetadata {
                resource: format!("{origin}{path}"),
                authorization_servers: vec![origin],
                scopes_supported: None,
            });
        // Else a server could have a token issued for another (RFC 9728, section 7.3).
        let covers = |named: Url| {
            let rest = path.strip_prefix(named.path().trim_end_matches('/'));
            named.origin() == server.origin()
                && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        if !Url::parse(&resource).is_ok_and(covers) {
            return Err(ProviderError::Failed(format!("the server's metadata is for `{resource:.200}`")));
        }
        let issuer = authorization_servers.into_iter().next();
        Ok(Self {
            identifier: resource,
            issuer: issuer
                .ok_or_else(|| ProviderError::Failed("the server names no authorization server".into()))?,
            scope: challenge_parameter(&challenge, "scope")
                .unwrap_or(scopes_supported.unwrap_or_default().join(" ")),
        })
    }
}

/// The `WWW-Authenticate` header for a request with no token. Empty if there is none.
async fn challenge(guard: Guard<'_>, server: &Url) -> Result<String, ProviderError> {
    let client = guard.client_for(server.as_str()).await?;
    let list = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
    // An HTTP+SSE server takes only GET here.
    for request in [client.post(server.clone()).json(&list), client.get(server.clone())] {
        let request =
            request.header(header::ACCEPT, "application/json, text/event-stream").timeout(PROBE_TIMEOUT);
        let Ok(response) = request.send().await else { break };
        if !matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED) {
            let lines = response.headers().get_all(header::WWW_AUTHENTICATE);
            return Ok(Vec::from_iter(lines.iter().filter_map(|line| line.to_str().ok())).join(", "));
        }
    }
    Ok(String::new())
}

impl IssuerMetadata {
    pub async fn discover(guard: Guard<'_>, issuer: &str) -> Result<Self, ProviderError> {
        let url = guard.check(issuer)?;
        let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        let places = [
            format!("{origin}{SERVER_METADATA}{path}"),
            format!("{origin}{OPENID_METADATA}{path}"),
            format!("{origin}{path}{OPENID_METADATA}"),
        ];
        let found: Option<Self> = first_of(guard, "the authorization server's metadata", places).await?;
        let fail =
            |why: &str| Err(ProviderError::Failed(format!("the authorization server `{issuer:.200}` {why}")));
        // A bare origin is the same URL with or without its slash, and SDKs write it both ways.
        let is_same =
            |named: &str| named == issuer || (path.is_empty() && named.trim_end_matches('/') == origin);
        match found {
            None => {
                fail("publishes no metadata; give `authorize_url`, `token_url` and `client_id` in `auth`")
            }
            Some(it) if !is_same(&it.issuer) => fail("has the metadata of another issuer"),
            Some(it)
                if !it.code_challenge_methods_supported.iter().flatten().any(|method| method == "S256") =>
            {
                fail("does not offer PKCE with S256")
            }
            Some(metadata) => Ok(metadata),
        }
    }

    /// RFC 8414, section 2: by default, only `client_secret_basic`.
    pub fn takes(&self, method: &str) -> bool {
        let listed = self.token_endpoint_auth_methods_supported.as_ref();
        listed.map_or(method == "client_secret_basic", |all| all.iter().any(|it| it == method))
    }
}

/// The document at the first place that has one. A server in trouble is an error, since the next place may mislead.
async fn first_of<T: DeserializeOwned>(
    guard: Guard<'_>,
    what: &'static str,
    places: impl IntoIterator<Item = String>,
) -> Result<Option<T>, ProviderError> {
    for url in places {
        let reply = http::ask(what, guard.client_for(&url).await?.get(&url)).await?;
        match reply.json() {
            Ok(document) => return Ok(Some(document)),
            Err(error) if reply.status.is_server_error() => return Err(error),
            Err(_) => {}
        }
    }
    Ok(None)
}
