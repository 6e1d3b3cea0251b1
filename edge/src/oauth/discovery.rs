//! The documents from which a client learns everything else: RFC 9728 for each endpoint, and RFC 8414.

use std::sync::Arc;

use axum::{Json, Router, extract::State, routing::get};
use doorward_protocol::{
    Base, Site,
    oauth::{ASSERTION_ALGORITHMS, JWT_BEARER, path},
};
use http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};

use super::Oauth;

const OPENID_METADATA: &str = "/.well-known/openid-configuration";

pub fn routes(site: &Site) -> Router<Arc<Oauth>> {
    let mut router = Router::new();
    for suffix in ["", "/", "/{*rest}"] {
        router = router
            .route(&format!("{}{suffix}", path::RESOURCE_METADATA), get(resource))
            .route(&format!("{}{suffix}", path::SERVER_METADATA), get(server));
    }
    // Of the places where clients look, only this one is under the prefix, which may be all that a proxy passes on.
    if site.public().prefix().is_empty() { router } else { router.route(OPENID_METADATA, get(openid)) }
}

/// What follows the well-known name: clients differ on whether they put the path there.
fn inserted<'a>(uri: &'a Uri, well_known: &str) -> &'a str {
    uri.path().strip_prefix(well_known).unwrap_or_default().trim_end_matches('/')
}

async fn resource(
    State(oauth): State<Arc<Oauth>>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Json<Value>, StatusCode> {
    let base = oauth.site.base_for(&headers);
    let named = inserted(&uri, path::RESOURCE_METADATA);
    let find =
        |path: &str| oauth.site.resources().iter().find(|resource| path.is_empty() || *resource == path);
    let resource = named.strip_prefix(base.prefix()).and_then(find).or_else(|| find(named));
    Ok(Json(json!({
        "resource": base.url(resource.ok_or(StatusCode::NOT_FOUND)?),
        "resource_name": oauth.name,
        "authorization_servers": [base.issuer()],
        "scopes_supported": oauth.site.scopes(),
        "bearer_methods_supported": ["header"],
    })))
}

async fn server(
    State(oauth): State<Arc<Oauth>>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Json<Value>, StatusCode> {
    let base = oauth.site.base_for(&headers);
    let is_ours = ["", base.prefix()].contains(&inserted(&uri, path::SERVER_METADATA));
    is_ours.then(|| Json(server_metadata(&oauth, base))).ok_or(StatusCode::NOT_FOUND)
}

/// With the members that clients insist on under this name. No ID token is ever issued.
async fn openid(State(oauth): State<Arc<Oauth>>, headers: HeaderMap) -> Json<Value> {
    let mut metadata = server_metadata(&oauth, oauth.site.base_for(&headers));
    metadata["subject_types_supported"] = json!(["public"]);
    metadata["id_token_signing_alg_values_supported"] = json!(["ES256"]);
    Json(metadata)
}

fn server_metadata(oauth: &Oauth, base: &Base) -> Value {
    let methods = ["none", "client_secret_basic", "client_secret_post", "private_key_jwt"];
    let mut grant_types = vec!["authorization_code", "refresh_token", "client_credentials"];
    grant_types.extend(oauth.features.id_jag.then_some(JWT_BEARER));
    let mut metadata = json!({
        "issuer": base.issuer(),
        "authorization_endpoint": base.url(path::AUTHORIZE),
        "jwks_uri": base.url(path::JWKS),
        "scopes_supported": oauth.site.scopes(),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": grant_types,
        "code_challenge_methods_supported": ["S256"],
        "authorization_response_iss_parameter_supported": oauth.features.advertise_iss,
        "client_id_metadata_document_supported": oauth.features.metadata_documents,
    });
    for (name, path, methods) in [
        ("token", path::TOKEN, &methods[..]),
        ("revocation", path::REVOKE, &methods[..]),
        ("introspection", path::INTROSPECT, &methods[1..]),
    ] {
        metadata[format!("{name}_endpoint")] = json!(base.url(path));
        metadata[format!("{name}_endpoint_auth_methods_supported")] = json!(methods);
        metadata[format!("{name}_endpoint_auth_signing_alg_values_supported")] = json!(ASSERTION_ALGORITHMS);
    }
    if oauth.features.id_jag {
        metadata["authorization_grant_profiles_supported"] =
            json!(["urn:ietf:params:oauth:grant-profile:id-jag"]);
    }
    if oauth.features.registration {
        metadata["registration_endpoint"] = json!(base.url(path::REGISTER));
    }
    metadata
}
