//! `read_result`: one stored page, or a selection from the whole.

use bytes::Bytes;
use doorward_catalog::{Access, ArgumentsError, Fields, Paths, Selection, SelectionError};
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
    memory::{self, TreeError},
    results::{self, Missing, Note, Paging, ResultOrigin, fields::explain_unmatched, note},
    surface::{AD_HOC_SCRIPTS, Surface},
};

/// A selection holds a whole result as a tree, which is many times its size.
static SELECTING: Semaphore = Semaphore::const_new(2);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    handle: String,
    cursor: Option<Value>,
    select: Option<String>,
    #[serde(default, rename = "_fields")]
    fields: Value,
}

#[derive(thiserror::Error, Debug)]
pub enum ReadError {
    /// One answer for every cause, so that nobody learns of another's results.
    #[error(
        "That result has expired, was displaced by newer ones, or is not yours to read. If it came from a read, \
         call that tool again; do not repeat a write."
    )]
    Gone,
    #[error("`cursor` must be one that a page of this result gave.")]
    Cursor,
    #[error("This result is not JSON, so it has no fields to choose from. Read it by pages.")]
    NotJson,
    #[error("`select` was refused: {:.300}.", .0.to_string())]
    Selection(#[from] SelectionError),
    #[error(transparent)]
    Fields(#[from] ArgumentsError),
    #[error(transparent)]
    Store(#[from] DbErr),
    #[error(transparent)]
    Memory(#[from] TreeError),
}

impl From<ReadError> for CallError {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Gone => Self::forbidden(Reason::ResultGone, error.to_string()),
            ReadError::Store(cause) => {
                tracing::error!(%cause, "a stored result could not be read");
                Self::failed(
                    Reason::StoreUnavailable,
                    "Stored results are unavailable. Retry in a few seconds.",
                )
            }
            ReadError::Memory(TreeError::TooLarge) => Self::failed(
                Reason::OutOfMemory,
                "This result has too many values for `select`. Narrow it with `_fields` first, or read it by pages.",
            ),
            ReadError::Memory(cause) => cause.into(),
            mistake => Self::invalid(mistake.to_string()),
        }
    }
}

pub async fn run(
    surface: &Surface,
    input: &CallInput,
    results: &results::Store,
    detail: &mut CallDetail,
) -> Result<ToolResult, CallError> {
    Ok(read(surface, &input.caller, parse(&input.arguments)?, results, detail).await?)
}

async fn read(
    surface: &Surface,
    caller: &Caller,
    Arguments { handle, cursor, select, fields }: Arguments,
    results: &results::Store,
    detail: &mut CallDetail,
) -> Result<ToolResult, ReadError> {
    let id = Uuid::parse_str(&handle).map_err(|_| ReadError::Gone)?;
    let cursor = cursor.filter(|cursor| *cursor != "");
    let number = cursor.as_ref().map_or(Some(1), whole_number);
    let stored = results.find(id, caller, number).await?.ok_or(ReadError::Gone)?;
    (detail.handle, detail.result_of) = (Some(id.simple().to_string()), Some(stored.tool.clone()));
    let tool = match stored.tool.as_str() {
        AD_HOC_SCRIPTS => surface.ad_hoc_scripts(),
        name => {
            surface.catalog.get(name).filter(|tool| tool.access(&surface.facts(caller)) == Access::Allowed)
        }
    };
    let tool = tool.ok_or(ReadError::Gone)?;
    let opened = results.open(&stored, caller, tool).ok_or(ReadError::Gone)?;

    // A model that pages through a selection tends to send its `select` again.
    let select = select.filter(|path| !path.is_empty() && *path != opened.selection);
    let fields = Fields::from_argument(fields)?;
    if select.is_none() && (cursor.is_some() || (fields.is_none() && stored.pages > 0)) {
        let number =
            number.filter(|it| (1..=stored.pages).contains(&i64::from(*it))).ok_or(ReadError::Cursor)?;
        return Ok(show_page(opened.page(number).ok_or(ReadError::Gone)?, fields.as_ref()));
    }
    let selection = select.as_deref().map(Selection::parse).transpose()?;
    let (json, note) = opened.whole().await?.map_err(|missing| match missing {
        Missing::NotJson => ReadError::NotJson,
        Missing::Gone => ReadError::Gone,
    })?;
    if selection.is_some() {
        memory::reserve_for_json(&json).await?;
    }
    let turn = SELECTING.acquire().await;
    let choose = move || (choose(json, note, selection, fields), turn).0;
    let (json, note) = tokio::task::spawn_blocking(choose).await.unwrap_or(Err(ReadError::NotJson))?;
    let origin = ResultOrigin {
        caller,
        tool,
        selected: Some((select.as_deref().unwrap_or(&opened.selection), stored.expires_at)),
    };
    let paging =
        Paging { origin, max_bytes: surface.max_result_bytes, schema: None, changed_something: false };
    Ok(results.fit(answer::result(false, [Kind::Json(json)]), note, paging).await)
}

/// `fields` are those of each match of `selection`.
fn choose(
    mut json: Bytes,
    mut note: Note,
    selection: Option<Selection>,
    fields: Option<Fields>,
) -> Result<(Bytes, Note), ReadError> {
    if let Some(selection) = selection {
        json = selection.apply(&json)?.into();
    }
    if let Some(fields) = fields {
        let projection = Paths::default().project(&json, &fields).ok_or(ReadError::NotJson)?;
        if let Some(unmatched) = explain_unmatched(&projection.unmatched) {
            note.remark(unmatched + " A stored result has only the fields that its call kept.");
        }
        json = projection.json;
    }
    Ok((json, note))
}

/// A stored page is one block, and then any note.
fn show_page(page: ToolResult, fields: Option<&Fields>) -> ToolResult {
    let mut blocks = page.content.into_iter().filter_map(|it| it.kind);
    let (mut data, note) = (blocks.next(), blocks.next());
    let mut note = note.and_then(|kind| if let Kind::Text(note) = kind { Some(note) } else { None });
    if let (Some(Kind::Json(json)), Some(fields)) = (&mut data, fields)
        && let Some(projection) = Paths::default().project(json, fields)
    {
        *json = projection.json;
        if let Some(unmatched) = explain_unmatched(&projection.unmatched) {
            note = Some(note::prefixed(note.as_deref(), &format!("{unmatched} That is on this page alone.")));
        }
    }
    note::attach(answer::result(false, data), note, None)
}
