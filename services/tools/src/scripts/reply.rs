//! What a script is told of one of its calls, as JSON.

use std::collections::{BTreeMap, HashMap};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use doorward_catalog::{ReplyMetadata, Tool};
use doorward_proto::tools::v1::{ToolResult, call_tool_response::Answer, content::Kind};
use doorward_protocol::call_detail::Reason;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{answer, call::Step, results::Contents};

const MAX_ERROR_BYTES: usize = 4000;
/// In other arguments, a field such as `start` or `after` is more likely a filter.
const PAGING_OBJECTS: [&str; 6] = ["body", "options", "page", "pagination", "paging", "params"];

/// What comes with a result's data.
#[derive(Serialize)]
struct Facts {
    status: Option<u32>,
    headers: BTreeMap<String, String>,
    has_more: bool,
    next: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<Vec<Parameter>>,
}

/// An argument, or a field of one, as far as paging needs to know it.
#[derive(Serialize)]
struct Parameter {
    path: Vec<String>,
    /// As the API knows it.
    name: String,
    #[serde(rename = "type")]
    kind: String,
    default: Option<Value>,
}

/// `parameters_of` is the tool, if the script asked for an outline of its arguments.
pub fn of_step(step: Step, parameters_of: Option<&Tool>) -> Bytes {
    let Step { answer, reason, status, metadata: ReplyMetadata { headers, has_more, next }, writes, .. } =
        step;
    let status = (status != 0).then_some(status);
    let message = match answer {
        Answer::Result(result) if !result.is_error && reason.is_none() => {
            let parameters = parameters_of.map(|tool| {
                let definition = doorward_json::parse(tool.definition()).unwrap_or_default();
                parameters(&definition["inputSchema"], &[], &tool.wire_names())
            });
            let facts = Facts { status, headers: headers.into_iter().collect(), has_more, next, parameters };
            let facts = serde_json::to_vec(&facts).unwrap_or_default();
            return [br#"{"data":"#, &data(result)[..], b",", facts.get(1..).unwrap_or_default()]
                .concat()
                .into();
        }
        Answer::Result(result) => {
            let Contents { json, text, .. } = Contents::of(result);
            json.iter().fold(text, |all, json| all + "\n" + &answer::text(json)).trim().to_owned()
        }
        Answer::Rejection(rejection) => rejection.message,
        Answer::Fault(fault) => fault.message,
        _ => {
            "The tool asks its client a question, which a script cannot answer. Call it directly.".to_owned()
        }
    };
    let message = doorward_catalog::text::shorten(&message, MAX_ERROR_BYTES);
    let in_doubt = writes.iter().any(|write| write.is_in_doubt);
    let error = json!({ "message": message, "reason": reason, "status": status, "in_doubt": in_doubt });
    json!({ "error": error }).to_string().into()
}

fn parameters(schema: &Value, above: &[String], wire_names: &HashMap<String, String>) -> Vec<Parameter> {
    let mut all = Vec::new();
    for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
        let (path, types) = ([above, std::slice::from_ref(name)].concat(), &schema["type"]);
        if PAGING_OBJECTS.iter().any(|it| it.eq_ignore_ascii_case(name)) {
            all.extend(parameters(schema, &path, &HashMap::new()));
        }
        let types = types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice);
        let kind =
            Vec::from_iter(types.iter().filter_map(Value::as_str).filter(|it| *it != "null")).join(" ");
        let default = schema.get("default").filter(|it| it.is_number());
        let name = wire_names.get(name).unwrap_or(name).clone();
        all.push(Parameter { path, name, kind, default: default.cloned() });
    }
    all
}

/// For a call that did not reach the pipeline.
pub fn of_refusal(reason: Reason, message: &str) -> Bytes {
    json!({ "error": { "message": message, "reason": reason, "status": null, "in_doubt": false } })
        .to_string()
        .into()
}

/// The result's JSON if it has any. Otherwise its text or its file, or a list of those.
fn data(result: ToolResult) -> Bytes {
    let Contents { json: mut values, text, files } = Contents::of(result);
    if values.is_empty() {
        values.extend((!text.is_empty()).then(|| Value::from(text).to_string().into()));
        values.extend(files.into_iter().filter_map(file));
    }
    match values.len() {
        0 => Bytes::from_static(b"null"),
        1 => values.remove(0),
        _ => [b"[", &values.join(&b',')[..], b"]"].concat().into(),
    }
}

/// In the form of an MCP content block, with the data in base64.
fn file(kind: Kind) -> Option<Bytes> {
    match kind {
        Kind::Block(block) => Some(block.json),
        Kind::Blob(blob) => Some(
            json!({ "mimeType": blob.media_type, "data": BASE64_STANDARD.encode(blob.data) })
                .to_string()
                .into(),
        ),
        _ => None,
    }
}
