//! The second stage for prompts, resources and completions. What a source or a tool backs then goes the way of any
//! other call.

use doorward_catalog::{Arguments, Backing, Feature, McpKind, Request, ResourceSpec};
use doorward_proto::tools::v1::Action;
use doorward_protocol::call_detail::{CallDetail, Reason};
use serde_json::{Map, Value, json};

use super::{
    arguments::{self, Checked},
    authorize::{self, Authorized, UNKNOWN_FEATURE},
    error::CallError,
    resource::contents,
};
use crate::{
    content::{self, Part, Reading},
    input::CallInput,
    surface::Surface,
};

/// The most that MCP allows.
const MAX_COMPLETIONS: usize = 100;

/// What is left to do about a request that has been admitted.
pub enum Plan<'a> {
    /// Nothing: this is the result.
    Answer(Value),
    Send(Box<Checked<'a>>),
    /// Subscribe to the resource, with this request.
    Watch(Box<Checked<'a>>),
    /// Call the tool that backs this resource, with these arguments.
    Call(&'a ResourceSpec, String),
}

/// The prompt or resource that is asked for, and its arguments. For a completion, the request's parameters.
pub fn find<'a>(
    surface: &'a Surface,
    input: &CallInput,
) -> Result<(&'a Feature, Map<String, Value>), CallError> {
    let (features, given) = (surface.catalog.features(), arguments::parse(&input.arguments)?);
    let found = match input.action {
        Action::GetPrompt => features.get(McpKind::Prompt, &input.name).map(|it| (it, given)),
        Action::Complete => {
            let named = |key: &str| given.get("ref")?.get(key)?.as_str();
            let resource =
                |uri| features.get(McpKind::Template, uri).or(features.get(McpKind::Resource, uri));
            let feature = named("name")
                .and_then(|name| features.get(McpKind::Prompt, name))
                .or_else(|| resource(named("uri")?));
            feature.map(|it| (it, given))
        }
        _ => features.resolve(&input.name),
    };
    found.ok_or_else(unknown)
}

fn unknown() -> CallError {
    authorize::unknown(Reason::UnknownTool, UNKNOWN_FEATURE)
}

pub fn plan<'a>(
    authorized: Authorized<'a>,
    feature: &'a Feature,
    given: Map<String, Value>,
    detail: &mut CallDetail,
) -> Result<Plan<'a>, CallError> {
    let (tool, input) = (&feature.tool, authorized.call.input);
    let uri = input.name.as_str();
    match input.action {
        Action::Complete => return complete(authorized, feature, given, detail),
        Action::FindResource => return Ok(Plan::Answer(json!({}))),
        Action::WatchResource
            if !tool.mcp().is_some_and(|operation| operation.capabilities.subscriptions) =>
        {
            return Ok(Plan::Answer(json!({})));
        }
        _ => {}
    }
    let count = given.len();
    let (arguments, _) = arguments::bind(authorized, given, detail)?;
    Ok(match &feature.backing {
        Backing::Source if feature.kind == McpKind::Prompt => {
            Plan::Send(arguments::address(authorized, tool.request(arguments), detail)?.into())
        }
        // The source reads only the URI, so a bound value that is not in it would be lost.
        Backing::Source if arguments.values().len() != count => {
            return Err(CallError::forbidden(
                Reason::Rule,
                "The URI leaves out a variable that the operator has fixed.",
            ));
        }
        Backing::Source => {
            // A view may be served under another URI than its server's.
            let own = tool.mcp().filter(|_| feature.kind == McpKind::Resource).map_or(uri, |it| &it.target);
            let params = Map::from_iter([("uri".to_owned(), own.into())]);
            match input.action {
                Action::WatchResource => {
                    Plan::Watch(request(authorized, "resources/subscribe", params, detail)?)
                }
                _ => Plan::Send(request(authorized, "resources/read", params, detail)?),
            }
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
            let body = content::read(tool, part, Reading::Success(None));
            let body =
                body.map_err(|error| CallError::forbidden(error.reason(), format!("The file {error}.")))?;
            Plan::Answer(contents(resource, uri, [body.kind]))
        }
        Backing::Tool(resource) => Plan::Call(resource, tool_arguments(resource, &arguments)),
    })
}

fn tool_arguments(resource: &ResourceSpec, variables: &Arguments) -> String {
    Value::from_iter(variables.values().clone().into_iter().chain(resource.arguments.clone())).to_string()
}

fn request<'a>(
    authorized: Authorized<'a>,
    method: &'static str,
    params: Map<String, Value>,
    detail: &mut CallDetail,
) -> Result<Box<Checked<'a>>, CallError> {
    let request = authorized.call.tool.mcp().ok_or_else(unknown)?.request(method, params);
    arguments::address(authorized, request.map(|it| Request::Mcp(it.into())), detail).map(Box::new)
}

fn complete<'a>(
    authorized: Authorized<'a>,
    feature: &'a Feature,
    mut params: Map<String, Value>,
    detail: &mut CallDetail,
) -> Result<Plan<'a>, CallError> {
    let text = |key: &str| params.get("argument")?.get(key)?.as_str();
    let Some((name, typed)) = text("name").zip(text("value")) else {
        return Err(CallError::invalid("`params.argument` needs a `name` and a `value`."));
    };
    let (tool, mut values) = (&feature.tool, Vec::new());
    // Suggestions are bare values, to which no binding, rule or redaction can be applied.
    let is_unrestricted = feature.is_unrestricted();
    match (&feature.backing, tool.mcp()) {
        (Backing::Source, Some(operation)) if operation.capabilities.completions && is_unrestricted => {
            let (kind, key) = if feature.kind == McpKind::Prompt {
                ("ref/prompt", "name")
            } else {
                ("ref/resource", "uri")
            };
            params.insert("ref".to_owned(), json!({ "type": kind, key: operation.target }));
            params.retain(|_, value| !value.is_null());
            return request(authorized, "completion/complete", params, detail).map(Plan::Send);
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
