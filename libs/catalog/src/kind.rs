//! What sort of thing an operation is, and what follows from that alone.

use std::fmt;
use std::sync::Arc;

use http::Method;
use serde::{Serialize, Serializer};

use crate::{McpKind, Script};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum OperationKind {
    Http(Method),
    Grpc,
    Mcp(McpKind),
    Script(Arc<Script>),
}

impl OperationKind {
    /// The `method` that selectors, rules and locks know it by.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Http(method) => method.as_str(),
            Self::Grpc => "POST",
            Self::Mcp(McpKind::Tool) => "TOOL",
            Self::Mcp(McpKind::Prompt) => "PROMPT",
            Self::Mcp(McpKind::Resource | McpKind::Template) => "RESOURCE",
            Self::Script(_) => "SCRIPT",
        }
    }

    /// The HTTP method that says what it does. gRPC sends every call as a POST.
    pub fn http_method(&self) -> Option<&Method> {
        match self {
            Self::Http(method) => Some(method),
            Self::Grpc => Some(&Method::POST),
            Self::Mcp(_) | Self::Script(_) => None,
        }
    }

    /// `None` for a tool.
    pub fn feature(&self) -> Option<McpKind> {
        match self {
            Self::Mcp(kind) if *kind != McpKind::Tool => Some(*kind),
            _ => None,
        }
    }

    pub(crate) fn script(&self) -> Option<&Script> {
        match self {
            Self::Script(script) => Some(script),
            _ => None,
        }
    }

    /// RFC 9110 §9.2.1, and the QUERY method.
    pub(crate) fn is_safe(&self) -> bool {
        self.http_method()
            .is_some_and(|method| matches!(method.as_str(), "GET" | "HEAD" | "OPTIONS" | "QUERY"))
    }

    /// Whether it is a write that can be repeated (RFC 9110 §9.2.2).
    pub(crate) fn is_idempotent_write(&self) -> bool {
        matches!(self.http_method(), Some(&Method::PUT | &Method::DELETE))
    }

    /// Whether reads and writes alike are of this kind, so that only the operator can tell them apart.
    pub(crate) fn may_read_or_write(&self) -> bool {
        matches!(self, Self::Http(Method::POST) | Self::Grpc | Self::Mcp(McpKind::Tool))
    }
}

impl fmt::Display for OperationKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for OperationKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
