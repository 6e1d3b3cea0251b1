//! The gRPC face of the tools service.

mod abilities;
mod approvals;
mod approver;
mod catalog;
mod files;
mod respond;
mod sources;
mod tools;

use doorward_channel::{Channel, MAX_MESSAGE_BYTES};
use doorward_proto::tools::v1::{
    ability_service_server::AbilityServiceServer, approval_service_server::ApprovalServiceServer,
    catalog_service_server::CatalogServiceServer, source_service_server::SourceServiceServer,
    tool_service_server::ToolServiceServer,
};
use tonic::service::Routes;

use crate::service::Tools;

impl Tools {
    /// For callers in this process.
    pub fn channel(&self) -> Channel {
        Channel::local(self.routes()).with_local_tools(self.clone())
    }

    pub fn routes(&self) -> Routes {
        Routes::new(ToolServiceServer::new(self.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
            .add_service(SourceServiceServer::new(self.clone()))
            .add_service(CatalogServiceServer::new(self.clone()))
            .add_service(AbilityServiceServer::new(self.clone()))
            .add_service(ApprovalServiceServer::new(self.clone()))
    }
}
