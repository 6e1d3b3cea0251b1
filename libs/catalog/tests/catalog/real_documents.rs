//! Vendors' own documents, from `DOORWARD_TEST_OPENAPI` or else a folder beside the repository.
//! The tests do nothing where there are none.

use std::path::{Path, PathBuf};

use doorward_catalog::{Catalog, Location, OpenApiOptions, SourceKind, SourceSpec};
use serde_json::{Value, json};

use crate::strict;
use crate::support::{BASE, assert_has, body_text, call, definition, parse};

pub fn load(name: &str, rules: Value, overlay: Option<&str>) -> Option<Catalog> {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/openapi");
    let folder = std::env::var_os("DOORWARD_TEST_OPENAPI").map_or(beside, PathBuf::from);
    if !folder.join(name).exists() {
        eprintln!("skipped: {} is absent", folder.join(name).display());
        return None;
    }
    let mut spec =
        SourceSpec { base_url: BASE.parse().ok(), ..SourceSpec::new("api", Location::new(name, &folder)) };
    let overlays = Vec::from_iter(overlay.map(|_| Location::File("overlay".into())));
    spec.kind = SourceKind::OpenApi(OpenApiOptions { overlays, ..OpenApiOptions::default() });
    let mut read = |location: &Location| match overlay {
        Some(overlay) if location.to_string() == "overlay" => Ok(overlay.into()),
        _ => std::fs::read(location.to_string()).map_err(|error| error.to_string()),
    };
    Some(Catalog::build(&[spec], &crate::support::policy(rules), &mut read).unwrap())
}

/// Every operation is a tool that strict clients accept, and whose validator compiles.
fn served(name: &str, operations: usize) -> Option<Catalog> {
    let catalog = load(name, json!({}), None)?;
    strict::check_catalog(&catalog);
    assert_eq!(catalog.tools().len(), operations);
    for tool in catalog.tools() {
        if let Err(invalid) = crate::support::call(tool, json!({})) {
            let message = invalid.to_string();
            assert!(!message.contains("unusable"), "{}: {message}", tool.name());
        }
    }
    Some(catalog)
}

fn url(catalog: &Catalog, tool: &str, arguments: Value) -> String {
    call(catalog.get(tool).unwrap(), arguments).unwrap().url.as_str().strip_prefix(BASE).unwrap().into()
}

#[test]
fn alertmanager_keeps_its_base_path_and_repeats_filters() {
    let Some(api) = served("alertmanager.yaml", 9) else { return };
    let target = url(&api, "getSilences", json!({ "filter": ["a=1", "b=2"] }));
    assert_eq!(target, "/api/v2/silences?filter=a%3D1&filter=b%3D2");
}

#[test]
fn docker_takes_an_archive_as_bytes() {
    let Some(api) = served("docker-engine.yaml", 108) else { return };
    let arguments = json!({ "id": "c", "path": "/tmp", "body": "aGk=" });
    let request = call(api.get("PutContainerArchive").unwrap(), arguments).unwrap();
    assert_eq!(request.url.path(), "/v1.56/containers/c/archive");
    assert_eq!(request.headers["content-type"], "application/x-tar");
    assert_eq!(body_text(&request), "hi");
}

#[test]
fn jupyter_lists_its_root_and_saves_a_notebook_once_told_how() {
    let Some(strict) = served("jupyter-server.yaml", 32) else { return };
    let (list, save) = ("get_api_contents_by_path", "put_api_contents_by_path");
    let notebook = json!({ "path": "a.ipynb", "type": "notebook", "content": { "cells": [] } });
    assert!(call(strict.get(list).unwrap(), json!({ "path": "" })).is_err());
    assert!(call(strict.get(save).unwrap(), notebook.clone()).is_err());

    let rules = json!({ list: { "allow_empty_path": ["path"] }, save: { "validation": "relaxed" } });
    let api = load("jupyter-server.yaml", rules, None).unwrap();
    assert_eq!(url(&api, list, json!({ "path": "" })), "/api/contents/");
    let request = call(api.get(save).unwrap(), notebook).unwrap();
    assert_eq!(body_text(&request), r#"{"type":"notebook","content":{"cells":[]}}"#);
}

#[test]
fn kubernetes_gets_json_for_any_type_and_a_merge_patch_for_an_object() {
    let Some(api) = served("kubernetes-apps-v1.json", 77) else { return };
    let create = api.get("createAppsV1NamespacedDeployment").unwrap();
    let request = call(create, json!({ "namespace": "n", "metadata": { "name": "web" } })).unwrap();
    assert_eq!(request.headers["content-type"], "application/json");
    let patch = api.get("patchAppsV1NamespacedDeployment").unwrap();
    let request = call(patch, json!({ "namespace": "n", "name": "web", "body": { "spec": {} } })).unwrap();
    assert_eq!(request.headers["content-type"], "application/merge-patch+json");
}

#[test]
fn notion_is_served() {
    served("notion.json", 24);
}

#[test]
fn openai_keeps_the_query_in_a_path_key_and_takes_an_ordinary_chat() {
    let Some(api) = served("openai.yaml", 288) else { return };
    let beta =
        api.tools().iter().find(|tool| tool.path() == "/responses/{response_id}/cancel?beta=true").unwrap();
    assert_eq!(url(&api, beta.name(), json!({ "response_id": "r" })), "/v1/responses/r/cancel?beta=true");
    let chat = json!({ "model": "gpt-4o", "messages": [{ "role": "user", "content": "Hello" }] });
    let tool = api.get("createChatCompletion").unwrap();
    assert_eq!(parse(&body_text(&call(tool, chat.clone()).unwrap())), chat);
    let refusal = call(tool, json!({ "model": "gpt-4o", "messages": [{ "role": "user" }] })).unwrap_err();
    assert_has(&refusal, "`messages[0].content` is required");
}

#[test]
fn petstore_is_served() {
    let Some(api) = served("petstore.yaml", 19) else { return };
    assert_eq!(
        url(&api, "getPetById", json!({ "petId": "9007199254740993" })),
        "/api/v3/pet/9007199254740993"
    );
    // The document declares its API key as a parameter too.
    assert!(definition(api.get("deletePet").unwrap())["inputSchema"]["properties"].get("api_key").is_none());
}

#[test]
fn prefect_is_served() {
    served("prefect.json", 179);
}

#[test]
fn prometheus_takes_bracketed_names() {
    let Some(api) = served("prometheus-3.2.yaml", 50) else { return };
    assert_eq!(url(&api, "series", json!({ "match": ["up"] })), "/api/v1/series?match%5B%5D=up");
}

#[test]
fn qdrant_takes_a_filter_deeper_than_is_published() {
    let Some(api) = served("qdrant.json", 69) else { return };
    let nested = |leaf| (0..30).fold(leaf, |inner, _| json!({ "must": [inner] }));
    let count = |leaf| {
        call(api.get("count_points").unwrap(), json!({ "collection_name": "c", "filter": nested(leaf) }))
    };
    assert!(count(json!({ "key": "city", "match": { "value": "Oslo" } })).is_ok());
    assert!(count(json!(7)).is_err());
}

#[test]
fn redocly_is_read_from_many_files() {
    served("redocly-starter/openapi.yaml", 12);
}

#[test]
fn twilio_takes_forms_and_comparisons() {
    let Some(api) = served("twilio-api-v2010.json", 197) else { return };
    let account = format!("AC{}", "0".repeat(32));
    let arguments = json!({ "AccountSid": account, "To": "+15550100", "Body": "a b" });
    let request = call(api.get("CreateMessage").unwrap(), arguments).unwrap();
    assert!(request.url.as_str().starts_with(BASE));
    assert_eq!(body_text(&request), "To=%2B15550100&Body=a%20b");
    let target = url(&api, "ListCall", json!({ "AccountSid": account, "StartTime_lt": "2026-01-01" }));
    assert_has(&target, "?StartTime%3C=2026-01-01");
}

#[test]
fn the_overlay_in_the_manual_lets_jupyter_save_a_notebook() {
    let manual = include_str!("../../../../docs/openapi.md");
    let overlay = manual.split("```yaml").nth(1).unwrap().split("```").next();
    let Some(api) = load("jupyter-server.yaml", json!({}), overlay) else { return };
    let request = call(api.get("put_api_contents_by_path").unwrap(), json!({ "path": "a", "content": {} }));
    assert_eq!(body_text(&request.unwrap()), r#"{"content":{}}"#);
}
