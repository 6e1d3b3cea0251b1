//! Builds catalogues from documents held in memory.

use std::collections::BTreeMap;
use std::path::Path;

use doorward_catalog::{
    Caller, Catalog, CatalogError, HttpRequest, Location, OpenApiOptions, Policy, Request, SourceKind,
    SourceSpec, Tool,
};
use serde_json::{Value, json};

use crate::strict;

pub const BASE: &str = "http://127.0.0.1:9000";

pub struct Fixture {
    pub spec: SourceSpec,
    pub policy: Policy,
    files: BTreeMap<String, Vec<u8>>,
}

pub fn location(name: &str) -> Location {
    Location::new(name, Path::new(""))
}

impl Fixture {
    pub fn named(name: &str, document: impl Into<Vec<u8>>) -> Self {
        let spec = SourceSpec { base_url: BASE.parse().ok(), ..SourceSpec::new("api", location(name)) };
        Self { spec, policy: Policy::default(), files: BTreeMap::new() }.file(name, document)
    }

    pub fn new(document: Value) -> Self {
        Self::named("api.json", document.to_string())
    }

    pub fn paths(paths: Value) -> Self {
        Self::new(json!({ "openapi": "3.2.0", "paths": paths }))
    }

    /// `POST /x`, named `op`.
    pub fn operation(mut operation: Value) -> Self {
        operation["operationId"] = "op".into();
        Self::paths(json!({ "/x": { "post": operation } }))
    }

    /// An operation with a required JSON body, in a document with these component schemas.
    pub fn body_with(version: &str, schema: Value, schemas: Value) -> Self {
        let operation = json!({ "operationId": "op", "requestBody": body("application/json", schema) });
        let paths = json!({ "/x": { "post": operation } });
        Self::new(json!({ "openapi": version, "paths": paths, "components": { "schemas": schemas } }))
    }

    pub fn body(schema: Value) -> Self {
        Self::body_with("3.0.3", schema, json!({}))
    }

    /// An operation whose body has the one field `v`.
    pub fn field(schema: Value) -> Self {
        Self::body(json!({ "properties": { "v": schema } }))
    }

    pub fn file(mut self, name: &str, content: impl Into<Vec<u8>>) -> Self {
        self.files.insert(location(name).to_string(), content.into());
        self
    }

    pub fn options(mut self, change: impl FnOnce(&mut OpenApiOptions)) -> Self {
        let SourceKind::OpenApi(options) = &mut self.spec.kind else {
            panic!("it is another kind of source")
        };
        change(options);
        self
    }

    pub fn overlay(self, actions: Value) -> Self {
        self.options(|it| it.overlays.push(location("fix.json")))
            .file("fix.json", json!({ "overlay": "1.1.0", "actions": actions }).to_string())
    }

    pub fn rules(self, rules: Value) -> Self {
        Self { policy: Policy { tools: policy(rules).tools, ..self.policy }, ..self }
    }

    pub fn with(mut self, change: impl FnOnce(&mut SourceSpec)) -> Self {
        change(&mut self.spec);
        self
    }

    pub fn document(&self) -> Value {
        serde_json::from_slice(&self.files[&self.spec.document.to_string()]).unwrap()
    }

    pub fn build_sources(&self, sources: &[SourceSpec]) -> Result<Catalog, CatalogError> {
        let mut read =
            |at: &Location| self.files.get(&at.to_string()).cloned().ok_or("no such file".to_owned());
        Catalog::build(sources, &self.policy, &mut read)
    }

    pub fn try_build(&self) -> Result<Catalog, CatalogError> {
        self.build_sources(std::slice::from_ref(&self.spec))
    }

    /// A catalogue that skips nothing and that strict clients accept.
    #[track_caller]
    pub fn build(&self) -> Catalog {
        let catalog = self.try_build().unwrap();
        strict::check_catalog(&catalog);
        catalog
    }

    #[track_caller]
    pub fn error(&self) -> String {
        self.try_build().map(|catalog| catalog.skipped().to_vec()).unwrap_err().to_string()
    }

    #[track_caller]
    pub fn skipped(&self) -> Vec<String> {
        self.try_build().unwrap().skipped().iter().map(ToString::to_string).collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.build().tools().iter().map(|tool| tool.name().into()).collect()
    }

    /// The first tool's `inputSchema`.
    #[track_caller]
    pub fn schema(&self) -> Value {
        definition(&self.build().tools()[0])["inputSchema"].take()
    }

    #[track_caller]
    pub fn call(&self, arguments: Value) -> HttpRequest {
        call(&self.build().tools()[0], arguments).unwrap()
    }

    /// The path and query of a call.
    #[track_caller]
    pub fn target(&self, arguments: Value) -> String {
        self.call(arguments).url.as_str().strip_prefix(BASE).unwrap().into()
    }

    /// The body of a call.
    #[track_caller]
    pub fn sent(&self, arguments: Value) -> String {
        body_text(&self.call(arguments))
    }

    #[track_caller]
    pub fn refusal(&self, arguments: Value) -> String {
        call(&self.build().tools()[0], arguments).unwrap_err()
    }
}

/// From the `[tools]` table.
pub fn policy(tools: Value) -> Policy {
    Policy { tools: serde_json::from_value(tools).unwrap(), ..Policy::default() }
}

pub fn call(tool: &Tool, arguments: Value) -> Result<HttpRequest, String> {
    call_as(&Caller { workspace: "ours", ..Caller::default() }, tool, arguments)
}

pub fn call_as(caller: &Caller<'_>, tool: &Tool, arguments: Value) -> Result<HttpRequest, String> {
    let Value::Object(arguments) = arguments else { panic!("arguments must be an object") };
    let arguments = tool.arguments(arguments, caller).map_err(|refusal| refusal.to_string())?;
    tool.permit(&arguments, caller).map_err(|refusal| refusal.to_string())?;
    match tool.request(arguments).map_err(|invalid| invalid.to_string())? {
        Request::Http(request) => Ok(request),
        Request::Grpc(request) => Ok(request.http),
        Request::Mcp(request) => Ok(request.http),
    }
}

/// Without `_fields`, which nearly every tool has.
pub fn definition(tool: &Tool) -> Value {
    tool.essential_definition()
}

/// As clients get it.
pub fn published(tool: &Tool) -> Value {
    doorward_json::parse(tool.definition()).unwrap()
}

/// An operation that answers with this JSON.
pub fn replying(schema: Value) -> Value {
    json!({ "responses": { "200": { "content": { "application/json": { "schema": schema } } } } })
}

pub fn body_text(request: &HttpRequest) -> String {
    String::from_utf8_lossy(request.body.as_ref().unwrap()).into()
}

pub fn body(media_type: &str, schema: Value) -> Value {
    json!({ "required": true, "content": { media_type: { "schema": schema } } })
}

pub fn component(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

pub fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

pub fn parse(json: &str) -> Value {
    doorward_json::parse(json).unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in {text:?}");
}
