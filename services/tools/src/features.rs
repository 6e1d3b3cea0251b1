//! Prompts, resources and completions. What a source or a tool backs goes the way of any other call.

use base64::{Engine, prelude::BASE64_STANDARD};
use doorward_catalog::{Arguments, Backing, Feature, McpKind, Request, ResourceSpec, Tool};
use doorward_proto::tools::v1::{
    Action, Reason, Rejection, ToolResult, call_tool_response::Answer, content::Kind,
};
use doorward_protocol::mcp::{INTERNAL_ERROR, RESOURCE_NOT_FOUND};
use serde_json::{Map, Value, json};

use crate::{
    admission::{self, Admission, rejection},
    call::Context,
    content, relay,
    results::Pieces,
    upstream::Part,
};

/// The most that MCP allows.
const MAX_COMPLETIONS: usize = 100;

/// What is left to do about a request that has been admitted.
pub enum Plan<'a> {
    /// Nothing: this is the result.
    Answer(Value),
    Send(&'a Tool, Request),
    /// Call the tool that backs this resource, with these arguments.
    Call(&'a ResourceSpec, String),
}

/// The prompt or resource that is asked for, and its arguments. For a completion, the request's parameters.
pub fn find<'a>(
    Context { surface, relay, .. }: Context<'a>,
) -> Result<(&'a Feature, Map<String, Value>), Rejection> {
    let (features, given) = (surface.catalog.features(), admission::parse(&relay.arguments)?);
    let found = match relay.action {
        Action::GetPrompt => features.get(McpKind::Prompt, &relay.name).map(|it| (it, given)),
        Action::Complete => {
            let named = |key: &str| given.get("ref")?.get(key)?.as_str();
            let resource =
                |uri| features.get(McpKind::Template, uri).or(features.get(McpKind::Resource, uri));
            let feature = named("name")
                .and_then(|name| features.get(McpKind::Prompt, name))
                .or_else(|| resource(named("uri")?));
            feature.map(|it| (it, given))
        }
        _ => features.resolve(&relay.name),
    };
    found.ok_or_else(unknown)
}

/// One that is hidden gets the same words.
fn unknown() -> Rejection {
    rejection(Reason::UnknownTool, "There is no such prompt or resource.".to_owned())
}

pub fn plan<'a>(
    context: Context<'a>,
    admission: &mut Admission<'a>,
    feature: &'a Feature,
    given: Map<String, Value>,
) -> Result<Plan<'a>, Rejection> {
    let Context { surface, caller, relay, .. } = context;
    let (tool, uri) = (&feature.tool, relay.name.as_str());
    let access = feature.access(&surface.catalog, &surface.facts(caller));
    let needed = feature.needs().iter().filter_map(|name| surface.catalog.get(name)).chain([tool]);
    admission.allow(&feature.key, access, needed).unwrap_or_else(|| Err(unknown()))?;
    relay::Relay::check(context, tool)?;
    match relay.action {
        Action::Complete => return complete(admission, feature, given),
        Action::FindResource => return Ok(Plan::Answer(json!({}))),
        _ => {}
    }
    let count = given.len();
    let arguments = admission.check(tool, given)?;
    Ok(match &feature.backing {
        Backing::Source if feature.kind == McpKind::Prompt => {
            Plan::Send(tool, admission.address(tool, tool.request(arguments))?)
        }
        // The source reads only the URI, so a bound value that is not in it would be lost.
        Backing::Source if arguments.values().len() != count => {
            return Err(rejection(
                Reason::Forbidden,
                "The URI leaves out a variable that the operator has fixed.".to_owned(),
            ));
        }
        Backing::Source => {
            send(admission, tool, "resources/read", Map::from_iter([("uri".to_owned(), uri.into())]))?
        }
        Backing::Prompt(prompt) => {
            let content = json!({ "type": "text", "text": prompt.render(arguments.values()) });
            let mut result = json!({ "messages": [{ "role": "user", "content": content }] });
            if let Some(description) = &prompt.description {
                result["description"] = description.as_str().into();
            }
            Plan::Answer(result)
        }
        Backing::File(resource, bytes) => {
            let part = Part {
                media_type: resource.media_type().and_then(|it| it.parse().ok()),
                bytes: bytes.clone(),
            };
            let withheld = || {
                rejection(
                    Reason::Forbidden,
                    "The file is not JSON from which private fields could be removed.".to_owned(),
                )
            };
            Plan::Answer(contents(resource, uri, [content::read(tool, part, false).ok_or_else(withheld)?]))
        }
        Backing::Tool(resource) => Plan::Call(resource, tool_arguments(resource, &arguments)),
    })
}

fn tool_arguments(resource: &ResourceSpec, variables: &Arguments) -> String {
    Value::from_iter(variables.values().clone().into_iter().chain(resource.arguments.clone())).to_string()
}

fn send<'a>(
    admission: &mut Admission<'a>,
    tool: &'a Tool,
    method: &'static str,
    params: Map<String, Value>,
) -> Result<Plan<'a>, Rejection> {
    let request = tool.mcp().ok_or_else(unknown)?.request(method, params);
    Ok(Plan::Send(tool, admission.address(tool, request.map(|it| Request::Mcp(it.into())))?))
}

fn complete<'a>(
    admission: &mut Admission<'a>,
    feature: &'a Feature,
    mut params: Map<String, Value>,
) -> Result<Plan<'a>, Rejection> {
    let text = |key: &str| params.get("argument")?.get(key)?.as_str();
    let Some((name, typed)) = text("name").zip(text("value")) else {
        return Err(rejection(
            Reason::InvalidArguments,
            "`params.argument` needs a `name` and a `value`.".to_owned(),
        ));
    };
    let (tool, mut values) = (&feature.tool, Vec::new());
    // Suggestions are bare values, to which no binding, rule or redaction can be applied.
    let is_unrestricted =
        tool.exposure().bind.is_empty() && tool.redactions().is_empty() && !tool.has_argument_rules();
    match (&feature.backing, tool.mcp()) {
        (Backing::Source, Some(operation)) if operation.capabilities.completions && is_unrestricted => {
            let (kind, key) = if feature.kind == McpKind::Prompt {
                ("ref/prompt", "name")
            } else {
                ("ref/resource", "uri")
            };
            params.insert("ref".to_owned(), json!({ "type": kind, key: operation.target }));
            params.retain(|_, value| !value.is_null());
            return send(admission, tool, "completion/complete", params);
        }
        (Backing::Prompt(prompt), _) => {
            let suggestions =
                prompt.arguments.iter().filter(|it| it.name == name).flat_map(|it| &it.suggestions);
            values.extend(suggestions.filter(|it| it.to_lowercase().starts_with(&typed.to_lowercase())));
        }
        _ => {}
    }
    let total = values.len();
    values.truncate(MAX_COMPLETIONS);
    Ok(Plan::Answer(
        json!({ "completion": { "values": values, "total": total, "hasMore": total > values.len() } }),
    ))
}

pub fn members(result: &Value) -> Answer {
    Answer::Members(result.to_string().into())
}

/// The resource that a tool's result stands for.
pub fn resource(resource: &ResourceSpec, uri: &str, result: ToolResult, status: u32) -> Answer {
    match (result.is_error, status) {
        // HTTP's and gRPC's codes.
        (true, 404 | 410 | 5) => return relay::fault(RESOURCE_NOT_FOUND, ""),
        (true, _) => return Answer::Result(result),
        _ => {}
    }
    let Pieces { json, text, files } = Pieces::of(result);
    let Some(path) = &resource.field else {
        let kinds = json.into_iter().map(Kind::Json).chain((!text.is_empty()).then_some(Kind::Text(text)));
        return members(&contents(resource, uri, kinds.chain(files)));
    };
    let field = json.iter().find_map(|json| {
        let whole: Value = serde_json::from_slice(json).ok()?;
        Some(match path.split('.').try_fold(&whole, |value, name| value.get(name))? {
            Value::String(text) => Kind::Text(text.clone()),
            other => Kind::Json(other.to_string().into()),
        })
    });
    match field {
        Some(field) => members(&contents(resource, uri, [field])),
        None => relay::fault(INTERNAL_ERROR, format!("The tool's reply has no `{path}`.")),
    }
}

fn contents(resource: &ResourceSpec, uri: &str, kinds: impl IntoIterator<Item = Kind>) -> Value {
    let one = |own_type: &str, key: &str, value: &str| json!({ "uri": uri, "mimeType": resource.media_type().unwrap_or(own_type), key: value });
    let contents = kinds.into_iter().map(|kind| match kind {
        Kind::Text(text) => one("text/plain", "text", &text),
        Kind::Json(json) | Kind::Structured(json) => {
            one("application/json", "text", &String::from_utf8_lossy(&json))
        }
        Kind::Blob(blob) => one(&blob.media_type, "blob", &BASE64_STANDARD.encode(&blob.data)),
        Kind::Block(block) => {
            let whole: Value = serde_json::from_slice(&block.json).unwrap_or_default();
            let file = whole.get("resource").unwrap_or(&whole);
            match file["data"].as_str().or(file["blob"].as_str()) {
                Some(data) => {
                    one(file["mimeType"].as_str().unwrap_or("application/octet-stream"), "blob", data)
                }
                None => one("application/json", "text", &whole.to_string()),
            }
        }
    });
    json!({ "contents": Value::from_iter(contents) })
}
