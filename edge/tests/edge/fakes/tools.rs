//! Each tool's name says what kind of answer it gives.

use std::sync::Mutex;

use doorward_proto::{
    identity::v1::Caller,
    scope,
    tools::v1::{call_tool_response::Answer, content::Kind, tool_service_server::ToolService, *},
};
use doorward_trace as trace;
use serde_json::{Value, json};
use tonic::{Request, Response, Result, Status};

use super::{Counter, Gate};

#[derive(Default)]
pub struct Tools {
    /// What everyone sees. Those who may write also see `save`.
    pub list: Mutex<Vec<Value>>,
    pub list_failure: Mutex<Option<fn() -> Status>>,
    /// What the tool `canned` answers.
    pub canned: Mutex<ToolResult>,
    pub listed: Counter,
    pub finished: Counter,
    /// Holds calls back.
    pub gate: Gate,
}

pub fn result(contents: impl IntoIterator<Item = Kind>) -> ToolResult {
    ToolResult {
        meta: Default::default(),
        content: contents.into_iter().map(|kind| Content { kind: Some(kind) }).collect(),
        is_error: false,
    }
}

impl Tools {
    fn visible(&self, caller: Option<&Caller>) -> Result<ListToolsResponse> {
        let failure = *self.list_failure.lock().unwrap();
        if let Some(failure) = failure {
            return Err(failure());
        }
        let mut tools = self.list.lock().unwrap().clone();
        if caller.is_some_and(|caller| caller.has_scope(scope::WRITE)) {
            tools.push(json!({"name": "save", "inputSchema": {"type": "object"}}));
        }
        let tag = json!(tools).to_string();
        Ok(ListToolsResponse { tag, tools: tools.iter().map(|tool| format!("{tool:#}").into()).collect() })
    }
}

#[tonic::async_trait]
impl ToolService for Tools {
    async fn get_list_tag(
        &self,
        request: Request<GetListTagRequest>,
    ) -> Result<Response<GetListTagResponse>> {
        Ok(Response::new(GetListTagResponse { tag: self.visible(request.get_ref().caller.as_ref())?.tag }))
    }

    async fn list_tools(&self, request: Request<ListToolsRequest>) -> Result<Response<ListToolsResponse>> {
        self.listed.add();
        self.visible(request.get_ref().caller.as_ref()).map(Response::new)
    }

    async fn get_capabilities(
        &self,
        _: Request<GetCapabilitiesRequest>,
    ) -> Result<Response<GetCapabilitiesResponse>> {
        Ok(Response::new(GetCapabilitiesResponse::default()))
    }

    async fn list_features(&self, _: Request<ListFeaturesRequest>) -> Result<Response<ListFeaturesResponse>> {
        Ok(Response::new(ListFeaturesResponse::default()))
    }

    async fn get_version(&self, _: Request<GetVersionRequest>) -> Result<Response<GetVersionResponse>> {
        Ok(Response::new(GetVersionResponse::default()))
    }

    async fn get_file(&self, _: Request<GetFileRequest>) -> Result<Response<GetFileResponse>> {
        Err(Status::not_found("there is no such file"))
    }

    async fn respond(&self, _: Request<RespondRequest>) -> Result<Response<RespondResponse>> {
        Ok(Response::new(RespondResponse {}))
    }

    type CallToolStream = tokio_stream::Once<Result<CallToolResponse>>;

    async fn call_tool(&self, request: Request<CallToolRequest>) -> Result<Response<Self::CallToolStream>> {
        let CallToolRequest { caller, name, arguments, access_token, .. } = request.into_inner();
        assert_eq!(access_token, "", "no source takes the caller's token");
        self.gate.pass().await;
        self.finished.add();
        let reject = |reason: Reason, scopes: &[&str]| {
            let scopes = scopes.iter().map(|scope| scope.to_string()).collect();
            Answer::Rejection(Rejection { reason: reason.into(), message: "Rejected.".into(), scopes })
        };
        let answer = match name.as_str() {
            "echo" | "écho" => Answer::Result(result([Kind::Json(arguments)])),
            "canned" => Answer::Result(self.canned.lock().unwrap().clone()),
            "subject" => Answer::Result(result([Kind::Text(caller.unwrap().subject)])),
            "trace_id" => Answer::Result(result([Kind::Text(trace::current_id())])),
            "needs_scope" => reject(Reason::InsufficientScope, &[scope::READ, scope::WRITE, "a\"b\r\n"]),
            "linked" => Answer::Link(Link {
                url: "https://example.com/link".into(),
                message: "Link your account.".into(),
            }),
            "picky" => reject(Reason::InvalidArguments, &[]),
            "broken" => return Err(Status::internal("SELECT * FROM secrets")),
            "panics" => panic!("SELECT * FROM secrets"),
            _ => reject(Reason::UnknownTool, &[]),
        };
        Ok(Response::new(tokio_stream::once(Ok(CallToolResponse {
            answer: Some(answer),
            ..Default::default()
        }))))
    }
}
