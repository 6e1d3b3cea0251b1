//! Opens the link to a stored file. That is authorized and recorded as a call of `read_result`.

use bytes::Bytes;
use doorward_catalog::{Access, Tool};
use doorward_proto::{
    DEFAULT_RESOURCE,
    identity::v1::Caller,
    tools::v1::{ToolResult, call_tool_response::Answer},
};
use doorward_protocol::call_detail::Via;
use doorward_support::Clock;
use sea_orm::DbErr;
use uuid::Uuid;

use super::{built_in::read_result::ReadError, error::CallError, shape::Shaped};
use crate::{
    audit::CallRecord,
    input::CallInput,
    results::{Store, files},
    surface::Surface,
};

/// Who opens a link.
pub enum Downloader {
    Token(Box<Caller>),
    /// The person at a browser, in each of their workspaces. No scope or endpoint limits them.
    Browser(Vec<Caller>),
}

struct Found {
    caller: Caller,
    tool: String,
    file: ToolResult,
}

/// The file or the refusal, and its row. `None` for someone who is in no workspace, and so has neither.
pub async fn open(
    surface: &Surface,
    results: &Store,
    clock: &Clock,
    downloader: &Downloader,
    handle: &str,
) -> Option<(Result<Shaped, CallError>, CallRecord)> {
    let first = downloader.callers().first()?;
    let found = find(surface, results, downloader, handle).await;
    let caller = found.as_ref().ok().and_then(Option::as_ref).map_or(first, |found| &found.caller);
    let mut record =
        CallRecord::begin(&CallInput::new(caller.clone(), "read_result".into(), Bytes::new()), clock);
    record.detail.via = matches!(downloader, Downloader::Browser(_)).then_some(Via::Browser);
    let ended = match found {
        Ok(Some(Found { tool, file, .. })) => {
            (record.detail.handle, record.detail.result_of) = (Some(handle.to_owned()), Some(tool));
            Ok(Shaped::local(Answer::Result(file)))
        }
        Ok(None) => Err(ReadError::Gone.into()),
        Err(cause) => Err(ReadError::Store(cause).into()),
    };
    Some((ended, record))
}

async fn find(
    surface: &Surface,
    results: &Store,
    downloader: &Downloader,
    handle: &str,
) -> Result<Option<Found>, DbErr> {
    let (Ok(id), Some(anywhere)) = (Uuid::parse_str(handle), downloader.callers().first()) else {
        return Ok(None);
    };
    let Some(stored) = results.find(id, anywhere, None).await? else { return Ok(None) };
    let Some(tool) = surface.catalog.get(&stored.tool) else { return Ok(None) };
    let allowed = downloader.callers_of(tool).into_iter();
    let mut allowed = allowed.filter(|caller| tool.access(&surface.facts(caller)) == Access::Allowed);
    let opened =
        allowed.find_map(|caller| Some((results.open(&stored, &files::owner(&caller), tool)?, caller)));
    let Some((opened, caller)) = opened else { return Ok(None) };
    let file = opened.large_page(files::FILE).await?;
    Ok(file.map(|file| Found { caller, tool: stored.tool.clone(), file }))
}

impl Downloader {
    pub fn callers(&self) -> &[Caller] {
        match self {
            Self::Token(caller) => std::slice::from_ref(caller),
            Self::Browser(members) => members,
        }
    }

    /// Each way in which they might call `tool`.
    fn callers_of(&self, tool: &Tool) -> Vec<Caller> {
        let Self::Browser(members) = self else { return self.callers().to_vec() };
        let exposure = tool.exposure();
        let at_each_endpoint = |member: &Caller| {
            Vec::from_iter(exposure.endpoints.iter().map(|endpoint| Caller {
                resource: endpoint.replacen(DEFAULT_RESOURCE, &member.resource, 1),
                scopes: exposure.scopes.clone(),
                ..member.clone()
            }))
        };
        members.iter().flat_map(at_each_endpoint).collect()
    }
}
