//! Turns the tools service's answer to a call into a result or an error.

use std::sync::Arc;

use doorward_proto::tools::v1::{
    Action, CallToolResponse, Content, Reason, Rejection, ToolResult, call_tool_response::Answer, content,
};
use doorward_protocol::{Base, mcp::RESOURCE_NOT_FOUND};

use super::{
    error::{RequestError, clip},
    link::LinkPresenter,
    metrics,
    results::MethodResult,
    spans,
};
use crate::{
    auth::{BearerError, Identity},
    revision::Revision,
};

/// What shaping a call's answer needs to know of the request.
pub struct CallContext {
    pub action: Action,
    pub name: String,
    pub revision: Revision,
    pub identity: Arc<Identity>,
    pub links: LinkPresenter,
    pub base: Arc<Base>,
}

impl CallContext {
    pub fn shape(
        self,
        CallToolResponse { answer, tool_exists }: CallToolResponse,
    ) -> Result<MethodResult, RequestError> {
        if tool_exists && self.action == Action::CallTool {
            metrics::label("gen_ai.tool.name", &self.name);
        }
        match answer {
            Some(Answer::Result(result)) if self.action == Action::CallTool => Ok(called(result)),
            // Only a tool has a result that can be an error.
            Some(Answer::Result(result)) => {
                let texts = result.content.into_iter().filter_map(|it| match it.kind? {
                    content::Kind::Text(text) => Some(text),
                    _ => None,
                });
                Err(RequestError::NotServed(Vec::from_iter(texts).join("\n")))
            }
            Some(Answer::Rejection(rejection)) => self.rejected(rejection),
            Some(Answer::Link(mut link)) => {
                link.url = self.base.resolve(link.url);
                self.links.show(link, self.revision).unwrap_or_else(|text| self.refuse(text))
            }
            Some(Answer::Members(object)) => {
                Ok(MethodResult::Members { object, is_cacheable: self.action == Action::ReadResource })
            }
            Some(Answer::InputRequired(object)) => Ok(MethodResult::InputRequired(object)),
            Some(Answer::Fault(fault)) if fault.code == RESOURCE_NOT_FOUND => Err(self.not_found()),
            Some(Answer::Fault(fault)) => Err(RequestError::Relayed(fault)),
            Some(Answer::Message(_)) | None => Err(RequestError::outcome_unknown("the reply is empty")),
        }
    }

    fn rejected(&self, rejection: Rejection) -> Result<MethodResult, RequestError> {
        let reason = rejection.reason();
        let Rejection { message, scopes, .. } = rejection;
        match reason {
            Reason::UnknownTool => metrics::count_denial("unknown_tool"),
            Reason::Forbidden => metrics::count_denial("policy"),
            _ => {}
        }
        match reason {
            Reason::InsufficientScope => {
                Err(BearerError::insufficient_scope(message, &self.identity.caller.scopes, scopes).into())
            }
            Reason::HeaderMismatch => Err(RequestError::ParamMismatch(message)),
            Reason::UnknownTool
                if matches!(
                    self.action,
                    Action::ReadResource | Action::FindResource | Action::WatchResource
                ) =>
            {
                Err(self.not_found())
            }
            Reason::Forbidden => self.refuse(message),
            Reason::InvalidArguments if self.revision.shows_invalid_arguments() => self.refuse(message),
            _ => Err(RequestError::invalid_params(message)),
        }
    }

    /// In a tool's result, where the model sees it.
    fn refuse(&self, message: String) -> Result<MethodResult, RequestError> {
        if self.action != Action::CallTool {
            return Err(RequestError::invalid_params(message));
        }
        Ok(called(ToolResult {
            content: vec![Content { kind: Some(content::Kind::Text(message)) }],
            is_error: true,
            ..ToolResult::default()
        }))
    }

    fn not_found(&self) -> RequestError {
        RequestError::ResourceNotFound(clip(&self.name).to_owned())
    }
}

fn called(result: ToolResult) -> MethodResult {
    if result.is_error {
        spans::note_error("tool_error");
    }
    MethodResult::Called(result)
}
