//! One operation under the operator's policy, as MCP clients see and call it.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value, json};

use crate::digest::Digest;
use crate::operation::{Encoder, Operation};
use crate::policy::{ArgumentInfo, Bindings, Condition, PolicyResolver};
use crate::provenance::Provenance;
use crate::schema::Schema;
use crate::{
    Access, ArgumentsError, Caller, CatalogError, Exposure, McpOperation, OperationKind, OutputSchema, Paths,
    PolicyError, ReplyPolicy, Request, Role, SourceSpec, ToolRules,
};

/// A call goes through [`access`](Self::access), [`arguments`](Self::arguments), [`permit`](Self::permit) and
/// [`request`](Self::request), and its reply through [`reply`](Self::reply).
#[derive(Debug)]
pub struct Tool {
    name: String,
    source: usize,
    title: String,
    definition: Bytes,
    exposure: Exposure,
    pub provenance: Provenance,
    /// See [`Provenance::settings`].
    pub settings: Digest,
    bindings: Bindings,
    conditions: Vec<Arc<Condition>>,
    encoder: Encoder,
    argument_redactions: Paths,
    reply: ReplyPolicy,
}

impl Tool {
    pub(crate) fn new(
        operation: Operation,
        source: usize,
        spec: &SourceSpec,
        resolver: &mut PolicyResolver<'_>,
    ) -> Result<Self, CatalogError> {
        let Operation { identity, mut provenance, description, annotations, redact, responses, builder } =
            operation;
        let (name, shared, defaults) = (&identity.name, &spec.policy, ToolRules::default());
        let rules = resolver.policy.tools.get(name).unwrap_or(&defaults);
        let error =
            |key: &'static str| move |cause| CatalogError::config(format!("tools.{name}.{key}"), cause);

        let (mut encoder, mut input_schema) = builder.build(name, rules, spec)?;
        let infos = encoder.argument_infos();
        let audited = (!rules.redact_arguments.is_empty()).then(|| Schema::plain(input_schema.clone()));
        let (argument_redactions, _) = Paths::checked(&rules.redact_arguments, &[audited.as_ref()])
            .map_err(error("redact_arguments"))?;
        let bindings = Bindings::new(name, rules, &shared.bind, &infos, &input_schema)?;
        bindings.hidden().narrow(&mut input_schema);
        encoder.hide(&input_schema, bindings.constants()).map_err(error("bind"))?;
        let conditions = resolver.conditions(&identity, &infos);

        let (mut reply, published_output) = ReplyPolicy::new(&identity, responses, &redact, rules, spec)?;

        let mut annotations = rules.annotations.clone().or(annotations).or_implied_by(&identity.kind);
        annotations.title = rules.title.clone().or(annotations.title);
        let title = annotations.title.clone().unwrap_or_else(|| name.clone());
        let description = rules.description.as_ref().unwrap_or(&description);
        let mut definition = json!({ "name": name, "title": title, "description": description });
        definition["inputSchema"] = input_schema;
        if let Some(schema) = published_output {
            definition["outputSchema"] = schema;
        }
        definition["annotations"] = json!(annotations);
        encoder.adapt_definition(&mut definition);
        reply.publish(&mut definition, &infos);

        if *name != identity.original_name {
            provenance.id = Some(name.clone());
        }
        let read_only = annotations.read_only == Some(true);
        let exposure = Exposure {
            read_only,
            role: rules.role.max(shared.role).max(if read_only { Role::Viewer } else { Role::Editor }),
            scopes: Exposure::scopes_for(read_only, shared.scopes.iter().chain(&rules.scopes)),
            endpoints: sorted(resolver.endpoints(&identity)),
            bind: bindings.describe(),
            unbound: sorted(rules.unbound.clone()),
            from_caller: sorted(shared.from_caller.clone()),
            rules: sorted(conditions.iter().map(|condition| condition.text.clone()).collect()),
            approval: rules.approval,
            validation: rules.validation,
            allow_empty_path: sorted(rules.allow_empty_path.clone()),
            redact: reply.redactions().texts(),
            audit_arguments: rules.audit_arguments.unwrap_or(shared.audit_arguments),
            redact_arguments: argument_redactions.texts(),
            source: identity.source,
            kind: identity.kind,
            path: identity.path,
            tags: sorted(identity.tags),
        };
        Ok(Self {
            name: identity.name,
            source,
            title,
            definition: definition.to_string().into_bytes().into_boxed_slice().into(),
            exposure,
            settings: provenance.settings(rules, spec),
            provenance,
            bindings,
            conditions,
            encoder,
            argument_redactions,
            reply,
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
        self.exposure.read_only
    }

    pub fn kind(&self) -> &OperationKind {
        &self.exposure.kind
    }

    /// The path template, as the document writes it.
    pub fn path(&self) -> &str {
        &self.exposure.path
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    /// Read back from the definition, since only pages need it.
    pub fn description(&self) -> String {
        #[derive(serde::Deserialize)]
        struct Described {
            description: String,
        }
        serde_json::from_slice(&self.definition).map(|it: Described| it.description).unwrap_or_default()
    }

    /// The MCP tool object, as compact JSON.
    pub fn definition(&self) -> &Bytes {
        &self.definition
    }

    /// Present if it comes from an MCP source, or is a prompt or a resource.
    pub fn mcp(&self) -> Option<&McpOperation> {
        self.encoder.as_mcp()
    }

    pub fn exposure(&self) -> &Exposure {
        &self.exposure
    }

    /// Changes with what a client is told of the tool, with its policy, and with how its requests are written.
    pub fn version(&self) -> Value {
        let Provenance { request, base_path, .. } = &self.provenance;
        json!([self.essential_definition().to_string(), self.exposure, self.settings, request, base_path])
    }

    /// Whether `caller` sees the tool, and may call it.
    pub fn access(&self, caller: &Caller<'_>) -> Access {
        match self.exposure.access(caller) {
            access if access != Access::Hidden && self.hiding_rule(caller).is_none() => access,
            _ => Access::Hidden,
        }
    }

    /// The first of the rules about callers that this one does not meet.
    pub fn hiding_rule(&self, caller: &Caller<'_>) -> Option<String> {
        let on_the_caller = self.conditions.iter().filter(|condition| !condition.reads_arguments);
        match Condition::check(on_the_caller, caller, self, &Map::new()).err()? {
            PolicyError::Rule { rule, .. } => Some(rule),
            other => Some(other.to_string()),
        }
    }

    /// The arguments as they will be sent: bound and validated. The first call compiles the tool's validator.
    pub fn arguments(
        &self,
        given: Map<String, Value>,
        caller: &Caller<'_>,
    ) -> Result<Arguments, PolicyError> {
        self.bindings.apply(given, caller, |bound| self.encoder.check(bound)).map(Arguments)
    }

    /// Applies the rules that read arguments.
    pub fn permit(&self, arguments: &Arguments, caller: &Caller<'_>) -> Result<(), PolicyError> {
        let on_the_call = self.conditions.iter().filter(|condition| condition.reads_arguments);
        Condition::check(on_the_call, caller, self, &arguments.0)
    }

    pub fn has_argument_rules(&self) -> bool {
        self.conditions.iter().any(|condition| condition.reads_arguments)
    }

    pub fn may_need_approval(&self) -> bool {
        self.exposure.approval || self.conditions.iter().any(|condition| condition.asks())
    }

    pub fn needs_approval(&self, arguments: &Arguments, caller: &Caller<'_>) -> bool {
        self.exposure.approval || self.conditions.iter().any(|it| it.asks_about(caller, self, &arguments.0))
    }

    pub fn request(&self, arguments: Arguments) -> Result<Request, ArgumentsError> {
        self.encoder.encode(arguments.0)
    }

    pub fn reply(&self) -> &ReplyPolicy {
        &self.reply
    }

    pub(crate) fn reply_mut(&mut self) -> &mut ReplyPolicy {
        &mut self.reply
    }

    /// The definition without `_fields`, and with the `outputSchema` of a whole result.
    pub fn essential_definition(&self) -> Value {
        self.reply.essential_definition(&self.definition)
    }

    pub(crate) fn argument_infos(&self) -> Vec<ArgumentInfo> {
        self.encoder.argument_infos()
    }

    /// What is removed from every reply.
    pub fn redactions(&self) -> &Paths {
        self.reply.redactions()
    }

    /// What is removed from arguments that are audited.
    pub fn argument_redactions(&self) -> &Paths {
        &self.argument_redactions
    }

    /// The redactions that no declared schema could confirm.
    pub fn unchecked_redactions(&self) -> &[String] {
        self.reply.unchecked_redactions()
    }

    /// Present if the tool publishes one.
    pub fn output_schema(&self) -> Option<&OutputSchema> {
        self.reply.output_schema()
    }

    /// The dotted paths of a successful reply's unredacted fields.
    pub fn response_fields(&self) -> Vec<String> {
        self.reply.field_paths()
    }
}

/// Arguments that have been bound and validated, which only [`Tool::arguments`] can make.
#[derive(Debug, serde::Serialize)]
pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn values(&self) -> &Map<String, Value> {
        &self.0
    }

    /// JSON that does not depend on the order in which fields were written.
    pub fn canonical(&self) -> String {
        let mut json = Value::from(self.0.clone());
        json.sort_all_objects();
        json.to_string()
    }
}

fn sorted(mut texts: Vec<String>) -> Vec<String> {
    texts.sort();
    texts.dedup();
    texts
}
