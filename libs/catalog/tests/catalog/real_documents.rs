//! Vendors' own documents, which `scripts/test` takes from npm and PyPI.

use std::path::Path;

use doorward_catalog::{Catalog, Tool};
use serde_json::{Value, json};

use crate::strict;
use crate::support::{BASE, Fixture, assert_has, body_text, call, definition, location, parse};

pub fn vendor(name: &str) -> Fixture {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools/documents").join(name);
    let document = std::fs::read(path).unwrap_or_else(|error| panic!("{name}: {error}; run scripts/test"));
    let elsewhere = ["uploads.github.com", "account.box.com", "upload.box.com", "dl.boxcloud.com"];
    let elsewhere = elsewhere.map(|host| format!("https://{host}").parse().unwrap());
    Fixture::named(name, document).options(|it| it.allowed_origins.extend(elsewhere))
}

/// Every operation is a tool that strict clients accept, and whose validator compiles.
fn served(name: &str, operations: usize) -> Catalog {
    let catalog = vendor(name).try_build().unwrap();
    strict::check_catalog(&catalog);
    assert_eq!(catalog.tools().len(), operations, "{name}");
    for tool in catalog.tools() {
        if let Err(message) = call(tool, json!({})) {
            assert!(!message.contains("unusable"), "{}: {message}", tool.name());
        }
    }
    catalog
}

fn url(catalog: &Catalog, tool: &str, arguments: Value) -> String {
    call(catalog.get(tool).unwrap(), arguments).unwrap().url.as_str().strip_prefix(BASE).unwrap().into()
}

#[test]
#[ignore = "needs vendors' documents"]
fn every_operation_is_served() {
    let counts = [
        ("asana.json", 167),
        ("box.json", 260),
        ("notion.json", 24),
        ("slack.json", 174),
        ("spotify.json", 88),
    ];
    for (name, operations) in counts {
        served(name, operations);
    }
}

#[test]
#[ignore = "needs vendors' documents"]
fn docker_takes_an_archive_as_bytes() {
    let api = served("docker.json", 105);
    let arguments = json!({ "id": "c", "path": "/tmp", "body": "aGk=" });
    let request = call(api.get("PutContainerArchive").unwrap(), arguments).unwrap();
    assert_eq!(request.url.path(), "/v1.33/containers/c/archive");
    assert_eq!(body_text(&request), "hi");
}

#[test]
#[ignore = "needs vendors' documents"]
fn jupyter_lists_its_root_and_saves_a_notebook_once_told_how() {
    let strict = served("jupyter.yaml", 32);
    let (list, save) = ("get_api_contents_by_path", "put_api_contents_by_path");
    let notebook = json!({ "path": "a.ipynb", "type": "notebook", "content": { "cells": [] } });
    assert!(call(strict.get(list).unwrap(), json!({ "path": "" })).is_err());
    assert!(call(strict.get(save).unwrap(), notebook.clone()).is_err());

    let rules = json!({ list: { "allow_empty_path": ["path"] }, save: { "validation": "relaxed" } });
    let api = vendor("jupyter.yaml").rules(rules).build();
    assert_eq!(url(&api, list, json!({ "path": "" })), "/api/contents/");
    let request = call(api.get(save).unwrap(), notebook).unwrap();
    assert_eq!(body_text(&request), r#"{"type":"notebook","content":{"cells":[]}}"#);
}

#[test]
#[ignore = "needs vendors' documents"]
fn the_overlay_in_the_manual_lets_jupyter_save_a_notebook() {
    let manual = include_str!("../../../../docs/openapi.md");
    let overlay = manual.split("```yaml").nth(1).unwrap().split("```").next().unwrap();
    let fixture = vendor("jupyter.yaml").options(|it| it.overlays.push(location("fix.yaml")));
    let api = fixture.file("fix.yaml", overlay).build();
    let request = call(api.get("put_api_contents_by_path").unwrap(), json!({ "path": "a", "content": {} }));
    assert_eq!(body_text(&request.unwrap()), r#"{"content":{}}"#);
}

#[test]
#[ignore = "needs vendors' documents"]
fn kubernetes_gets_json_for_any_type_and_a_merge_patch_for_an_object() {
    let api = vendor("kubernetes.json").with(|it| it.policy.include.push("/apis/apps/v1/*".into())).build();
    let create = api.get("createAppsV1NamespacedDeployment").unwrap();
    let request = call(create, json!({ "namespace": "n", "metadata": { "name": "web" } })).unwrap();
    assert_eq!(request.headers["content-type"], "application/json");
    let patch = api.get("patchAppsV1NamespacedDeployment").unwrap();
    let request = call(patch, json!({ "namespace": "n", "name": "web", "body": { "spec": {} } })).unwrap();
    assert_eq!(request.headers["content-type"], "application/merge-patch+json");
}

#[test]
#[ignore = "needs vendors' documents"]
fn openai_takes_an_ordinary_chat() {
    let api = served("openai.json", 28);
    let chat = json!({ "model": "gpt-4o", "messages": [{ "role": "user", "content": "Hello" }] });
    let tool = api.get("createChatCompletion").unwrap();
    assert_eq!(parse(&body_text(&call(tool, chat.clone()).unwrap())), chat);
    let message = call(tool, json!({ "model": "gpt-4o", "messages": [{ "role": "user" }] })).unwrap_err();
    assert_has(&message, "`messages[0].content` is required");
}

#[test]
#[ignore = "needs vendors' documents"]
fn petstore_keeps_a_large_id_and_hides_its_api_key() {
    let api = served("petstore.yaml", 20);
    assert_eq!(url(&api, "getPetById", json!({ "petId": "9007199254740993" })), "/v2/pet/9007199254740993");
    // The document declares its API key as a parameter too.
    assert!(definition(api.get("deletePet").unwrap())["inputSchema"]["properties"].get("api_key").is_none());
}

#[test]
#[ignore = "needs vendors' documents"]
fn twilio_takes_forms_and_comparisons() {
    let api = served("twilio.json", 195);
    let account = format!("AC{}", "0".repeat(32));
    let arguments = json!({ "AccountSid": account, "To": "+15550100", "Body": "a b" });
    let request = call(api.get("CreateMessage").unwrap(), arguments).unwrap();
    assert!(request.url.as_str().starts_with(BASE));
    assert_eq!(body_text(&request), "Body=a%20b&To=%2B15550100");
    let target = url(&api, "ListCall", json!({ "AccountSid": account, "StartTime_lt": "2026-01-01" }));
    assert_has(&target, "?StartTime%3C=2026-01-01");
}

/// The examples of the operation's JSON body.
fn request_examples(document: &Value, tool: &Tool) -> Vec<Value> {
    let resolved = |value: &'_ Value| match value["$ref"].as_str() {
        Some(reference) => document.pointer(&reference[1..]).unwrap().clone(),
        None => value.clone(),
    };
    let operation = &document["paths"][tool.path()][tool.kind().as_str().to_lowercase()];
    let content = &resolved(&operation["requestBody"])["content"]["application/json"];
    let named =
        content["examples"].as_object().into_iter().flatten().map(|(_, it)| resolved(it)["value"].take());
    let examples = named.chain([content["example"].clone(), resolved(&content["schema"])["example"].take()]);
    examples.filter(Value::is_object).collect()
}

#[test]
#[ignore = "needs vendors' documents"]
fn the_bodies_in_vendors_own_examples_are_accepted() {
    for name in ["docker.json", "github.json"] {
        let fixture = vendor(name);
        let (catalog, document) = (fixture.try_build().unwrap(), fixture.document());
        let mut tried = 0;
        for tool in catalog.tools() {
            let arguments = definition(tool)["inputSchema"]["properties"].take();
            let is_whole = |example: &Value| {
                example.get("body").is_none()
                    && !["string", "array"].iter().any(|it| arguments["body"]["type"] == *it)
            };
            for example in request_examples(&document, tool) {
                let argument =
                    |name: &String| Some(format!("body_{name}")).filter(|it| arguments.get(it).is_some());
                let fields = example.as_object().unwrap().iter();
                let given: Value = match arguments.get("body").is_some() && is_whole(&example) {
                    true => json!({ "body": example }),
                    false => fields
                        .map(|(name, value)| (argument(name).unwrap_or(name.clone()), value.clone()))
                        .collect(),
                };
                // The parameters are not part of the example.
                let is_parameter = |line: &str| {
                    let name = line.strip_prefix("- `").and_then(|rest| rest.strip_suffix("` is required"));
                    name.is_some_and(|name| name == "version" || tool.path().contains(&format!("{{{name}}}")))
                };
                let message = call(tool, given).err().unwrap_or_default();
                assert!(message.lines().skip(1).all(is_parameter), "{}: {message}", tool.name());
                tried += 1;
            }
        }
        assert!(tried > 5, "{name}");
    }
}
