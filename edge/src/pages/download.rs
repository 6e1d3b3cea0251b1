//! The link to a file that a tool returned, opened in a browser.

use axum::{
    extract::Path,
    response::{IntoResponse, Response},
};
use doorward_proto::tools::v1::GetFileRequest;
use doorward_protocol::FILES_PATH;
use http::StatusCode;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tonic::Code;

use super::{context::PageContext, error::PageError, return_path::ReturnPath, sign_in};
use crate::{
    files,
    limiter::{Limit, LimitKey},
};

pub async fn open(context: PageContext, Path(handle): Path<String>) -> Result<Response, PageError> {
    let Some(actor) = &context.view.browser.actor else {
        let address = format!("{FILES_PATH}/{}", utf8_percent_encode(&handle, NON_ALPHANUMERIC));
        let mut page = sign_in::require(&context, &ReturnPath::new(&address)).await?.into_response();
        // A program that fetches the link must not take the form for the file.
        if page.status() == StatusCode::OK {
            *page.status_mut() = StatusCode::UNAUTHORIZED;
            page.headers_mut()
                .insert(http::header::WWW_AUTHENTICATE, http::HeaderValue::from_static("Bearer"));
        }
        return Ok(page);
    };
    let admitted =
        context.pages.limiter.admit(Limit::Mcp, context.address, LimitKey::Credential(&actor.id), 1).await;
    admitted.map_err(|_| PageError::new(StatusCode::TOO_MANY_REQUESTS, "problem-too-many-attempts"))?;
    match context.tools(None).tools().get_file(GetFileRequest { caller: None, handle }).await {
        Ok(file) => Ok(files::attachment(file.into_inner(), &actor.id)),
        Err(status) if status.code() == Code::NotFound => {
            Err(PageError::new(StatusCode::NOT_FOUND, "problem-file-gone"))
        }
        Err(status) => Err(status.into()),
    }
}
