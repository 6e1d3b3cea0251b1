//! `search_tools` and `describe_tool`.

use doorward_catalog::Access;
use doorward_channel::Channel;
use doorward_proto::tools::v1::{ToolResult, content::Kind};
use futures_util::future::OptionFuture;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::{parse, whole_number};
use crate::{
    answer,
    call::error::CallError,
    embeddings,
    input::CallInput,
    results::{self, Note, Paging, ResultOrigin},
    surface::Surface,
};

const MAX_QUERY_CHARS: usize = 1000;
const DEFAULT_LIMIT: u32 = 10;
const MAX_LIMIT: u32 = 50;
const MAX_DESCRIPTION_BYTES: usize = 8000;

pub async fn search(
    surface: &Surface,
    CallInput { caller, arguments, .. }: &CallInput,
    embeddings: &embeddings::Store,
    limits: &Channel,
) -> Result<ToolResult, CallError> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        query: String,
        limit: Option<Value>,
    }

    let Arguments { query, limit } = parse(arguments)?;
    if query.trim().is_empty() || query.chars().nth(MAX_QUERY_CHARS).is_some() {
        return Err(CallError::invalid(format!(
            "`query` needs a word, and at most {MAX_QUERY_CHARS} characters."
        )));
    }
    let limit = limit.as_ref().map_or(Some(DEFAULT_LIMIT), whole_number).filter(|limit| *limit > 0);
    let limit = limit.ok_or_else(|| CallError::invalid("`limit` must be a whole number, and at least 1."))?;
    let (index, tools, facts) =
        (surface.search_index().await, surface.catalog.tools(), surface.facts(caller));
    let similarities =
        surface.semantic_index.as_ref().map(|it| it.similarities(&query, caller, embeddings, limits));
    let similarities = OptionFuture::from(similarities).await;
    let is_allowed =
        |tool: usize| tools[tool].is_for_models() && tools[tool].access(&facts) == Access::Allowed;
    let limit = limit.min(MAX_LIMIT) as usize;
    let hits = match &similarities {
        Some(Ok(similarities)) => index.search_blended(
            &query,
            similarities,
            (0..tools.len()).filter(|tool| is_allowed(*tool)).collect(),
        ),
        _ => index.search(&query).filter(|tool| is_allowed(*tool)).take(limit).collect(),
    };
    let end = match similarities {
        Some(Err(why)) => format!(r#"],"note":"These were found by keywords alone: {why}."}}"#),
        _ => "]}".to_owned(),
    };
    let mut json = String::from(r#"{"tools":["#);
    for (at, tool) in hits.into_iter().take(limit).enumerate() {
        let needs =
            Value::from_iter(index.needs(tools, tool, &is_allowed).into_iter().map(|it| tools[it].name()));
        let members = index.summary(tool).strip_suffix('}').unwrap_or_default();
        let hit = format!(r#"{}{members},"needs":{needs}}}"#, if at > 0 { "," } else { "" });
        if at > 0 && json.len() + hit.len() + end.len() > surface.max_result_bytes {
            break;
        }
        json += &hit;
    }
    Ok(answer::result(false, [Kind::Json((json + &end).into())]))
}

pub async fn describe(
    surface: &Surface,
    CallInput { caller, arguments, .. }: &CallInput,
    results: &results::Store,
) -> Result<ToolResult, CallError> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        name: String,
        argument: Option<String>,
    }

    let Arguments { name, argument } = parse(arguments)?;
    let tool = surface
        .catalog
        .get(&name)
        .filter(|tool| tool.is_for_models() && tool.access(&surface.facts(caller)) == Access::Allowed);
    let tool = tool.ok_or_else(|| {
        CallError::invalid(format!("Unknown tool: {name:.128}. Find one with search_tools."))
    })?;
    let max_bytes = surface.max_result_bytes;
    let described = match argument.filter(|name| !name.is_empty()) {
        Some(argument) => tool.describe_argument(&argument).map_err(CallError::invalid)?.into(),
        None => {
            let with_signature = surface.listing.runs_scripts(surface.facts(caller).endpoint);
            tool.describe_cached(MAX_DESCRIPTION_BYTES.min(max_bytes), with_signature)
        }
    };
    let origin = ResultOrigin { caller, tool, selected: None };
    let paging = Paging { origin, max_bytes, schema: None, changed_something: false };
    Ok(results.fit(answer::result(false, [Kind::Json(described)]), Note::default(), paging).await)
}
