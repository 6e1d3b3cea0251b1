//! One operation under the operator's policy, as MCP clients see and call it.

mod reviewed;

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value, json};

pub use self::reviewed::Reviewed;
use crate::digest::Digest;
use crate::operation::{Encoder, Operation};
use crate::policy::{ArgumentInfo, Bindings, Condition, Overrides, PolicyResolver, fold};
use crate::provenance::Provenance;
use crate::schema::{LazyValidator, Schema};
use crate::{
    Access, ArgumentsError, Caller, CatalogError, Exposure, McpOperation, OperationKind, OutputSchema, Paths,
    PolicyError, ReplyPolicy, Request, Role, SourceSpec, ToolRules,
};

/// A call goes through [`access`](Self::access), [`arguments`](Self::arguments), [`permit`](Self::permit) and
/// [`request`](Self::request), and its reply through [`reply`](Self::reply).
#[derive(Debug, Clone)]
pub struct Tool(Arc<ToolData>);

impl std::ops::Deref for Tool {
    type Target = ToolData;

    fn deref(&self) -> &ToolData {
        &self.0
    }
}

impl std::ops::DerefMut for Tool {
    fn deref_mut(&mut self) -> &mut ToolData {
        Arc::get_mut(&mut self.0).expect("a tool is changed only while its catalogue is built and reviewed")
    }
}

/// What the catalogues of different people share.
#[derive(Debug)]
pub struct ToolData {
    name: String,
    source: usize,
    title: String,
    definition: Bytes,
    exposure: Exposure,
    pub provenance: Provenance,
    /// See [`Provenance::settings`].
    pub settings: Digest,
    overrides: Overrides,
    bindings: Bindings,
    conditions: Vec<Arc<Condition>>,
    encoder: Encoder,
    /// Present if an earlier definition is served in place of the current one.
    reviewed_input: Option<Box<LazyValidator>>,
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
        let bindings = Bindings::new(name, rules, shared, &infos, &input_schema)?;
        bindings.hidden().narrow(&mut input_schema);
        let overrides = Overrides::new(name, &rules.arguments, &infos, &mut input_schema)?;
        encoder.check_constants(bindings.constants()).map_err(error("bind"))?;
        encoder.check_constants(overrides.defaults.clone()).map_err(error("arguments"))?;
        encoder.publish(&input_schema, &overrides.renames);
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
        let endpoints = sorted(resolver.endpoints(&identity));
        let exposure = Exposure {
            read_only,
            role: rules.role.max(shared.role).max(if read_only { Role::Viewer } else { Role::Editor }),
            scopes: Exposure::scopes_for(read_only, shared.scopes.iter().chain(&rules.scopes)),
            audiences: resolver.audiences(&endpoints),
            endpoints,
            arguments: overrides.describe(),
            allow_slashes: sorted(rules.allow_slashes.clone()),
            bind: bindings.describe(),
            unbound: sorted(rules.unbound.clone()),
            from_caller: sorted(shared.from_caller.clone()),
            rules: sorted(conditions.iter().map(|condition| condition.text.clone()).collect()),
            approval: rules.approval,
            second_person: rules.second_person,
            validation: rules.validation.unwrap_or(shared.validation),
            allow_empty_path: sorted(rules.allow_empty_path.clone()),
            redact: reply.redactions().texts(),
            audit_arguments: rules.audit_arguments.unwrap_or(shared.audit_arguments),
            redact_arguments: argument_redactions.texts(),
            code: identity.kind.script().map(|script| Digest::of(&script.code.as_str().into())),
            uses: identity.kind.script().map(|script| script.uses.clone()).unwrap_or_default(),
            source: identity.source,
            kind: identity.kind,
            path: identity.path,
            tags: sorted(identity.tags),
        };
        Ok(Self(Arc::new(ToolData {
            name: identity.name,
            source,
            title,
            definition: definition.to_string().into_bytes().into_boxed_slice().into(),
            exposure,
            settings: provenance.settings(rules, spec),
            provenance,
            overrides,
            bindings,
            conditions,
            encoder,
            reviewed_input: None,
            argument_redactions,
            reply,
        })))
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

    pub fn app_role(&self) -> Option<crate::AppRole> {
        self.mcp()?.app_role
    }

    /// False for a tool that only an MCP App may call.
    pub fn is_for_models(&self) -> bool {
        self.app_role() != Some(crate::AppRole::AppOnly)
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
        self.under_rules(self.exposure.access(caller), caller)
    }

    /// The same, as if the caller's endpoint served the tool.
    pub fn access_anywhere(&self, caller: &Caller<'_>) -> Access {
        self.under_rules(self.exposure.access_anywhere(caller), caller)
    }

    fn under_rules(&self, access: Access, caller: &Caller<'_>) -> Access {
        match access {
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
        mut given: Map<String, Value>,
        caller: &Caller<'_>,
    ) -> Result<Arguments, PolicyError> {
        self.overrides.correct_case(&mut given);
        let mut reviewed = self.reviewed_input.as_ref().map(|schema| (schema, given.clone()));
        let given = self.overrides.resolve(given, |name, value| self.encoder.is_unset(name, value))?;
        let check = |bound| {
            self.encoder.check(bound).map_err(|invalid| {
                reviewed.take().map_or(invalid, |(schema, given)| reviewed::explain(schema, given))
            })
        };
        match self.bindings.apply(given, caller, check) {
            Err(PolicyError::Invalid(invalid)) => Err(invalid.renamed(&self.overrides.renames).into()),
            checked => checked.map(Arguments),
        }
    }

    /// Applies the rules that read arguments.
    pub fn permit(&self, arguments: &Arguments, caller: &Caller<'_>) -> Result<(), PolicyError> {
        // Many APIs read `a/` as `a`, which a rule about `a` would not.
        if self.has_argument_rules()
            && let Some(name) = (self.encoder.ending_in_slash(&arguments.0).into_iter())
                .find(|name| !self.exposure.allow_slashes.contains(name))
        {
            let mut invalid = ArgumentsError::default();
            invalid.about(self.overrides.published(name), "must not end with a slash");
            return Err(invalid.into());
        }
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

    /// For a call that needs approval: whether someone else must give it. `None` leaves that to the server's default.
    pub fn second_person(&self, arguments: &Arguments, caller: &Caller<'_>) -> Option<bool> {
        let own = self.exposure.second_person;
        let asking = self.conditions.iter().filter(|it| it.asks_about(caller, self, &arguments.0));
        let by_tool = (self.exposure.approval || own == Some(true)).then_some(own);
        let strictness = |setting: &Option<bool>| setting.map_or(1, |is_set| 2 * u8::from(is_set));
        asking.map(|rule| rule.second_person().or(own)).chain(by_tool).max_by_key(strictness).flatten()
    }

    pub fn request(&self, arguments: Arguments) -> Result<Request, ArgumentsError> {
        self.encoder.encode(arguments.0).map_err(|invalid| invalid.renamed(&self.overrides.renames))
    }

    /// The path arguments that may hold slashes, each with its shape, as in `parent=shelves/*`.
    pub fn spanning_arguments(&self) -> Vec<String> {
        self.encoder.spanning_arguments()
    }

    /// The name of the shared schema that declares one of the [`response_fields`](Self::response_fields), if any.
    pub fn declarer_of(&self, field: &str) -> Option<&str> {
        self.reply.schema()?.declarer(&Vec::from_iter(field.split('.')))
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

    /// Under the names that callers know.
    pub(crate) fn argument_infos(&self) -> Vec<ArgumentInfo> {
        let mut infos = self.encoder.argument_infos();
        infos.iter_mut().for_each(|info| info.name = self.overrides.published(&info.name).to_owned());
        infos
    }

    /// The folded names of what is bound or hidden.
    pub(crate) fn closed_names(&self) -> Vec<String> {
        self.bindings.names().chain(self.overrides.hidden_names()).map(fold).collect()
    }

    pub(crate) fn correct_case(&self, given: &mut Map<String, Value>) {
        self.overrides.correct_case(given);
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
