//! Tool lists and results, as each revision and each `Accept` header gets them.

use doorward_proto::tools::v1::{Blob, ToolResult, content::Kind};
use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};
use tonic::Status;

use crate::{fakes::tools::result, harness::*};

impl Edge {
    async fn relay(&self, revision: &str, result: ToolResult) -> Value {
        *self.tools.canned.lock().unwrap() = result;
        self.call(revision, "canned").result().await
    }
}

#[tokio::test]
async fn json_is_text_and_also_structured_where_the_revision_has_that() {
    let edge = Edge::start().await;
    let (object, array) = (json!({"a": "\"b\""}), json!([1, 2]));
    let wrapped = json!({"result": array});
    let expected = [
        (None, None),
        (Some(&object), Some(&wrapped)),
        (Some(&object), Some(&wrapped)),
        (Some(&object), Some(&array)),
    ];
    for (revision, (for_object, for_array)) in ALL.into_iter().zip(expected) {
        for (value, structured) in [(&object, for_object), (&array, for_array)] {
            let answer = edge.relay(revision, result([Kind::Json(value.to_string().into())])).await;
            assert_eq!(answer["content"], json!([{"type": "text", "text": value.to_string()}]));
            assert_eq!(answer.get("structuredContent"), structured, "{revision}");
            assert_eq!(answer.get("resultType").is_some(), revision == MODERN);
        }
    }
}

#[tokio::test]
async fn an_error_result_has_no_structured_content() {
    let edge = Edge::start().await;
    let answer = edge.relay(MODERN, ToolResult { is_error: true, ..result([Kind::Json("{}".into())]) }).await;
    assert_eq!((&answer["isError"], answer.get("structuredContent")), (&json!(true), None));
}

#[tokio::test]
async fn blobs_become_images_sounds_or_resources() {
    let edge = Edge::start().await;
    let blob = |kind: &str| {
        Kind::Blob(Blob { media_type: kind.into(), data: vec![0, 255].into(), uri: "x:y".into() })
    };
    let answer = edge.relay(LEGACY[0], result(["image/png", "audio/wav", "application/pdf"].map(blob))).await;
    let expected = json!([
        {"type": "image", "mimeType": "image/png", "data": "AP8="},
        {"type": "audio", "mimeType": "audio/wav", "data": "AP8="},
        {"type": "resource", "resource": {"uri": "x:y", "mimeType": "application/pdf", "blob": "AP8="}},
    ]);
    assert_eq!(answer["content"], expected);
}

#[tokio::test]
async fn ids_and_numbers_keep_every_digit() {
    let edge = Edge::start().await;
    let arguments = r#"{"n":123456789012345678901234567890.10}"#;
    for id in ["0", "-7", "18446744073709551616123", r#""1""#, r#""\u00e9\"""#] {
        let params = format!(r#"{{"name":"\u0065cho","arguments":{arguments}}}"#);
        let body = format!(r#"{{"jsonrpc":"2.0","id": {id} ,"method":"tools\/call","params":{params}}}"#);
        let text = edge.post(body).header(VERSION, LEGACY[2]).send().await.text;
        assert!(text.contains(&format!(r#""id":{id},"#)) && text.contains(arguments), "{text}");
    }
}

#[tokio::test]
async fn any_text_of_any_length_survives() {
    let edge = Edge::start().await;
    let mut runner = TestRunner::deterministic();
    let texts = ("[a\"\\\\\n\r\t\u{0}\u{8}\u{1f}é€😀]{0,12}", prop_oneof![0..3_usize, 600..4000_usize]);
    for _ in 0..60 {
        let (unit, times) = texts.new_tree(&mut runner).unwrap().current();
        let text = unit.repeat(times);
        let value = json!({"text": text});
        let answer = edge
            .relay(MODERN, result([Kind::Text(text.clone()), Kind::Json(value.to_string().into())]))
            .await;
        assert_eq!(answer["content"][0]["text"], text);
        assert_eq!(answer["content"][1]["text"], value.to_string());
        assert_eq!(answer["structuredContent"], value);
    }
}

#[tokio::test]
async fn invalid_arguments_reach_the_model_from_2025_11_25() {
    let edge = Edge::start().await;
    for revision in &ALL[..2] {
        let reply = edge.call(revision, "picky").send().await;
        assert_eq!((reply.status, reply.error()), (200, json!({"code": -32602, "message": "Rejected."})));
    }
    for revision in &ALL[2..] {
        let answer = edge.call(revision, "picky").result().await;
        assert_eq!((&answer["isError"], &answer["content"][0]["text"]), (&json!(true), &json!("Rejected.")));
    }
}

#[tokio::test]
async fn unknown_tools_malformed_calls_and_bad_cursors_are_protocol_errors() {
    let edge = Edge::start().await;
    for revision in ALL {
        for params in
            [json!({"name": "nope"}), json!({}), json!({"name": 1}), json!({"name": "echo", "arguments": []})]
        {
            assert_eq!(edge.request(revision, "tools/call", params).codes().await, (200, -32602));
        }
        assert_eq!(edge.request(revision, "tools/list", json!({"cursor": "2"})).codes().await, (200, -32602));
        let answer =
            edge.request(revision, "tools/call", json!({"name": "echo", "arguments": null})).result().await;
        assert_eq!(answer["content"][0]["text"], "{}");
    }
}

#[tokio::test]
async fn a_failed_call_says_that_a_write_is_in_doubt_and_nothing_of_the_cause() {
    let edge = Edge::start().await;
    for (revision, tool) in
        [(MODERN, "broken"), (MODERN, "panics"), (LEGACY[2], "broken"), (LEGACY[2], "panics")]
    {
        let reply = edge.call(revision, tool).send().await;
        let (error, id) = (reply.error(), &reply.json()["id"]);
        let (message, trace_id) =
            (error["message"].as_str().unwrap(), error["data"]["traceId"].as_str().unwrap());
        assert_eq!((reply.codes(), id, trace_id.len()), ((200, -32603), &json!(1), 32));
        assert!(message.contains("may or may not") && message.ends_with(trace_id), "{message}");
        assert!(!reply.text.contains("SELECT"));
    }
}

#[tokio::test]
async fn a_failed_list_gives_a_trace_id_and_nothing_of_the_cause() {
    let edge = Edge::start().await;
    let failures: [(fn() -> Status, _); 3] = [
        (|| Status::unavailable("SELECT"), 503),
        (|| Status::internal("SELECT"), 200),
        (|| panic!("SELECT"), 200),
    ];
    for (failure, status) in failures {
        *edge.tools.list_failure.lock().unwrap() = Some(failure);
        let reply = edge.list(MODERN).send().await;
        assert_eq!(reply.codes(), (status, -32603));
        assert_eq!(reply.error()["data"]["traceId"].as_str().unwrap().len(), 32);
        assert!(!reply.text.contains("SELECT"));
    }
}

#[tokio::test]
async fn a_tool_has_only_the_members_of_its_revision() {
    let edge = Edge::start().await;
    let members =
        ["name", "description", "inputSchema", "annotations", "title", "outputSchema", "_meta", "icons"];
    let tool =
        |count| members[..count].iter().map(|name| (*name, json!({"type": "object"}))).collect::<Value>();
    *edge.tools.list.lock().unwrap() = vec![tool(8)];
    for (revision, count) in ALL.into_iter().zip([4, 7, 8, 8]) {
        let list = edge.list(revision).token("reader").result().await;
        assert_eq!(list["tools"], json!([tool(count)]), "{revision}");
        assert_eq!(list.as_object().unwrap().len() == 1, revision != MODERN);
    }
}

#[tokio::test]
async fn a_legacy_output_schema_always_fits_the_wrapped_result() {
    let edge = Edge::start().await;
    let array = json!({"type": "array"});
    let wrapped =
        |schema: &Value| json!({"type": "object", "properties": {"result": schema}, "required": ["result"]});
    let either =
        |schema: Value| (schema.clone(), json!({"type": "object", "anyOf": [schema, wrapped(&schema)]}));
    let noted = json!({"properties": {"result": {}, "_note": {}}, "required": ["result", "_note"]});
    let mut wrapped_with_note = wrapped(&array);
    wrapped_with_note["properties"]["_note"] = json!({});
    let cases = [
        (array.clone(), wrapped(&array)),
        (json!({"anyOf": [array, noted]}), wrapped_with_note),
        either(json!({"type": ["object", "null"]})),
        either(json!({"anyOf": [array, {"type": "object"}]})),
        (json!({"type": "array", "items": {"$ref": "#"}}), Value::Null),
    ];
    for (schema, legacy) in cases {
        *edge.tools.list.lock().unwrap() =
            vec![json!({"name": "a", "inputSchema": {}, "outputSchema": schema})];
        assert_eq!(edge.list(LEGACY[2]).result().await["tools"][0]["outputSchema"], legacy);
        assert_eq!(edge.list(MODERN).result().await["tools"][0]["outputSchema"], schema);
    }
}

#[tokio::test]
async fn a_list_is_fetched_once_for_each_tag() {
    let edge = Edge::start().await;
    let length =
        async |token| edge.list(MODERN).token(token).result().await["tools"].as_array().unwrap().len();
    for _ in 0..2 {
        assert_eq!((length("editor").await, length("reader").await), (1, 0));
    }
    assert_eq!(edge.tools.listed.get(), 2);
    *edge.tools.list.lock().unwrap() = vec![json!({"name": "new", "inputSchema": {}}); 500];
    assert_eq!(length("editor").await, 501);

    let batch = edge.list(LEGACY[0]).edit(|it| *it = json!([it, it])).send().await.json();
    assert_eq!((batch[1]["result"]["tools"].as_array().unwrap().len(), &batch[0]), (501, &batch[1]));
}

#[tokio::test]
async fn the_reply_is_of_a_type_that_accept_allows() {
    let edge = Edge::start().await;
    let plain = edge.list(MODERN).send().await.json();
    for accept in
        ["", "*/*", "application/*", "Application/JSON;q=0.5", "text/event-stream, application/json"]
    {
        assert_eq!(edge.list(MODERN).header("accept", accept).send().await.json(), plain, "{accept}");
    }
    for accept in ["text/event-stream", "text/*", "*/*, application/json; q=0.0"] {
        let reply = edge.list(MODERN).header("accept", accept).send().await;
        assert_eq!(reply.header("content-type"), Some("text/event-stream; charset=utf-8"));
        assert_eq!(reply.header("x-accel-buffering"), Some("no"));
        let lines: Vec<_> = reply.text.split('\n').collect();
        let ["event: message", data, "", ""] = lines[..] else { panic!("{}", reply.text) };
        assert_eq!(serde_json::from_str::<Value>(data.strip_prefix("data: ").unwrap()).unwrap(), plain);
    }
    assert_eq!(edge.list(MODERN).header("accept", "text/html").status().await, 406);

    let streamed = |request: Draft| request.header("accept", "text/event-stream").send();
    assert!(streamed(edge.call(MODERN, "nope")).await.text.starts_with("event: message"));
    assert_eq!(streamed(edge.list(MODERN).token("junk")).await.codes(), (401, -31001));
}
