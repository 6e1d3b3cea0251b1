//! Makes a tool of an operation, by applying the operator's policy to it.

use std::sync::Arc;

use serde_json::json;

use super::{Tool, ToolData};
use crate::describe::LastDescription;
use crate::digest::Digest;
use crate::operation::Operation;
use crate::policy::{Bindings, Overrides, PolicyResolver};
use crate::schema::Schema;
use crate::{CatalogError, Exposure, Paths, ReplyPolicy, Role, SourceSpec, ToolRules};

impl Tool {
    pub(crate) fn new(
        operation: Operation,
        source: usize,
        spec: &SourceSpec,
        resolver: &mut PolicyResolver<'_>,
    ) -> Result<Self, CatalogError> {
        let Operation {
            identity,
            mut provenance,
            description,
            annotations,
            redact,
            role,
            responses,
            builder,
        } = operation;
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
            role: role.max(rules.role).max(shared.role).max(if read_only {
                Role::Viewer
            } else {
                Role::Editor
            }),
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
            last_description: LastDescription::default(),
        })))
    }
}

fn sorted(mut texts: Vec<String>) -> Vec<String> {
    texts.sort();
    texts.dedup();
    texts
}
