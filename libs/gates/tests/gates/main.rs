//! Each gate, on each fault that it claims to catch.

#![allow(clippy::unwrap_used)]

mod changes;
mod coverage;
mod drift;
mod enforce;
mod lint;
mod next;

use doorward_catalog::{Catalog, Location, OpenApiOptions, ParameterPlace, Policy, SourceKind, SourceSpec};
use doorward_gates::{CommittedFiles, Finding, Level, Lock, Manifest};
use serde_json::{Value, json};

/// A document and its configuration, which a test edits.
#[derive(Clone)]
struct Project {
    document: Value,
    spec: SourceSpec,
    policy: Policy,
    version: u64,
}

impl Project {
    fn new(paths: Value) -> Self {
        let document = json!({ "openapi": "3.1.0", "paths": paths });
        let policy = Policy::default();
        Self {
            document,
            spec: SourceSpec::new("api", Location::new("api.json", "".as_ref())),
            policy,
            version: 1,
        }
    }

    /// Has `get_user`, `update_user` and `ping`. A user refers to a team, which refers to its users.
    fn users() -> Self {
        let id = json!([{ "name": "id", "in": "path", "schema": { "type": "string" } }]);
        let mut get = operation("get_user");
        get["responses"] = json!({ "200": body("application/json", component("User")) });
        let mut put = operation("update_user");
        put["requestBody"] = body("application/json", component("Edit"));
        let paths = json!({ "/users/{id}": { "parameters": id, "get": get, "put": put }, "/ping": { "get": operation("ping") } });
        Self::new(paths).set(
            "/components",
            json!({ "schemas": {
                "User": { "type": "object", "properties": { "name": { "type": "string" }, "team": component("Team") } },
                "Team": { "type": "object", "properties": { "users": { "type": "array", "items": component("User") } } },
                "Edit": { "type": "object", "properties": { "name": { "type": "string" }, "team": { "type": "string" } } },
            } }),
        )
    }

    /// Sets the document's value at a JSON pointer; null removes it.
    fn set(mut self, pointer: &str, value: Value) -> Self {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let (fields, key) =
            (self.document.pointer_mut(parent).unwrap().as_object_mut().unwrap(), key.replace("~1", "/"));
        if value.is_null() {
            fields.remove(&key).unwrap();
        } else {
            fields.insert(key, value);
        }
        self
    }

    fn tool(mut self, name: &str, rules: Value) -> Self {
        self.policy.tools.insert(name.into(), serde_json::from_value(rules).unwrap());
        self
    }

    fn filling_header(self, name: &str) -> Self {
        let reserved = vec![(ParameterPlace::Header, name.into())];
        self.with(|it| it.spec.kind = SourceKind::OpenApi(OpenApiOptions { reserved, ..Default::default() }))
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn catalog(&self) -> Catalog {
        let mut read = |_: &_| Ok(self.document.to_string().into_bytes());
        Catalog::build(std::slice::from_ref(&self.spec), &self.policy, &mut read).unwrap()
    }

    fn manifest(&self) -> Manifest {
        Manifest::new(&self.catalog(), self.version, "test", None)
    }

    /// The files that `generate` writes, read back.
    fn committed(&self) -> CommittedFiles {
        let manifest = self.manifest();
        CommittedFiles {
            lock: Lock::parse(Lock::of(&manifest).render().as_bytes()),
            manifest: Manifest::parse(manifest.render().as_bytes()),
        }
    }
}

/// One that lint has nothing against.
fn operation(id: &str) -> Value {
    json!({ "operationId": id, "summary": "A title", "description": "What it does." })
}

/// Each finding that is more than a notice, as `code subject`.
fn faults(findings: &[Finding]) -> Vec<String> {
    let faults = findings.iter().filter(|finding| finding.level != Level::Notice);
    faults
        .map(|one| format!("{} {}", one.code, one.subject.as_deref().unwrap_or_default()).trim().into())
        .collect()
}

fn body(media_type: &str, schema: Value) -> Value {
    json!({ "required": true, "content": { media_type: { "schema": schema } } })
}

fn component(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

#[track_caller]
fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in {text:?}");
}
