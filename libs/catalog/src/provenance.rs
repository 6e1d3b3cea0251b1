//! What a tool is made from. A lock holds digests of this, and not of the tool's definition, so that a version
//! of Doorward that converts or words things differently still arrives at the same ones.

use serde_json::{Value, json};

use crate::digest::{Digest, without_defaults};
use crate::{SourceSpec, ToolRules};

#[derive(Debug, Clone)]
pub struct Provenance {
    /// Of the operation and all that it refers to, but for its replies.
    pub request: Digest,
    /// Of the operation's replies and all that they refer to.
    pub replies: Digest,
    /// The name that someone chose for it, if anyone did.
    pub id: Option<String>,
    /// What the source itself puts before the operation's path.
    pub base_path: String,
    /// Its parameters that the source's settings fill, and that would otherwise be arguments.
    pub filled: Vec<String>,
    /// Of all that the document's examples and `x-ms-skip-url-encoding` change about it, if they change anything.
    pub hints: Option<Digest>,
    /// The constraints that are not enforced because an example breaks them, in words.
    pub relaxations: Vec<String>,
}

impl Provenance {
    pub(crate) fn new(request: Digest, replies: Digest, id: Option<String>) -> Self {
        let (base_path, filled, hints, relaxations) = Default::default();
        Self { request, replies, id, base_path, filled, hints, relaxations }
    }

    /// Of each setting that shapes the tool and is not part of its [`Exposure`](crate::Exposure).
    pub fn settings(&self, rules: &ToolRules, spec: &SourceSpec) -> Digest {
        // No `..`, so that a new setting cannot be forgotten here.
        let ToolRules {
            title,
            description,
            annotations,
            output_schema,
            allow_empty_path,
            over_budget,
            fields,
            arguments,
            allow_slashes: _,
            budget: _,
            role: _,
            scopes: _,
            bind: _,
            unbound: _,
            approval: _,
            second_person: _,
            redact: _,
            audit_arguments: _,
            redact_arguments: _,
            validation: _,
        } = rules;
        let mut hints = json!(annotations);
        if let Value::Object(hints) = &mut hints {
            hints.retain(|_, hint| !hint.is_null());
        }
        Digest::of(&without_defaults(json!({
            "title": title,
            "description": description,
            "annotations": hints,
            "output_schema": output_schema.unwrap_or(spec.policy.output_schema),
            "allow_empty_path": allow_empty_path,
            "over_budget": over_budget,
            "fields": fields,
            "arguments": arguments,
            "portable_schemas": spec.portable_schemas,
            "filled": self.filled,
        })))
    }
}
