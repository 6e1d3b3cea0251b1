//! The busiest three methods. Where their service is in this process, they hand it the
//! message itself: encoding, routing and decoding would add a tenth to a small call, and a copy of a large result.

use std::sync::Arc;

use doorward_proto::{
    audit::v1::{AppendRequest, AppendResponse, audit_service_server::AuditService},
    tools::v1::{
        CallToolRequest, CallToolResponse, GetListTagRequest, GetListTagResponse,
        tool_service_server::ToolService,
    },
};
use doorward_trace::rpc;
use futures_util::{StreamExt as _, future::BoxFuture, stream::BoxStream};
use tokio::time::timeout;
use tonic::{Request, Response, Status};

use crate::{Channel, deadline_exceeded};

pub type CallEvents = BoxStream<'static, Result<CallToolResponse, Status>>;

#[derive(Clone)]
pub(crate) enum LocalService {
    Tools(Arc<dyn ToolService<CallToolStream = CallEvents>>),
    Audit(Arc<dyn AuditService>),
}

impl Channel {
    /// `service` is the one behind this channel's routes.
    pub fn with_local_tools(self, service: impl ToolService<CallToolStream = CallEvents>) -> Self {
        Self { local: Some(LocalService::Tools(Arc::new(service))), ..self }
    }

    pub fn with_local_audit(self, service: impl AuditService) -> Self {
        Self { local: Some(LocalService::Audit(Arc::new(service))), ..self }
    }

    pub async fn call_tool(&self, request: CallToolRequest) -> Result<CallEvents, Status> {
        let Some(LocalService::Tools(service)) = &self.local else {
            return Ok(Box::pin(self.clone().tools().call_tool(request)).await?.into_inner().boxed());
        };
        self.direct("doorward.tools.v1.ToolService/CallTool", service.call_tool(Request::new(request))).await
    }

    pub async fn get_list_tag(&self, request: GetListTagRequest) -> Result<GetListTagResponse, Status> {
        let Some(LocalService::Tools(service)) = &self.local else {
            return Ok(Box::pin(self.clone().tools().get_list_tag(request)).await?.into_inner());
        };
        self.direct("doorward.tools.v1.ToolService/GetListTag", service.get_list_tag(Request::new(request)))
            .await
    }

    pub async fn append(&self, request: AppendRequest) -> Result<AppendResponse, Status> {
        let Some(LocalService::Audit(service)) = &self.local else {
            return Ok(Box::pin(self.clone().audit().append(request)).await?.into_inner());
        };
        self.direct("doorward.audit.v1.AuditService/Append", service.append(Request::new(request))).await
    }

    /// With the deadline and the spans that any other call has.
    async fn direct<T>(
        &self,
        method: &str,
        reply: BoxFuture<'_, Result<Response<T>, Status>>,
    ) -> Result<T, Status> {
        let in_time = std::pin::pin!(async {
            let reply = timeout(self.deadline, rpc::direct_server(method, reply)).await;
            reply.map_err(|_| deadline_exceeded())?.map(Response::into_inner)
        });
        rpc::direct_client(method, in_time).await
    }
}
