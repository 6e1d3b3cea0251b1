//! What any answer of an MCP endpoint must be.

use std::collections::BTreeMap;

use serde_json::{Value, value::RawValue};

/// Whether the body has a result. It must hold well-formed responses, none of which reports an internal error.
pub fn has_result(body: &str) -> bool {
    type Response<'a> = BTreeMap<String, &'a RawValue>;
    let body =
        body.split_once("data: ").filter(|_| !body.starts_with(['{', '['])).map_or(body, |(_, data)| data);
    let responses = serde_json::from_str(body).or_else(|_| serde_json::from_str(body).map(|one| vec![one]));
    let responses: Vec<Response<'_>> = responses.unwrap_or_else(|_| panic!("{body}"));
    for response in &responses {
        assert_eq!(response["jsonrpc"].get(), r#""2.0""#);
        match (response.get("result"), response.get("error")) {
            (Some(result), None) => {
                assert!(
                    response.contains_key("id") && !result.get().contains("audit trail is unavailable"),
                    "{body}"
                );
            }
            (None, Some(error)) => {
                let error: Value = serde_json::from_str(error.get()).expect("an error is JSON");
                assert!(
                    error["code"].is_i64() && error["code"] != -32603 && error["message"].is_string(),
                    "{body}"
                );
            }
            _ => panic!("{body}"),
        }
    }
    responses.iter().any(|response| response.contains_key("result"))
}
