//! The page behind an invitation or a password reset.

use askama::Template;
use axum::{extract::Query, response::Response};
use doorward_proto::tokens::v1::{DescribeLinkRequest, DescribeLinkResponse, SignInError, UseLinkRequest};
use http::StatusCode;
use serde::Deserialize;

use super::{
    context::{PageContext, with_cookie},
    error::PageError,
    form::FormData,
    path,
    return_path::ReturnPath,
    sign_in,
    view::{View, render},
};

#[derive(Template)]
#[template(path = "link.html")]
struct Page<'a> {
    view: &'a View,
    code: String,
    link: DescribeLinkResponse,
    error: Option<&'a PageError>,
}

impl<'a> Page<'a> {
    async fn load(context: &'a PageContext, code: String) -> Result<Self, PageError> {
        let link = context.sign_in(None).describe_link(DescribeLinkRequest { code: code.clone() }).await?;
        Ok(Self { view: &context.view, code, link: link.into_inner(), error: None })
    }

    fn title(&self) -> String {
        self.view.t(if self.link.has_password { "link-reset-title" } else { "link-invitation-title" })
    }
}

#[derive(Deserialize)]
pub struct Parameters {
    #[serde(default)]
    code: String,
}

pub async fn show(context: PageContext, Query(query): Query<Parameters>) -> Result<Response, PageError> {
    Ok(render(StatusCode::OK, &Page::load(&context, query.code).await?))
}

pub async fn submit(context: PageContext, form: FormData) -> Result<Response, PageError> {
    let request = UseLinkRequest { code: form.field("code"), password: form.field("password") };
    let cookie = match context.sign_in(Some(&form)).use_link(request).await {
        Ok(reply) => reply.into_inner().cookie,
        // The first of two clicks has used the link, and its answer was dropped. The password proves as much.
        Err(status)
            if SignInError::of(&status) == Some(SignInError::DeadLink) && !form.field("email").is_empty() =>
        {
            sign_in::check_password(&context, &form).await.map_err(|_| status)?
        }
        Err(status) => {
            let error = PageError::from(status);
            let page = Page::load(&context, form.field("code")).await?;
            return Ok(error.shown_in(&Page { error: Some(&error), ..page }));
        }
    };
    Ok(with_cookie(cookie, ReturnPath::new(path::HOME).redirect(&context.view)))
}
