//! All that an approval covers.

use doorward_catalog::Tool;
use doorward_proto::identity::v1::Caller;

#[derive(Clone)]
pub struct ApprovalRequest<'a> {
    pub caller: &'a Caller,
    pub tool: &'a Tool,
    /// Canonical JSON.
    pub arguments: String,
    /// What people are shown instead, if `arguments` hold a cursor that the caller knows only as a token.
    pub masked: Option<String>,
    /// Where the call is sent.
    pub destination: String,
    /// Absent where `approvals.second_person` decides.
    pub second_person: Option<bool>,
}
