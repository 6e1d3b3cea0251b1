//! `read_result`: one stored page, or a selection from the whole.

use doorward_catalog::{Access, Selection, SelectionError};
use doorward_proto::{
    identity::v1::Caller,
    tools::v1::{ToolResult, content::Kind},
};
use doorward_protocol::call_detail::{CallDetail, Reason};
use sea_orm::DbErr;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Semaphore;
use uuid::Uuid;

use super::arguments::{parse, whole_number};
use crate::{
    answer,
    call::error::CallError,
    input::CallInput,
    results::{self, Origin, Promises, WHOLE},
    surface::Surface,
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
enum ReadError {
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

pub async fn run(
    surface: &Surface,
    input: &CallInput,
    results: &results::Store,
    detail: &mut CallDetail,
) -> Result<ToolResult, CallError> {
    match read(surface, &input.caller, parse(&input.arguments)?, results, detail).await {
        Ok(result) => Ok(result),
        Err(gone @ ReadError::Gone) => Err(CallError::forbidden(Reason::ResultGone, gone.to_string())),
        Err(ReadError::Store(cause)) => {
            tracing::error!(%cause, "a stored result could not be read");
            Err(CallError::failed(
                Reason::StoreUnavailable,
                "Stored results are unavailable. Retry in a few seconds.",
            ))
        }
        Err(mistake) => Err(CallError::invalid(mistake.to_string())),
    }
}

async fn read(
    surface: &Surface,
    caller: &Caller,
    Arguments { handle, cursor, select }: Arguments,
    results: &results::Store,
    detail: &mut CallDetail,
) -> Result<ToolResult, ReadError> {
    let id = Uuid::parse_str(&handle).map_err(|_| ReadError::Gone)?;
    let stored = results.find(id, caller).await?.ok_or(ReadError::Gone)?;
    (detail.handle, detail.result_of) = (Some(id.simple().to_string()), Some(stored.tool.clone()));
    let tool = surface.catalog.get(&stored.tool);
    let tool =
        tool.filter(|tool| tool.access(&surface.facts(caller)) == Access::Allowed).ok_or(ReadError::Gone)?;
    let selected = results.selection(&stored, caller, tool).ok_or(ReadError::Gone)?;

    // A model that pages through a selection tends to send its `select` again.
    let Some(path) = select.filter(|path| !path.is_empty() && path.as_bytes() != selected) else {
        let number =
            cursor.as_ref().filter(|cursor| *cursor != "").map_or(Some(1), whole_number).map(i64::from);
        let number = number.filter(|number| (1..=stored.pages).contains(number)).ok_or(ReadError::Cursor)?;
        return results.page(id, number, caller, tool).await?.ok_or(ReadError::Gone);
    };
    let selection = Selection::parse(&path)?;
    let turn = SELECTING.acquire().await;
    let whole = results.page(id, WHOLE, caller, tool).await?;
    let Some(Kind::Json(json)) = whole.and_then(|mut whole| whole.content.pop()?.kind) else {
        return Err(SelectionError::NotJson.into());
    };
    let select = move || (selection.apply(&json), turn).0;
    let matches = tokio::task::spawn_blocking(select).await.unwrap_or(Err(SelectionError::NotJson))?;
    let origin = Origin { caller, tool, selected: Some((&path, stored.expires_at)) };
    let matches = answer::result(false, [Kind::Json(matches.into())]);
    Ok(results.fit(matches, surface.max_result_bytes, origin, Promises::default()).await)
}
