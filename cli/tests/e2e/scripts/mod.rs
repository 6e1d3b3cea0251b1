//! Scripts that a model writes, and tools that are scripts.

mod approvals;
mod language;
mod own_tools;
mod pages;
mod rules;
mod sandbox;
mod slow;

use serde_json::{Value, json};

use crate::harness::{Api, Client, text};

const ON: &str = "[surface]\nscripts = true\n";

async fn run(client: &Client, code: &str) -> Value {
    client.call("run_script", json!({ "code": code })).await
}

async fn resume(client: &Client, stopped: &Value) -> Value {
    client.call("run_script", json!({ "handle": note(stopped)["handle"] })).await
}

/// What a script returned.
#[track_caller]
fn value(result: &Value) -> Value {
    assert_eq!(result["isError"], false, "{result}");
    serde_json::from_str(text(result)).unwrap()
}

/// All that a model reads of a script that failed.
#[track_caller]
fn failure(result: &Value) -> String {
    assert_eq!(result["isError"], true, "{result}");
    Vec::from_iter(result["content"].as_array().unwrap().iter().map(|it| it["text"].as_str().unwrap()))
        .join("\n")
}

#[track_caller]
fn note(result: &Value) -> Value {
    let last = result["content"].as_array().unwrap().last().unwrap();
    serde_json::from_str(last["text"].as_str().unwrap()).unwrap_or_else(|_| panic!("no note in {result}"))
}

/// Each request as its method and its id, such as `PUT a`.
fn requests(api: &Api) -> Vec<String> {
    let id = |path: &str| path.rsplit('/').next().unwrap().to_owned();
    api.received()
        .iter()
        .map(|request| format!("{} {}", request.method(), id(request.uri().path())))
        .collect()
}
