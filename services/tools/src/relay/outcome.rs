//! Turns an MCP server's response into the answer to a call.

use std::borrow::Cow;

use bytes::Bytes;
use doorward_catalog::Tool;
use doorward_proto::{
    audit::v1::Outcome,
    tools::v1::{Action, Block, Fault, ToolResult, call_tool_response::Answer, content::Kind},
};
use doorward_protocol::mcp::{
    INTERNAL_ERROR, INVALID_PARAMS, MISSING_CAPABILITY, RESOURCE_NOT_FOUND, URL_ELICITATION_REQUIRED,
};
use serde::Deserialize;
use serde_json::{Map, Value, json, value::RawValue};

use super::{
    Relay,
    screen::{Screen, WITHHELD},
};
use crate::{
    call::Context,
    reply::{self, Report},
    upstream::Reply,
};

/// The first revision with `resource_link` blocks.
const HAS_LINKS: &str = "2025-06-18";

/// The members of every result that is relayed.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Members<'a> {
    result_type: Option<String>,
    input_requests: Option<&'a RawValue>,
    request_state: Option<String>,
    content: Option<Vec<&'a RawValue>>,
    structured_content: Option<&'a RawValue>,
    is_error: Option<bool>,
    description: Option<String>,
    messages: Option<Vec<Value>>,
    contents: Option<Vec<Value>>,
    completion: Option<Value>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct BlockHead<'a> {
    r#type: Cow<'a, str>,
    text: Option<String>,
    resource: Option<&'a RawValue>,
    annotations: Option<&'a RawValue>,
    #[serde(rename = "_meta")]
    meta: Option<&'a RawValue>,
}

pub fn fault(code: i32, message: impl Into<String>) -> Answer {
    Answer::Fault(Fault { code, message: message.into(), data: Bytes::new() })
}

pub fn report(context: Context<'_>, tool: &Tool, reply: Reply) -> Report {
    let Some(json) = reply.parts.iter().flatten().next().map(|part| part.bytes.clone()) else {
        return Report::answered(tool, reply);
    };
    let screen = Screen { tool, credential: &reply.credential, is_complaint: !reply.succeeded };
    let answer = if reply.succeeded {
        result(context, screen, &json)
    } else {
        Some(error(context, screen, &json, &reply.summary))
    };
    let (result, instead) = match answer {
        Some(Answer::Result(result)) => (result, None),
        Some(other) => (ToolResult::default(), Some(other)),
        None => {
            let advice = if tool.is_read_only() { "" } else { reply::IN_DOUBT };
            let message = format!("The MCP server's answer cannot be passed on to this client. {advice}");
            (reply::error(message.trim_end()), None)
        }
    };
    let has_failed = result.is_error || matches!(instead, Some(Answer::Fault(_)));
    Report {
        result,
        instead,
        outcome: if has_failed { Outcome::Error } else { Outcome::Ok },
        status: reply.status,
    }
}

fn result(context: Context<'_>, screen: Screen<'_>, json: &Bytes) -> Option<Answer> {
    let (members, relay): (Members<'_>, _) = (serde_json::from_slice(json).ok()?, context.relay);
    let relayed = match (members.result_type.as_deref(), screen.tool.kind().feature()) {
        (Some("input_required"), _) => return input_required(context, screen, members),
        (Some(other), _) if other != "complete" => return None,
        (_, None) => return tool_result(context, screen, members, json).map(Answer::Result),
        _ if relay.action == Action::Complete => json!({ "completion": members.completion? }),
        (_, Some(doorward_catalog::McpKind::Prompt)) => {
            let message = |it: &Value| json!({ "role": it["role"], "content": for_client(context, screen.block(&it["content"])) });
            let mut prompt = json!({ "messages": Value::from_iter(members.messages?.iter().map(message)) });
            if let Some(description) = members.description.and_then(|text| screen.text(&text)) {
                prompt["description"] = description.into();
            }
            prompt
        }
        _ => match members
            .contents?
            .iter()
            .map(|it| screen.resource(it, &relay.name))
            .collect::<Option<Vec<_>>>()
        {
            Some(contents) if contents.is_empty() => {
                return Some(fault(RESOURCE_NOT_FOUND, "Resource not found."));
            }
            Some(contents) => json!({ "contents": contents }),
            None => return Some(fault(INTERNAL_ERROR, WITHHELD)),
        },
    };
    Some(Answer::Members(relayed.to_string().into()))
}

fn input_required(context: Context<'_>, screen: Screen<'_>, members: Members<'_>) -> Option<Answer> {
    let mut round = Map::new();
    round.extend(
        members
            .input_requests
            .filter(|_| !screen.redacts())
            .and_then(|it| Some(("inputRequests".to_owned(), serde_json::from_str(it.get()).ok()?))),
    );
    // An approval passes to whoever returns the state, so there is one even if the server needs none.
    if members.request_state.is_some() || (!round.is_empty() && screen.tool.may_need_approval()) {
        let state = Relay::state_seal(context).close(&members.request_state);
        round.insert("requestState".to_owned(), state.into());
    }
    let can_go_on = context.relay.client.is_modern
        && !round.is_empty()
        && !(screen.redacts() && members.input_requests.is_some());
    can_go_on.then(|| Answer::InputRequired(Value::from(round).to_string().into()))
}

fn tool_result(
    context: Context<'_>,
    screen: Screen<'_>,
    members: Members<'_>,
    json: &Bytes,
) -> Option<ToolResult> {
    let is_error = members.is_error == Some(true);
    let screen = Screen { is_complaint: is_error, ..screen };
    let share = |raw: &RawValue| json.slice_ref(raw.get().as_bytes());
    let structured = members.structured_content.map(|raw| screen.structured(share(raw)));
    let blocks = members.content.unwrap_or_default();
    // Text beside structured content says the same in a shape that the redaction was not written for.
    if structured.is_some() && (blocks.is_empty() || (screen.redacts() && !is_error)) {
        let is_lost = structured == Some(None) && screen.tool.is_read_only();
        return Some(reply::result(
            is_error || is_lost,
            [structured?.map_or_else(|| Kind::Text(WITHHELD.to_owned()), Kind::Json)],
        ));
    }
    let is_untouched = !screen.redacts() && !is_error && context.relay.client.revision.as_str() >= HAS_LINKS;
    let blocks = blocks.into_iter().map(|raw| match is_untouched {
        true => block(share(raw)),
        false => block(
            for_client(context, screen.block(&serde_json::from_str(raw.get()).ok()?)).to_string().into(),
        ),
    });
    let blocks = blocks.collect::<Option<Vec<_>>>()?;
    let is_lost = screen.redacts()
        && !blocks.is_empty()
        && blocks.iter().all(|it| matches!(it, Kind::Text(text) if text == WITHHELD));
    // An error would make a model write twice.
    let is_error = is_error || (is_lost && screen.tool.is_read_only());
    Some(reply::result(is_error, blocks.into_iter().chain(structured.flatten().map(Kind::Structured))))
}

fn block(json: Bytes) -> Option<Kind> {
    let BlockHead { r#type, text, resource, annotations, meta } = serde_json::from_slice(&json).ok()?;
    let embeds_text = resource.is_some_and(|it| {
        serde_json::from_str::<Map<_, _>>(it.get()).is_ok_and(|it| it.contains_key("text"))
    });
    Some(match text {
        Some(text) if r#type == "text" && annotations.or(meta).is_none() => Kind::Text(text),
        text => {
            let is_text = text.is_some() || embeds_text || r#type == "resource_link";
            Kind::Block(Block { is_text, json: json.clone() })
        }
    })
}

fn for_client(context: Context<'_>, block: Value) -> Value {
    let is_unknown = block["type"] == "resource_link" && context.relay.client.revision.as_str() < HAS_LINKS;
    if is_unknown { json!({ "type": "text", "text": block.to_string() }) } else { block }
}

/// Only an error that the client can act on stays one. A model is shown the rest.
fn error(context: Context<'_>, screen: Screen<'_>, json: &Bytes, summary: &str) -> Answer {
    let Relay { action, client, .. } = context.relay;
    let error: Value = serde_json::from_slice(json).unwrap_or_default();
    let Some(code) = error["code"].as_i64().and_then(|code| i32::try_from(code).ok()) else {
        return Answer::Result(reply::error(summary));
    };
    let message = error["message"].as_str().and_then(|text| screen.text(text));
    let message =
        message.unwrap_or_else(|| "Its message was withheld, since it could hold private fields.".to_owned());
    let data = error
        .get("data")
        .and_then(|data| screen.value(data))
        .map(|data| data.to_string())
        .unwrap_or_default();
    let is_for_the_client = match code {
        MISSING_CAPABILITY => client.is_modern && !screen.redacts(),
        URL_ELICITATION_REQUIRED => {
            !client.is_modern && client.revision.as_str() > HAS_LINKS && !screen.redacts()
        }
        INVALID_PARAMS => *action != Action::CallTool || !client.input_responses.is_empty(),
        RESOURCE_NOT_FOUND => *action == Action::ReadResource,
        _ => false,
    };
    match code {
        _ if !is_for_the_client => Answer::Result(reply::error(
            format!("The MCP server answered with error {code}: {message}\n{data}").trim_end(),
        )),
        INVALID_PARAMS | RESOURCE_NOT_FOUND if *action == Action::ReadResource => {
            fault(RESOURCE_NOT_FOUND, message)
        }
        _ => Answer::Fault(Fault { code, message, data: data.into() }),
    }
}
