//! Turns an MCP server's response into the answer to a call.

use std::borrow::Cow;

use bytes::Bytes;
use doorward_catalog::McpKind;
use doorward_json::{Json, JsonObject, RawJson};
use doorward_proto::tools::v1::{
    Action, Block, Fault, ToolResult, call_tool_response::Answer, content::Kind,
};
use doorward_protocol::{
    call_detail::Reason,
    mcp::{INTERNAL_ERROR, INVALID_PARAMS, MISSING_CAPABILITY, RESOURCE_NOT_FOUND, URL_ELICITATION_REQUIRED},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    downstream::Downstream,
    links::alias,
    questions::question,
    redactor::{Redactor, WITHHELD},
    request_state,
};
use crate::{
    answer::{self, json_rpc_error},
    input::CallInput,
    upstream::{
        redacted::RedactedReply,
        redacted::Wanted,
        reply::{Delivery, Reply},
    },
};

/// The first revision with `resource_link` blocks.
const HAS_LINKS: &str = "2025-06-18";

/// The members of every result that is relayed.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Members<'a> {
    result_type: Option<String>,
    input_requests: Option<RawJson<'a>>,
    request_state: Option<String>,
    content: Option<Vec<RawJson<'a>>>,
    structured_content: Option<RawJson<'a>>,
    is_error: Option<bool>,
    description: Option<String>,
    messages: Option<Vec<Json>>,
    contents: Option<Vec<Json>>,
    completion: Option<Json>,
    #[serde(rename = "_meta")]
    meta: Option<JsonObject>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct BlockHead<'a> {
    r#type: Cow<'a, str>,
    text: Option<String>,
    resource: Option<RawJson<'a>>,
    annotations: Option<RawJson<'a>>,
    #[serde(rename = "_meta")]
    meta: Option<RawJson<'a>>,
}

pub fn redact(downstream: &Downstream<'_>, reply: Reply) -> RedactedReply {
    let (tool, mut delivery) = (downstream.call.tool, reply.delivery);
    let Some(json) = reply.parts.iter().flatten().next().map(|part| part.bytes.clone()) else {
        return RedactedReply::of_bodies(tool, reply, Wanted::default());
    };
    let redactor =
        Redactor { tool, credential: &reply.credential, is_error: delivery != Delivery::Succeeded };
    let (mut answer, reason) = if redactor.is_error {
        (error(downstream, redactor, &json, &reply.summary), Some(Reason::McpError))
    } else if let Some(answer) = result(downstream, redactor, &json) {
        let has_failed =
            matches!(answer, Answer::Result(ToolResult { is_error: true, .. }) | Answer::Fault(_));
        (answer, has_failed.then_some(Reason::McpError))
    } else {
        delivery = Delivery::InDoubt;
        let error = answer::error("The MCP server's answer cannot be passed on to this client.");
        (Answer::Result(error), Some(Reason::ReplyUnreadable))
    };
    if let (Some(warning), Answer::Result(result)) = (delivery.warning(tool), &mut answer)
        && let Some(Kind::Text(text)) = result.content.first_mut().and_then(|it| it.kind.as_mut())
    {
        text.extend([" ", warning]);
    }
    RedactedReply::new(answer, delivery, reason)
}

fn result(downstream: &Downstream<'_>, redactor: Redactor<'_>, json: &Bytes) -> Option<Answer> {
    let (mut members, input): (Members<'_>, _) = (serde_json::from_slice(json).ok()?, downstream.call.input);
    let meta = members.meta.take().and_then(|JsonObject(meta)| redactor.meta(meta)).unwrap_or_default();
    let relayed = match (members.result_type.as_deref(), redactor.tool.kind().feature()) {
        (Some("input_required"), _) => return input_required(downstream, redactor, members),
        (Some(other), _) if other != "complete" => return None,
        // A tool may also be asked for a resource that it has linked to.
        (_, None) if members.contents.is_none() || input.action == Action::CallTool => {
            let result = tool_result(downstream, redactor, members, json)?;
            return Some(Answer::Result(ToolResult { meta, ..result }));
        }
        _ if input.action == Action::Complete => json!({ "completion": members.completion? }),
        (_, Some(McpKind::Prompt)) => {
            let message = |Json(it): &Json| json!({ "role": it["role"], "content": for_client(input, redactor.block(&it["content"])) });
            let mut prompt = json!({ "messages": Value::from_iter(members.messages?.iter().map(message)) });
            if let Some(description) = members.description.and_then(|text| redactor.text(&text)) {
                prompt["description"] = description.into();
            }
            prompt
        }
        _ => match members
            .contents?
            .iter()
            .map(|Json(it)| redactor.resource(it, &input.name))
            .collect::<Option<Vec<_>>>()
        {
            Some(contents) if contents.is_empty() => {
                return Some(json_rpc_error(RESOURCE_NOT_FOUND, "Resource not found."));
            }
            Some(contents) => json!({ "contents": contents }),
            None => return Some(json_rpc_error(INTERNAL_ERROR, WITHHELD)),
        },
    };
    Some(answer::members(&relayed))
}

fn input_required(
    downstream: &Downstream<'_>,
    redactor: Redactor<'_>,
    members: Members<'_>,
) -> Option<Answer> {
    let mut round = Map::new();
    round.extend(
        members
            .input_requests
            .filter(|_| !redactor.redacts())
            .and_then(|it| Some(("inputRequests".to_owned(), it.to_value()?))),
    );
    // An approval passes to whoever returns the state, so there is one even if the server needs none.
    if members.request_state.is_some() || (!round.is_empty() && redactor.tool.may_need_approval()) {
        let state = request_state::seal(
            &downstream.relay.sealer,
            downstream.call.input,
            members.request_state.as_deref(),
        );
        round.insert("requestState".to_owned(), state.into());
    }
    let can_go_on = downstream.is_modern()
        && !round.is_empty()
        && !(redactor.redacts() && members.input_requests.is_some());
    can_go_on.then(|| Answer::InputRequired(Value::from(round).to_string().into()))
}

fn tool_result(
    downstream: &Downstream<'_>,
    redactor: Redactor<'_>,
    members: Members<'_>,
    json: &Bytes,
) -> Option<ToolResult> {
    let (input, is_error) = (downstream.call.input, members.is_error == Some(true));
    let redactor = Redactor { is_error, ..redactor };
    let share = |raw: RawJson<'_>| json.slice_ref(raw.get().as_bytes());
    let structured = members.structured_content.map(|raw| redactor.structured(share(raw)));
    let blocks = members.content.unwrap_or_default();
    // Text beside structured content says the same in a shape that the redaction was not written for.
    if structured.is_some() && (blocks.is_empty() || (redactor.redacts() && !is_error)) {
        let is_lost = structured == Some(None) && redactor.tool.is_read_only();
        let links = blocks.iter().filter_map(|raw| aliased_link(downstream, &raw.to_value()?));
        let links = links.filter_map(|link| block(for_client(input, link).to_string().into()));
        let data = structured?.map_or_else(|| Kind::Text(WITHHELD.to_owned()), Kind::Json);
        return Some(answer::result(is_error || is_lost, [data].into_iter().chain(links)));
    }
    let is_untouched = !redactor.redacts() && !is_error && input.client.revision.as_str() >= HAS_LINKS;
    let blocks = blocks.into_iter().map(|raw| match is_untouched {
        true => block(share(raw)),
        false => {
            let given = raw.to_value()?;
            let shown = aliased_link(downstream, &given).unwrap_or_else(|| redactor.block(&given));
            block(for_client(input, shown).to_string().into())
        }
    });
    let blocks = blocks.collect::<Option<Vec<_>>>()?;
    let is_lost = redactor.redacts()
        && !blocks.is_empty()
        && blocks.iter().all(|it| matches!(it, Kind::Text(text) if text == WITHHELD));
    // An error would make a model write twice.
    let is_error = is_error || (is_lost && redactor.tool.is_read_only());
    Some(answer::result(is_error, blocks.into_iter().chain(structured.flatten().map(Kind::Structured))))
}

/// A link in the result of a tool with redactions. Its URI, name and description could each hold any field.
fn aliased_link(downstream: &Downstream<'_>, block: &Value) -> Option<Value> {
    let is_aliased = block["type"] == "resource_link" && !downstream.call.tool.redactions().is_empty();
    let uri =
        alias(downstream.relay, &downstream.call.input.caller, block["uri"].as_str().filter(|_| is_aliased)?);
    Some(json!({ "type": "resource_link", "uri": uri, "name": "linked resource" }))
}

/// A legacy server's error that asks for pages to be opened, as a round for a modern client. It is not repeated.
fn url_round(downstream: &Downstream<'_>, error: &Value) -> Option<Answer> {
    let is_first = downstream.is_modern() && downstream.call.input.client.input_responses.is_empty();
    let asked = error["data"]["elicitations"].as_array().filter(|all| is_first && !all.is_empty())?;
    let capabilities = downstream.capabilities(true);
    let request = |(at, params): (usize, &Value)| {
        Some((format!("url{at}"), question("elicitation/create", params.clone(), &capabilities, true)?))
    };
    let requests: Map<_, _> = asked.iter().enumerate().map(request).collect::<Option<_>>()?;
    let state = request_state::seal(&downstream.relay.sealer, downstream.call.input, None);
    Some(Answer::InputRequired(
        json!({ "inputRequests": requests, "requestState": state }).to_string().into(),
    ))
}

fn block(json: Bytes) -> Option<Kind> {
    let BlockHead { r#type, text, resource, annotations, meta } = serde_json::from_slice(&json).ok()?;
    let embeds_text = resource
        .is_some_and(|it| doorward_json::parse_object(it.get()).is_ok_and(|it| it.contains_key("text")));
    Some(match text {
        Some(text) if r#type == "text" && annotations.or(meta).is_none() => Kind::Text(text),
        text => {
            let is_text = text.is_some() || embeds_text || r#type == "resource_link";
            Kind::Block(Block { is_text, json: json.clone() })
        }
    })
}

fn for_client(input: &CallInput, block: Value) -> Value {
    let is_unknown = block["type"] == "resource_link" && input.client.revision.as_str() < HAS_LINKS;
    if is_unknown { json!({ "type": "text", "text": block.to_string() }) } else { block }
}

/// Only an error that the client can act on stays one. A model is shown the rest.
fn error(downstream: &Downstream<'_>, redactor: Redactor<'_>, json: &Bytes, summary: &str) -> Answer {
    let CallInput { action, client, .. } = downstream.call.input;
    let error = doorward_json::parse(json).unwrap_or_default();
    let Some(code) = error["code"].as_i64().and_then(|code| i32::try_from(code).ok()) else {
        return Answer::Result(answer::error(summary));
    };
    if code == URL_ELICITATION_REQUIRED
        && let Some(round) = url_round(downstream, &error)
    {
        return round;
    }
    let message = error["message"].as_str().and_then(|text| redactor.text(text));
    let message =
        message.unwrap_or_else(|| "Its message was withheld, since it could hold private fields.".to_owned());
    let data = error
        .get("data")
        .and_then(|data| redactor.value(data))
        .map(|data| data.to_string())
        .unwrap_or_default();
    let is_for_the_client = match code {
        MISSING_CAPABILITY => client.is_modern && !redactor.redacts(),
        URL_ELICITATION_REQUIRED => {
            !client.is_modern && client.revision.as_str() > HAS_LINKS && !redactor.redacts()
        }
        INVALID_PARAMS => *action != Action::CallTool || !client.input_responses.is_empty(),
        RESOURCE_NOT_FOUND => *action == Action::ReadResource,
        _ => false,
    };
    match code {
        _ if !is_for_the_client => Answer::Result(answer::error(
            format!("The MCP server answered with error {code}: {message}\n{data}").trim_end(),
        )),
        INVALID_PARAMS | RESOURCE_NOT_FOUND if *action == Action::ReadResource => {
            json_rpc_error(RESOURCE_NOT_FOUND, message)
        }
        _ => Answer::Fault(Fault { code, message, data: data.into() }),
    }
}
