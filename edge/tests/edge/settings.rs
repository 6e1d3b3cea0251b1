//! The `[mcp]` section.

use doorward_edge::McpSettings;
use http::Method;
use serde_json::json;

use crate::harness::*;

#[test]
fn a_wrong_setting_is_refused_with_its_cause() {
    let cases = [
        (json!({"revisions": []}), "at least one"),
        (json!({"revisions": ["2024-11-05"]}), "expected one of 2026-07-28, "),
        (json!({"allowed_origins": ["app.example.com"]}), "expected an origin"),
        (json!({"allowed_origins": ["https://app.example.com/page"]}), "expected an origin"),
        (json!({"allowed_origins": ["https://*.example.com"]}), "expected an origin"),
        (json!({"anonymous": true}), "unknown field"),
    ];
    for (section, cause) in cases {
        let error = serde_json::from_value::<McpSettings>(section).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_revision_that_is_switched_off_is_neither_served_nor_offered() {
    let edge = Edge::with(json!({"revisions": [LEGACY[1]]})).await;
    assert_eq!(edge.initialize(LEGACY[2]).result().await["protocolVersion"], LEGACY[1]);
    assert_eq!(edge.list(LEGACY[1]).status().await, 200);
    for revision in [LEGACY[0], LEGACY[2], MODERN] {
        let reply = edge.list(revision).send().await;
        assert_eq!(reply.codes(), (400, -32022));
        assert_eq!(reply.error()["data"], json!({"supported": [LEGACY[1]], "requested": revision}));
    }
}

#[tokio::test]
async fn with_only_the_modern_revision_there_is_no_handshake() {
    let edge = Edge::with(json!({"revisions": [MODERN]})).await;
    assert_eq!(edge.initialize(LEGACY[2]).codes().await, (400, -32022));
    assert_eq!(edge.http(Method::DELETE, "/mcp").header(SESSION, "old").status().await, 405);
    assert_eq!(
        edge.request(MODERN, "server/discover", json!({})).result().await["supportedVersions"],
        json!([MODERN])
    );
}
