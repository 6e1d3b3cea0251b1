//! `search_tools` and `describe_tool`.

use doorward_catalog::Access;
use doorward_proto::tools::v1::{ToolResult, content::Kind};
use serde::Deserialize;
use serde_json::Value;

use super::arguments::{parse, whole_number};
use crate::{
    answer,
    call::error::CallError,
    input::CallInput,
    results::{self, Note, Origin, Paging},
    surface::Surface,
};

const MAX_QUERY_CHARS: usize = 1000;
const DEFAULT_LIMIT: u32 = 10;
const MAX_LIMIT: u32 = 50;
const MAX_DESCRIPTION_BYTES: usize = 8000;

pub async fn search(
    surface: &Surface,
    CallInput { caller, arguments, .. }: &CallInput,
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
    let (index, caller) = (surface.search_index().await, surface.facts(caller));
    let allowed =
        index.search(&query).filter(|tool| surface.catalog.tools()[*tool].access(&caller) == Access::Allowed);
    let mut json = String::from(r#"{"tools":["#);
    for (at, tool) in allowed.take(limit.min(MAX_LIMIT) as usize).enumerate() {
        if at > 0 && json.len() + index.summary(tool).len() + ",]}".len() > surface.max_result_bytes {
            break;
        }
        json.extend([if at > 0 { "," } else { "" }, index.summary(tool)]);
    }
    Ok(answer::result(false, [Kind::Json((json + "]}").into())]))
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
    let tool =
        surface.catalog.get(&name).filter(|tool| tool.access(&surface.facts(caller)) == Access::Allowed);
    let tool = tool.ok_or_else(|| {
        CallError::invalid(format!("Unknown tool: {name:.128}. Find one with search_tools."))
    })?;
    let max_bytes = surface.max_result_bytes;
    let described = match argument.filter(|name| !name.is_empty()) {
        Some(argument) => tool.describe_argument(&argument).map_err(CallError::invalid)?,
        None => tool.describe(MAX_DESCRIPTION_BYTES.min(max_bytes)),
    };
    let origin = Origin { caller, tool, selected: None };
    let paging = Paging { origin, max_bytes, schema: None, changed_something: false };
    Ok(results.fit(answer::result(false, [Kind::Json(described.into())]), Note::default(), paging).await)
}
