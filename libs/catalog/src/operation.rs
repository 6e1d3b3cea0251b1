//! What a source hands to the policy layer. A new kind of source yields a [`ParsedSource`] and adds a variant to
//! each enum here; everything else then applies to it unchanged.

use std::collections::BTreeMap;

use http::HeaderName;
use serde_json::{Map, Value};

use crate::grpc::{GrpcEncoderBuilder, GrpcOperation, GrpcRequest};
use crate::mcp::{McpEncoderBuilder, McpOperation, McpRequest};
use crate::openapi::{HttpEncoderBuilder, HttpOperation};
use crate::policy::ArgumentInfo;
use crate::provenance::Provenance;
use crate::schema::Schema;
use crate::{
    Annotations, ArgumentsError, CatalogError, HttpRequest, OperationKind, Role, SourceInfo, SourceSpec,
    ToolRules,
};

pub(crate) struct ParsedSource {
    pub info: SourceInfo,
    pub operations: Vec<Operation>,
    /// Operations that cannot be served, and why.
    pub unsupported: Vec<(OperationInfo, String)>,
}

/// An operation that can be served, before the operator's policy applies.
pub(crate) struct Operation {
    pub identity: OperationInfo,
    pub provenance: Provenance,
    pub description: String,
    pub annotations: Annotations,
    /// What the source itself asks to have redacted.
    pub redact: Vec<String>,
    /// The least role that the source itself asks for.
    pub role: Role,
    pub responses: Responses,
    pub builder: EncoderBuilder,
}

/// What selectors choose by.
#[derive(Debug, Clone)]
pub(crate) struct OperationInfo {
    pub source: String,
    /// As published.
    pub name: String,
    /// Before any `rename`.
    pub original_name: String,
    pub kind: OperationKind,
    /// The path, name or URI by which the source knows the operation.
    pub path: String,
    pub tags: Vec<String>,
}

impl OperationInfo {
    pub fn new(spec: &SourceSpec, name: String, kind: OperationKind, path: &str, tags: Vec<String>) -> Self {
        Self {
            source: spec.name.clone(),
            name: spec.policy.rename.get(&name).unwrap_or(&name).clone(),
            original_name: name,
            kind,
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
    /// Whether the source publishes `success` as its own output schema, and so stands by it.
    pub is_published: bool,
    /// Whether a result that is no object may come inside a [`WRAPPER`](crate::WRAPPER) field.
    pub may_be_wrapped: bool,
    pub content: Content,
    /// Those that it declares on a successful reply, and that a model may see.
    pub headers: Vec<HeaderName>,
    /// Fields that say whether a reply is whole, which no `_fields` leaves out.
    pub always_kept: &'static [&'static str],
}

/// What the body of a successful reply is said to be. Of several, the first here counts.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Content {
    /// It may be JSON, or nothing is said.
    #[default]
    Json,
    /// Only text or files.
    Other,
    Empty,
}

/// An [`Encoder`] that waits for its tool's settings.
pub(crate) enum EncoderBuilder {
    Grpc(Box<GrpcEncoderBuilder>),
    Http(Box<HttpEncoderBuilder>),
    Mcp(Box<McpEncoderBuilder>),
}

/// Checks a call's arguments and encodes them.
#[derive(Debug)]
pub(crate) enum Encoder {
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

impl Request {
    /// Where it goes, and with which headers.
    pub fn http(&self) -> &HttpRequest {
        match self {
            Self::Grpc(grpc) => &grpc.http,
            Self::Http(http) => http,
            Self::Mcp(mcp) => &mcp.http,
        }
    }

    pub fn http_mut(&mut self) -> &mut HttpRequest {
        match self {
            Self::Grpc(grpc) => &mut grpc.http,
            Self::Http(http) => http,
            Self::Mcp(mcp) => &mut mcp.http,
        }
    }
}

impl EncoderBuilder {
    /// With the `inputSchema`, in the published form.
    pub fn build(
        self,
        tool: &str,
        rules: &ToolRules,
        spec: &SourceSpec,
    ) -> Result<(Encoder, Value), CatalogError> {
        match self {
            Self::Grpc(grpc) => {
                grpc.build(tool, rules, spec).map(|(it, schema)| (Encoder::Grpc(it.into()), schema))
            }
            Self::Http(http) => {
                http.build(tool, rules, spec).map(|(it, schema)| (Encoder::Http(it.into()), schema))
            }
            Self::Mcp(mcp) => {
                let (operation, schema) = mcp.build(rules, spec);
                Ok((Encoder::Mcp(operation.into()), schema))
            }
        }
    }
}

impl Encoder {
    pub fn argument_infos(&self) -> Vec<ArgumentInfo> {
        match self {
            Self::Grpc(grpc) => grpc.argument_infos(),
            Self::Http(http) => http.argument_infos(),
            Self::Mcp(mcp) => mcp.argument_infos(),
        }
    }

    /// Learns the `inputSchema` that callers are shown, in which the arguments in `renames` have other names.
    pub fn publish(&mut self, shown: &Value, renames: &BTreeMap<String, String>) {
        match self {
            Self::Grpc(grpc) => grpc.signature.publish(shown, renames),
            Self::Http(http) => http.signature.publish(shown, renames),
            Self::Mcp(mcp) => mcp.publish(shown),
        }
    }

    /// Fails if one of the values that the operator gives would be refused in every call.
    pub fn check_constants(&self, constants: Map<String, Value>) -> Result<(), String> {
        match self {
            Self::Grpc(grpc) => grpc.check_constants(constants),
            Self::Http(http) => http.signature.check_constants(constants),
            Self::Mcp(mcp) => mcp.check_constants(&constants),
        }
    }

    /// Whether `value` only means that the argument `name` is not given.
    pub fn is_unset(&self, name: &str, value: &Value) -> bool {
        match self {
            Self::Grpc(grpc) => grpc.signature.is_unset(name, value),
            Self::Http(http) => http.signature.is_unset(name, value),
            Self::Mcp(_) => value.is_null(),
        }
    }

    /// The path arguments that may hold slashes, each with its shape, as in `parent=shelves/*`.
    pub fn spanning_arguments(&self) -> Vec<String> {
        let Self::Http(http) = self else { return Vec::new() };
        http.signature
            .parameters()
            .filter_map(|(name, it)| Some(format!("{name}={}", it.shape.as_ref()?)))
            .collect()
    }

    /// The path arguments that may hold slashes, and whose value in `given` ends with one.
    pub fn ending_in_slash<'a>(&'a self, given: &Map<String, Value>) -> Vec<&'a String> {
        let Self::Http(http) = self else { return Vec::new() };
        let spanning = http.signature.parameters().filter(|(_, it)| it.shape.is_some()).map(|(name, _)| name);
        spanning
            .filter(|name| given.get(*name).and_then(Value::as_str).is_some_and(|it| it.ends_with('/')))
            .collect()
    }

    /// Adds to a tool's definition what only this kind of source has.
    pub fn adapt_definition(&mut self, definition: &mut Value) {
        match self {
            Self::Grpc(_) | Self::Http(_) => {}
            Self::Mcp(mcp) => mcp.adapt_definition(definition),
        }
    }

    pub fn as_mcp(&self) -> Option<&McpOperation> {
        match self {
            Self::Grpc(_) | Self::Http(_) => None,
            Self::Mcp(mcp) => Some(mcp),
        }
    }

    /// The arguments as they will be sent: validated, repaired, and without those that mean "not given".
    pub fn check(&self, arguments: Map<String, Value>) -> Result<Map<String, Value>, ArgumentsError> {
        match self {
            Self::Grpc(grpc) => grpc.check(arguments),
            Self::Http(http) => http.signature.check(arguments),
            Self::Mcp(mcp) => mcp.check(arguments),
        }
    }

    pub fn encode(&self, checked: Map<String, Value>) -> Result<Request, ArgumentsError> {
        match self {
            Self::Grpc(grpc) => grpc.encode(checked).map(Request::Grpc),
            Self::Http(http) => http.endpoint.request(http.signature.distribute(checked)).map(Request::Http),
            Self::Mcp(mcp) => mcp.encode(checked).map(|request| Request::Mcp(request.into())),
        }
    }
}
