//! What the contracts say about their own methods.

use std::{collections::BTreeMap, sync::LazyLock};

use prost::Message;
use prost_types::{FileDescriptorSet, method_options::IdempotencyLevel};

/// Every contract and what it imports, as an encoded `FileDescriptorSet`.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

#[derive(Clone, Copy, Debug, Default)]
pub struct Method {
    /// Whether it declares an `idempotency_level`, so that sending it twice does no harm.
    pub is_repeatable: bool,
    pub streams_replies: bool,
}

/// The request message of one RPC. The build script implements it from the `.proto` files.
pub trait RpcRequest {
    /// True unless the RPC declares `idempotency_level = NO_SIDE_EFFECTS`.
    const CHANGES_STATE: bool;
}

include!(concat!(env!("OUT_DIR"), "/rpc_requests.rs"));

/// By full name, such as `doorward.tools.v1.ToolService/CallTool`.
pub static METHODS: LazyLock<BTreeMap<String, Method>> = LazyLock::new(|| {
    let files = FileDescriptorSet::decode(DESCRIPTORS).expect("the build script encoded these").file;
    let mut methods = BTreeMap::new();
    for (file, service) in files.iter().flat_map(|file| file.service.iter().map(move |it| (file, it))) {
        for method in &service.method {
            let level = method.options.as_ref().map(|options| options.idempotency_level());
            methods.insert(
                format!("{}.{}/{}", file.package(), service.name(), method.name()),
                Method {
                    is_repeatable: level.is_some_and(|level| level != IdempotencyLevel::IdempotencyUnknown),
                    streams_replies: method.server_streaming(),
                },
            );
        }
    }
    methods
});

/// The full name of the method that a request is for.
pub fn method_name<B>(request: &http::Request<B>) -> &str {
    let path = request.uri().path();
    path.strip_prefix('/').unwrap_or(path)
}

/// Whether the method of this full name is open to anyone with an admin token. Each of these checks the token itself
/// before it does anything, and each is named, so that a new one is not open by mistake.
pub fn accepts_admin_token(method: &str) -> bool {
    const OPEN: &[(&str, &[&str])] = &[
        ("tokens.v1.ApplyService", &["Apply"]),
        (
            "tokens.v1.ClientService",
            &["AddClient", "ListClients", "GetClientNames", "UpdateClient", "RemoveClient"],
        ),
        ("tokens.v1.ConnectionService", &["ListConnections", "Disconnect"]),
        ("tokens.v1.DirectoryService", &["AddPerson", "ListPeople", "UpdatePerson", "RemovePerson"]),
        ("tokens.v1.DirectoryService", &["InvitePerson", "CreateSignInLink", "FindCaller"]),
        ("tokens.v1.DirectoryService", &["AddWorkspace", "ListWorkspaces", "UpdateWorkspace"]),
        ("tokens.v1.KeyService", &["RotateKey", "ListKeys"]),
        (
            "tokens.v1.PersonalTokenService",
            &["CreatePersonalToken", "ListPersonalTokens", "RevokePersonalToken"],
        ),
        ("tools.v1.ApprovalService", &["ListApprovals", "GetApproval", "CountApprovals"]),
        ("tools.v1.CatalogService", &["ListEntries", "GetEntry"]),
        ("audit.v1.AuditService", &["Query"]),
        ("audit.v1.ReportService", &["Summarize", "ListChanges", "ListWebhooks"]),
    ];
    let (service, name) =
        method.strip_prefix("doorward.").and_then(|it| it.split_once('/')).unwrap_or_default();
    OPEN.iter().any(|(open, names)| *open == service && names.contains(&name))
}
