//! The way from the arguments of an MCP server's tool, prompt or resource to a request.

use http::{HeaderMap, HeaderName, Method};
use serde_json::{Map, Value};
use url::Url;

use super::headers::ParamHeader;
use super::validity::{is_valid_member, is_valid_schema, mend};
use super::{AppRole, McpKind, PROMPT_PREFIX, ServerCapabilities};
use crate::policy::ArgumentInfo;
use crate::schema::{LazyValidator, Schema, publish_whole};
use crate::{ArgumentsError, HttpRequest, SourceSpec, ToolRules, Validation};

/// The members of a definition that are passed on as the server wrote them.
const KEPT: [&str; 2] = ["icons", "_meta"];
/// Likewise, for a prompt or a resource.
const KEPT_IN_FEATURES: [&str; 7] =
    ["name", "uri", "uriTemplate", "mimeType", "size", "annotations", "arguments"];

pub(crate) struct McpEncoderBuilder {
    pub kind: McpKind,
    pub target: String,
    pub definition: Value,
    pub capabilities: ServerCapabilities,
    /// The input schema as the server wrote it, and its true form.
    pub stated: Value,
    pub input: Schema,
}

#[derive(Debug)]
pub struct McpOperation {
    pub kind: McpKind,
    /// The name, URI or URI template by which the server knows it.
    pub target: String,
    pub capabilities: ServerCapabilities,
    pub app_role: Option<AppRole>,
    url: Option<Url>,
    kept: Map<String, Value>,
    /// Each argument's name, and whether it is required.
    arguments: Vec<(String, bool)>,
    validation: Validation,
    validator: LazyValidator,
    /// What the server asks for, and what clients are asked for.
    param_headers: Vec<ParamHeader>,
    published_headers: Vec<ParamHeader>,
}

#[derive(Debug, Clone)]
pub struct McpRequest {
    /// Where it goes. It has no body yet.
    pub http: HttpRequest,
    pub capabilities: ServerCapabilities,
    pub method: &'static str,
    /// Without `_meta`.
    pub params: Map<String, Value>,
    /// The `Mcp-Param-*` headers, not yet encoded.
    pub mirrored: Vec<(HeaderName, String)>,
}

impl McpEncoderBuilder {
    /// With the `inputSchema`, which is the server's own unless the operator's settings must see into it.
    pub fn build(self, rules: &ToolRules, spec: &SourceSpec) -> (McpOperation, Value) {
        let Self { kind, target, definition, capabilities, stated, input: Schema { root, store } } = self;
        let mut inlined = publish_whole(&store, &root, spec.portable_schemas);
        inlined["type"] = "object".into();
        let is_valid = is_valid_schema(&stated);
        if !is_valid {
            mend(&mut inlined);
        }
        let is_required =
            |name: &str| inlined["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
        let declared = [&stated, &inlined]
            .into_iter()
            .filter_map(|schema| schema["properties"].as_object())
            .flat_map(Map::keys);
        let declared: indexmap::IndexSet<_> = declared.collect();
        let mut kept = definition.as_object().cloned().unwrap_or_default();
        kept.retain(|key, value| {
            let is_kept = KEPT.contains(&key.as_str())
                || (kind != McpKind::Tool && KEPT_IN_FEATURES.contains(&key.as_str()));
            is_kept && is_valid_member(key, value)
        });
        let operation = McpOperation {
            kind,
            target,
            capabilities,
            app_role: AppRole::of(&definition),
            url: spec.base_url.clone(),
            kept,
            arguments: declared.into_iter().map(|name| (name.clone(), is_required(name))).collect(),
            validation: rules.validation.unwrap_or(spec.policy.validation),
            validator: LazyValidator::new(&root, &store),
            param_headers: ParamHeader::all(&stated),
            published_headers: Vec::new(),
        };
        let binds = !rules.bind.is_empty() || !spec.policy.bind.is_empty();
        let is_rewritten = binds
            || spec.portable_schemas
            || !rules.redact_arguments.is_empty()
            || !rules.arguments.is_empty()
            || !is_valid;
        (operation, if is_rewritten { inlined } else { stated })
    }
}

impl McpOperation {
    pub(crate) fn argument_infos(&self) -> Vec<ArgumentInfo> {
        let argument = |(name, is_required): &(String, bool)| ArgumentInfo {
            name: name.clone(),
            wire_name: name.clone(),
            is_required: *is_required,
            is_envelope: false,
            is_opaque: false,
        };
        self.arguments.iter().map(argument).collect()
    }

    pub(crate) fn publish(&mut self, shown: &Value) {
        self.published_headers = ParamHeader::all(shown);
        if let Some(Value::Array(arguments)) = self.kept.get_mut("arguments") {
            arguments
                .retain(|it| it["name"].as_str().is_some_and(|name| shown["properties"].get(name).is_some()));
        }
    }

    pub(crate) fn check_constants(&self, constants: &Map<String, Value>) -> Result<(), String> {
        if constants.is_empty() || self.validation != Validation::Strict {
            return Ok(());
        }
        let violations = self.validator.check(&mut constants.clone().into());
        let violation = violations.iter().find(|it| constants.contains_key(it.path()));
        violation.map_or(Ok(()), |it| Err(format!("`{}` {}", it.path(), it.message)))
    }

    /// Turns the definition that any tool would have into this one's.
    pub(crate) fn adapt_definition(&mut self, definition: &mut Value) {
        let Value::Object(members) = definition else { return };
        let name = members.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
        if self.kind != McpKind::Tool {
            members.retain(|key, value| {
                key == "name" || key == "description" || (key == "title" && *value != name)
            });
        }
        members.extend(std::mem::take(&mut self.kept));
        if self.kind == McpKind::Prompt {
            members.insert("name".to_owned(), name.strip_prefix(PROMPT_PREFIX).unwrap_or(&name).into());
        }
    }

    pub(crate) fn check(&self, given: Map<String, Value>) -> Result<Map<String, Value>, ArgumentsError> {
        let mut invalid = ArgumentsError::default();
        // A server that ignores letter case would let such a name bypass any rule about the argument.
        for name in given.keys().filter(|name| !self.arguments.iter().any(|(known, _)| known == *name)) {
            let folded = name.to_uppercase();
            if let Some((known, _)) = self.arguments.iter().find(|(known, _)| known.to_uppercase() == folded)
            {
                invalid.about(name, format!("is not an argument; did you mean `{known}`?"));
            }
        }
        let mut given = Value::Object(given);
        if self.validation != Validation::Off {
            for violation in
                self.validator.check(&mut given).iter().filter(|_| self.validation == Validation::Strict)
            {
                match violation.path() {
                    "" => invalid.add(&format!("the call {}", violation.message)),
                    path => invalid.about(path, &violation.message),
                }
            }
        }
        invalid.into_result()?;
        Ok(given.as_object_mut().map(std::mem::take).unwrap_or_default())
    }

    pub(crate) fn encode(&self, arguments: Map<String, Value>) -> Result<McpRequest, ArgumentsError> {
        let mirrored = self
            .param_headers
            .iter()
            .filter_map(|it| Some((it.header.clone(), it.value(&arguments)?)))
            .collect();
        let method = if self.kind == McpKind::Tool { "tools/call" } else { "prompts/get" };
        let params =
            [("name".to_owned(), self.target.as_str().into()), ("arguments".to_owned(), arguments.into())];
        Ok(McpRequest { mirrored, ..self.request(method, params.into_iter().collect())? })
    }

    /// Any request to the operation's server.
    pub fn request(
        &self,
        method: &'static str,
        params: Map<String, Value>,
    ) -> Result<McpRequest, ArgumentsError> {
        let url = self.url.clone().ok_or_else(|| ArgumentsError::one("the source has no address"))?;
        let http = HttpRequest { method: Method::POST, url, headers: HeaderMap::new(), body: None };
        Ok(McpRequest { http, capabilities: self.capabilities, method, params, mirrored: Vec::new() })
    }

    /// The first `Mcp-Param-*` header that does not say what the client's `arguments` say. `sent` gives a
    /// header's decoded value, or `Err` if it is there but unreadable.
    pub fn mismatch(
        &self,
        arguments: &[u8],
        sent: impl Fn(&str) -> Result<Option<String>, ()>,
    ) -> Option<&HeaderName> {
        self.published_headers.first()?;
        let arguments = doorward_json::parse_object(arguments).unwrap_or_default();
        let agrees = |it: &&ParamHeader| {
            sent(it.header.as_str()).is_ok_and(|sent| it.agrees(&arguments, sent.as_deref()))
        };
        self.published_headers.iter().find(|it| !agrees(it)).map(|it| &it.header)
    }
}
