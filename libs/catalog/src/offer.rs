//! What a source hands to the policy layer. A new kind of source yields an [`Offering`] and adds a variant to
//! each enum here; everything else then applies to it unchanged.

use serde_json::{Map, Value};

use crate::grpc::{GrpcBlueprint, GrpcOperation, GrpcRequest};
use crate::mcp::{McpBlueprint, McpOperation, McpRequest};
use crate::openapi::{HttpBlueprint, HttpOperation};
use crate::policy::Slot;
use crate::provenance::Provenance;
use crate::schema::Schema;
use crate::{Annotations, Error, HttpRequest, InvalidArguments, SourceInfo, SourceSpec, ToolRules};

pub(crate) struct Offering {
    pub info: SourceInfo,
    pub offers: Vec<Offer>,
    /// Operations that cannot be served, and why.
    pub unusable: Vec<(Identity, String)>,
}

/// An operation that can be served, before the operator's policy applies.
pub(crate) struct Offer {
    pub identity: Identity,
    pub provenance: Provenance,
    pub description: String,
    pub annotations: Annotations,
    /// What the source itself asks to have redacted.
    pub redact: Vec<String>,
    /// Empty unless [`Policy::needs_responses`](crate::Policy::needs_responses) or `redact` asks for it.
    pub responses: Responses,
    pub blueprint: Blueprint,
}

/// What selectors choose by.
#[derive(Debug, Clone)]
pub(crate) struct Identity {
    pub source: String,
    /// As published.
    pub name: String,
    /// Before any `rename`.
    pub original_name: String,
    /// The verb, in capitals, and the address by which the source knows the operation.
    pub method: String,
    pub path: String,
    pub tags: Vec<String>,
}

impl Identity {
    pub fn new(spec: &SourceSpec, name: String, method: &str, path: &str, tags: Vec<String>) -> Self {
        Self {
            source: spec.name.clone(),
            name: spec.policy.rename.get(&name).unwrap_or(&name).clone(),
            original_name: name,
            method: method.to_owned(),
            path: path.to_owned(),
            tags,
        }
    }
}

/// The JSON that an operation says it answers with.
#[derive(Debug, Default)]
pub(crate) struct Responses {
    pub success: Option<Schema>,
    pub failure: Option<Schema>,
    /// Whether every way to succeed answers with JSON that `success` describes.
    pub is_complete: bool,
}

/// A [`Dispatch`] that waits for its tool's settings.
pub(crate) enum Blueprint {
    Grpc(Box<GrpcBlueprint>),
    Http(Box<HttpBlueprint>),
    Mcp(Box<McpBlueprint>),
}

/// Checks a call's arguments and encodes them.
#[derive(Debug)]
pub(crate) enum Dispatch {
    Grpc(Box<GrpcOperation>),
    Http(Box<HttpOperation>),
    Mcp(Box<McpOperation>),
}

/// A call in the terms of its source, which lacks only the credential.
#[derive(Debug, Clone)]
pub enum Request {
    Grpc(GrpcRequest),
    Http(HttpRequest),
    Mcp(Box<McpRequest>),
}

impl Blueprint {
    /// With the `inputSchema`, in the published form.
    pub fn build(self, tool: &str, rules: &ToolRules, spec: &SourceSpec) -> Result<(Dispatch, Value), Error> {
        match self {
            Self::Grpc(grpc) => {
                grpc.build(tool, rules, spec).map(|(it, schema)| (Dispatch::Grpc(it.into()), schema))
            }
            Self::Http(http) => {
                http.build(tool, rules, spec).map(|(it, schema)| (Dispatch::Http(it.into()), schema))
            }
            Self::Mcp(mcp) => {
                let (operation, schema) = mcp.build(rules, spec);
                Ok((Dispatch::Mcp(operation.into()), schema))
            }
        }
    }
}

impl Dispatch {
    pub fn slots(&self) -> Vec<Slot> {
        match self {
            Self::Grpc(grpc) => grpc.slots(),
            Self::Http(http) => http.slots(),
            Self::Mcp(mcp) => mcp.slots(),
        }
    }

    /// Learns which arguments the caller is not to be told of, and checks those that are `constants`.
    pub fn hide(&mut self, shown: &Value, constants: Map<String, Value>) -> Result<(), String> {
        match self {
            Self::Grpc(grpc) => grpc.hide(shown, constants),
            Self::Http(http) => http.signature.hide(shown, constants),
            Self::Mcp(mcp) => mcp.hide(shown, &constants),
        }
    }

    /// The arguments as they will be sent: validated, repaired, and without those that mean "not given".
    pub fn check(&self, arguments: Map<String, Value>) -> Result<Map<String, Value>, InvalidArguments> {
        match self {
            Self::Grpc(grpc) => grpc.check(arguments),
            Self::Http(http) => http.signature.check(arguments),
            Self::Mcp(mcp) => mcp.check(arguments),
        }
    }

    pub fn encode(&self, checked: Map<String, Value>) -> Result<Request, InvalidArguments> {
        match self {
            Self::Grpc(grpc) => grpc.encode(checked).map(Request::Grpc),
            Self::Http(http) => http.endpoint.request(http.signature.distribute(checked)).map(Request::Http),
            Self::Mcp(mcp) => mcp.encode(checked).map(|request| Request::Mcp(request.into())),
        }
    }
}
