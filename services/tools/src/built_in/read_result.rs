//! `read_result`: one stored page, or a selection from the whole.

use doorward_catalog::{Access, Selection, SelectionError};
use doorward_proto::tools::v1::{Reason, Rejection, ToolResult, content::Kind};
use sea_orm::DbErr;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use uuid::Uuid;

use super::{invalid, parse, whole_number};
use crate::{
    admission::rejection,
    call::Context,
    reply,
    results::{Origin, Promises, WHOLE},
};

/// A selection holds a whole result as a tree, which is many times its size.
static SELECTING: Semaphore = Semaphore::const_new(2);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    handle: String,
    cursor: Option<Value>,
    select: Option<String>,
}

#[derive(thiserror::Error, Debug)]
enum Failure {
    /// One answer for every cause, so that nobody learns of another's results.
    #[error(
        "That result has expired, was displaced by newer ones, or is not yours to read. If it came from a read, \
         call that tool again; do not repeat a write."
    )]
    Gone,
    #[error("`cursor` must be one that a page of this result gave.")]
    Cursor,
    #[error("`select` was refused: {:.300}.", .0.to_string())]
    Selection(#[from] SelectionError),
    #[error(transparent)]
    Store(#[from] DbErr),
}

/// `detail` is for the audit row.
pub async fn run(
    context: Context<'_>,
    arguments: &[u8],
    detail: &mut String,
) -> Result<ToolResult, Rejection> {
    match read(context, parse(arguments)?, detail).await {
        Ok(result) => Ok(result),
        Err(gone @ Failure::Gone) => Err(rejection(Reason::Forbidden, gone.to_string())),
        Err(Failure::Store(cause)) => {
            tracing::error!(%cause, "a stored result could not be read");
            Ok(reply::error("Stored results are unavailable. Retry in a few seconds."))
        }
        Err(mistake) => Err(invalid(mistake.to_string())),
    }
}

async fn read(
    context: Context<'_>,
    arguments: Arguments,
    detail: &mut String,
) -> Result<ToolResult, Failure> {
    let (Context { state, surface, caller, .. }, Arguments { handle, cursor, select }) = (context, arguments);
    let id = Uuid::parse_str(&handle).map_err(|_| Failure::Gone)?;
    let stored = state.results.find(id, caller).await?.ok_or(Failure::Gone)?;
    *detail = json!({ "handle": id.simple(), "result_of": stored.tool }).to_string();
    let tool = surface.catalog.get(&stored.tool);
    let tool =
        tool.filter(|tool| tool.access(&surface.facts(caller)) == Access::Allowed).ok_or(Failure::Gone)?;
    let selected = state.results.selection(&stored, caller, tool).ok_or(Failure::Gone)?;

    // A model that pages through a selection tends to send its `select` again.
    let Some(path) = select.filter(|path| !path.is_empty() && path.as_bytes() != selected) else {
        let number =
            cursor.as_ref().filter(|cursor| *cursor != "").map_or(Some(1), whole_number).map(i64::from);
        let number = number.filter(|number| (1..=stored.pages).contains(number)).ok_or(Failure::Cursor)?;
        return state.results.page(id, number, caller, tool).await?.ok_or(Failure::Gone);
    };
    let selection = Selection::parse(&path)?;
    let turn = SELECTING.acquire().await;
    let whole = state.results.page(id, WHOLE, caller, tool).await?;
    let Some(Kind::Json(json)) = whole.and_then(|mut whole| whole.content.pop()?.kind) else {
        return Err(SelectionError::NotJson.into());
    };
    let select = move || (selection.apply(&json), turn).0;
    let matches = tokio::task::spawn_blocking(select).await.unwrap_or(Err(SelectionError::NotJson))?;
    let origin = Origin { caller, tool, selected: Some((&path, stored.expires_at)) };
    let matches = reply::result(false, [Kind::Json(matches.into())]);
    Ok(state.results.fit(matches, surface.max_result_bytes, origin, Promises::default()).await)
}
