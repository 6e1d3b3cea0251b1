//! One operation, as MCP clients see and call it.

use std::sync::Arc;

use bytes::Bytes;
use http::Method;
use serde_json::{Map, Value, json};

use crate::arguments::Signature;
use crate::openapi::Operation;
use crate::request::Endpoint;
use crate::schema::Schemas;
use crate::{Error, HttpRequest, InvalidArguments, SourceSpec, ToolRules};

/// An MCP tool backed by one HTTP operation.
#[derive(Debug)]
pub struct Tool {
    name: String,
    source: usize,
    path: String,
    title: String,
    read_only: bool,
    idempotent: bool,
    definition: Bytes,
    signature: Signature,
    endpoint: Endpoint,
}

impl Tool {
    pub(crate) fn new(
        operation: Operation,
        source: usize,
        spec: &SourceSpec,
        rules: ToolRules,
        schemas: &Arc<Schemas>,
    ) -> Result<Self, Error> {
        let Operation { name, method, path, description, annotations, inputs, endpoint } = operation;
        let (signature, input_schema) = Signature::new(inputs, &rules, schemas, spec.portable_schemas)
            .map_err(|cause| Error::config(format!("tools.{name}.allow_empty_path"), cause))?;
        let annotations = rules.annotations.or(annotations).or_implied_by(&method);
        let title = annotations.title.clone().unwrap_or_else(|| name.clone());

        let mut definition = json!({ "name": name, "title": title, "description": description });
        definition["inputSchema"] = input_schema;
        definition["annotations"] = json!(annotations);
        Ok(Self {
            name,
            source,
            path,
            title,
            read_only: annotations.read_only == Some(true),
            idempotent: annotations.idempotent == Some(true),
            definition: definition.to_string().into_bytes().into_boxed_slice().into(),
            signature,
            endpoint,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// An index into [`Catalog::sources`](crate::Catalog::sources).
    pub fn source(&self) -> usize {
        self.source
    }

    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    pub fn is_idempotent(&self) -> bool {
        self.idempotent
    }

    pub fn method(&self) -> &Method {
        &self.endpoint.method
    }

    /// The path template, as the document writes it.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    /// The MCP tool object, as compact JSON.
    pub fn definition(&self) -> &Bytes {
        &self.definition
    }

    /// Checks a call's arguments and encodes them. The first call compiles the tool's validator.
    pub fn request(&self, arguments: Map<String, Value>) -> Result<HttpRequest, InvalidArguments> {
        self.endpoint.request(self.signature.bind(arguments)?)
    }
}
