//! The page behind an invitation or a password reset.

use askama::Template;
use axum::{Extension, extract::Query, response::Response};
use doorward_proto::tokens::v1::{DescribeLinkRequest, DescribeLinkResponse, UseLinkRequest};
use http::StatusCode;
use serde::Deserialize;

use super::{
    frame::{Frame, render},
    next::Next,
    path,
    problem::Problem,
    visit::{Submission, Visit, Visitor, with_cookie},
};

#[derive(Template)]
#[template(path = "link.html")]
struct Page<'a> {
    frame: &'a Frame,
    code: String,
    link: DescribeLinkResponse,
    problem: Option<&'a Problem>,
}

impl<'a> Page<'a> {
    async fn load(visitor: &'a Visitor, code: String) -> Result<Self, Problem> {
        let link = visitor.sign_in(None).describe_link(DescribeLinkRequest { code: code.clone() }).await?;
        Ok(Self { frame: &visitor.frame, code, link: link.into_inner(), problem: None })
    }

    fn title(&self) -> String {
        self.frame.say(if self.link.has_password { "link-reset-title" } else { "link-invitation-title" })
    }
}

#[derive(Deserialize)]
pub struct Parameters {
    #[serde(default)]
    code: String,
}

pub async fn show(Extension(visitor): Visit, Query(query): Query<Parameters>) -> Result<Response, Problem> {
    Ok(render(StatusCode::OK, &Page::load(&visitor, query.code).await?))
}

pub async fn submit(Extension(visitor): Visit, form: Submission) -> Result<Response, Problem> {
    let request = UseLinkRequest { code: form.field("code"), password: form.field("password") };
    match visitor.sign_in(Some(&form)).use_link(request).await {
        Ok(reply) => Ok(with_cookie(reply.into_inner().cookie, Next::new(path::HOME).go(&visitor.frame))),
        Err(status) => {
            let problem = Problem::from(status);
            let page = Page::load(&visitor, form.field("code")).await?;
            Ok(problem.shown_in(&Page { problem: Some(&problem), ..page }))
        }
    }
}
