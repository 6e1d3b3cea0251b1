//! Serves a stored file to the holder of a token, or to the person at a browser.

use doorward_channel::browser::{self, Intent};
use doorward_proto::tools::v1::{
    GetFileRequest, GetFileResponse, ToolResult, call_tool_response::Answer, content::Kind,
};
use tonic::{Request, Status};

use crate::{call::Downloader, service::Tools};

pub async fn get_file(tools: &Tools, request: Request<GetFileRequest>) -> Result<GetFileResponse, Status> {
    let intent = Intent::of(&request);
    let (credentials, _, GetFileRequest { caller, handle }) = request.into_parts();
    let downloader = match caller {
        Some(caller) => Downloader::Token(caller.into()),
        None => {
            let actor = browser::actor(&tools.pipeline().tokens, &credentials, intent).await?;
            let mut members = Vec::new();
            for seat in &actor.seats {
                members.push(tools.as_caller(&credentials, actor.id.clone(), &seat.workspace_id).await?);
            }
            Downloader::Browser(members)
        }
    };
    let surface = match &downloader {
        Downloader::Token(caller) => tools.surface_for(caller).await,
        Downloader::Browser(members) => {
            tools.surface_for(&members.first().cloned().unwrap_or_default()).await
        }
    };
    match tools.pipeline().download(&surface, &downloader, &handle).await {
        Some(Answer::Result(ToolResult { mut content, .. })) => match content.pop().and_then(|it| it.kind) {
            Some(Kind::Blob(file)) => Ok(GetFileResponse { media_type: file.media_type, data: file.data }),
            _ => Err(Status::unavailable("the file cannot be read or recorded now")),
        },
        _ => Err(Status::not_found("there is no such file")),
    }
}
