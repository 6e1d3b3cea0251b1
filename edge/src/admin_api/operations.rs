//! Which RPC answers each method and path.

use std::sync::LazyLock;

use doorward_proto::DESCRIPTORS;
use http::Method;
use prost_reflect::{DescriptorPool, MethodDescriptor};

static POOL: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).expect("the build script encoded these"));

pub struct Operation {
    pub id: &'static str,
    pub method: Method,
    pub path: &'static str,
    /// As `Service/Method`.
    rpc: &'static str,
    pub description: &'static str,
    /// The fields of the request that the path's parameters fill, in order.
    pub binds: &'static [&'static str],
    /// Fields of the request and the reply that are left out.
    pub omits: &'static [&'static str],
}

impl Operation {
    pub fn descriptor(&self) -> MethodDescriptor {
        descriptor(self.rpc)
    }

    /// Otherwise its request is in the query.
    pub fn has_body(&self) -> bool {
        matches!(self.method, Method::POST | Method::PATCH)
    }

    /// Whether the query or the body may set this field.
    pub fn takes(&self, name: &str) -> bool {
        let root = name.split('.').next().unwrap_or(name);
        !self.binds.contains(&name) && !self.omits.contains(&root)
    }
}

/// `name` is that of an RPC which exists, with or without its package.
pub fn descriptor(name: &str) -> MethodDescriptor {
    let (service, method) = name.rsplit('.').next().and_then(|it| it.split_once('/')).unwrap_or_default();
    let service = POOL.services().find(|it| it.name() == service);
    service.and_then(|it| it.methods().find(|it| it.name() == method)).expect("the RPC exists")
}

macro_rules! operations {
    ($($id:ident: $method:ident $path:literal => $rpc:literal $(binds $binds:tt)? $(omits $omits:tt)?, $description:literal;)*) => {
        pub static OPERATIONS: &[Operation] = &[$(Operation {
            id: stringify!($id),
            method: Method::$method,
            path: $path,
            rpc: $rpc,
            description: $description,
            binds: operations!(@list $($binds)?),
            omits: operations!(@list $($omits)?),
        }),*];
    };
    (@list) => { &[] };
    (@list $list:tt) => { &$list };
}

operations! {
    list_people: GET "/people" => "DirectoryService/ListPeople",
        "Lists people and their memberships, by email, a page at a time.";
    add_person: POST "/people" => "DirectoryService/AddPerson",
        "Adds a person, with no password and no invitation.";
    update_person: PATCH "/people/{user}" => "DirectoryService/UpdatePerson" binds ["user"],
        "Changes a person, found by email or id, or their role in a workspace. What is left out stays as it is.";
    remove_person: DELETE "/people/{user}" => "DirectoryService/RemovePerson" binds ["user"],
        "Deletes a person, found by email or id, or takes them out of one workspace.";
    invite_person: POST "/invitations" => "DirectoryService/InvitePerson" omits ["operator"],
        "Adds a person, and gives a link with which they choose a password. Their account cannot decide approvals, \
         so admins and approvers cannot be invited here.";

    list_workspaces: GET "/workspaces" => "DirectoryService/ListWorkspaces",
        "Lists workspaces, by name.";
    add_workspace: POST "/workspaces" => "DirectoryService/AddWorkspace",
        "Adds a workspace.";
    update_workspace: PATCH "/workspaces/{workspace}" => "DirectoryService/UpdateWorkspace" binds ["workspace"],
        "Renames, disables or enables a workspace, found by id or name.";

    list_clients: GET "/clients" => "ClientService/ListClients",
        "Lists OAuth clients, newest first, a page at a time.";
    add_client: POST "/clients" => "ClientService/AddClient",
        "Adds an OAuth client, and gives its secret this once. With `machine`, it acts for itself.";
    update_client: PATCH "/clients/{id}" => "ClientService/UpdateClient" binds ["id"],
        "Renames a client, or disables or enables a machine client.";
    remove_client: DELETE "/clients/{id}" => "ClientService/RemoveClient" binds ["client"],
        "Removes a client, and revokes all that it was granted.";

    apply_directory: POST "/apply" => "ApplyService/Apply",
        "Makes workspaces, people, memberships and clients match the request, in one transaction.";

    list_personal_tokens: GET "/personal-tokens" => "PersonalTokenService/ListPersonalTokens",
        "Lists personal tokens, newest first and a page at a time, without the tokens themselves.";
    create_personal_token: POST "/personal-tokens" => "PersonalTokenService/CreatePersonalToken",
        "Makes a personal token for the owner of the admin token, and gives it this once.";
    revoke_personal_token: DELETE "/personal-tokens/{id}" => "PersonalTokenService/RevokePersonalToken" binds ["id"],
        "Stops a personal token from working, for good.";

    list_connections: GET "/connections" => "ConnectionService/ListConnections",
        "Lists people's OAuth connections, the most recently used first, a page at a time.";
    remove_connection: DELETE "/connections/{id}" => "ConnectionService/Disconnect" binds ["id"] omits ["assistant"],
        "Ends an OAuth connection, with its tokens and sessions.";
    remove_assistant: DELETE "/people/{user}/assistants/{name}" => "ConnectionService/Disconnect"
        binds ["assistant.user", "assistant.name"] omits ["id"],
        "Ends every connection that a person has with one assistant, such as Claude.";

    list_keys: GET "/keys" => "KeyService/ListKeys",
        "Lists the keys that sign access tokens, newest first.";
    rotate_key: POST "/keys" => "KeyService/RotateKey",
        "Signs access tokens with a new key from now on.";

    list_sources: GET "/sources" => "CatalogService/ListEntries" omits ["entries", "query"],
        "Says how each source is doing. Anyone but an operator must name a workspace.";
    list_tools: GET "/tools" => "CatalogService/ListEntries" omits ["sources", "probe"],
        "Lists or searches the tools. Anyone but an operator must name a workspace.";
    get_tool: GET "/tools/{name}" => "CatalogService/GetEntry" binds ["name"],
        "Gives a tool's definition and the policy that applies to it.";

    list_approvals: GET "/approvals" => "ApprovalService/ListApprovals",
        "Lists the calls that wait for approval, and then recent others: the owner's own, and those they may decide.";
    get_approval: GET "/approvals/{id}" => "ApprovalService/GetApproval" binds ["id"],
        "Gives a call that waits for approval, or did, with its arguments.";

    list_audit_records: GET "/audit" => "AuditService/Query",
        "Searches the audit trail, newest first, a page at a time.";
    list_audit_changes: GET "/audit/changes" => "ReportService/ListChanges" omits ["page_size", "page_token"],
        "Follows the audit trail in the order of its commits. Pass each reply's cursor to the next request, until \
         it stays the same. The cursor 0 is the start of the trail.";
    get_audit_summary: GET "/audit/summary" => "ReportService/Summarize",
        "Counts tool calls over time, and by tool, person and client.";
    list_webhooks: GET "/webhooks" => "ReportService/ListWebhooks",
        "Says how far behind each webhook is, and why.";
}
