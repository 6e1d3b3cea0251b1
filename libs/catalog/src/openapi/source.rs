//! Reads a whole document.

use std::sync::Arc;

use serde_json::json;

use super::operation::ParsedOperation;
use super::{Entry, HttpEncoderBuilder, Reader, entry, fingerprint};
use crate::digest::Digest;
use crate::document::Files;
use crate::operation::{EncoderBuilder, Operation, OperationInfo, ParsedSource};
use crate::policy::PolicyResolver;
use crate::provenance::Provenance;
use crate::request::{PathTemplate, Routes};
use crate::{CatalogError, OpenApiOptions, OperationKind, Read, SourceInfo, SourceSpec, names};

/// Of all a document's operations together, which can share one long list. GitHub's document has under 6,000.
const MAX_ARGUMENTS: usize = 500_000;

pub(crate) fn read(
    spec: &SourceSpec,
    options: &OpenApiOptions,
    resolver: &PolicyResolver<'_>,
    read: Read<'_>,
) -> Result<ParsedSource, CatalogError> {
    let (files, policy) = (Files::load(spec, options, read)?, resolver.policy);
    let root = files.root();
    let entries = entry::entries(root, super::version(root)?)?;
    let digests = fingerprint::digests(root, &entries, !policy.ignores_hints);
    // A rule that reads arguments relies on their whole schema, so its tools are read without the examples.
    let mut strict = Reader::new(spec, options, root, &entries, !policy.ignores_hints)?;
    let mut relaxed =
        Reader::new(spec, options, root, &entries, !policy.ignores_hints)?.with_examples(&entries);

    let (mut operations, mut unsupported, mut routes, mut arguments) =
        (Vec::new(), Vec::new(), Vec::new(), 0);
    for ((entry, name), digests) in entries.iter().zip(names::tool_names(spec, &entries)).zip(digests) {
        let kind = OperationKind::Http(entry.method.clone());
        let identity = OperationInfo::new(spec, name, kind, entry.path, entry.tags());
        let is_strict = resolver.reads_arguments_of(&identity);
        let reader = if is_strict { &mut strict } else { &mut relaxed };
        let operation = reader.operation(entry);
        let provenance = reader.provenance(entry, options, digests);
        let template = operation.as_ref().map(|it| it.endpoint.template().clone());
        routes.extend(
            template
                .or_else(|_| PathTemplate::parse(entry.path, |_| false))
                .map(|it| (entry.method.clone(), it)),
        );
        match operation {
            Ok(operation) => {
                arguments += operation.inputs.list.len();
                if arguments > MAX_ARGUMENTS {
                    return Err(
                        root.error(format!("its operations have over {MAX_ARGUMENTS} arguments in all"))
                    );
                }
                operations.push((identity, provenance, operation, is_strict));
            }
            Err(reason) => unsupported.push((identity, reason.to_string())),
        }
    }
    let about = |key| root.keyword("info").and_then(|info| info.scalar(key));
    let info = SourceInfo {
        title: about("title").unwrap_or_else(|| spec.name.clone()),
        description: about("description").unwrap_or_default(),
        base_url: strict.servers.base_url(),
        warnings: files.take_warnings(),
        ..SourceInfo::new(spec)
    };
    let finish = |it: Reader<'_>| (Arc::new(it.converter.finish()), Arc::new(it.response_converter.finish()));
    let (strict, relaxed, routes) = (finish(strict), finish(relaxed), Arc::new(Routes(routes)));
    let operations = operations.into_iter().map(|(identity, provenance, operation, is_strict)| {
        let ParsedOperation { description, annotations, redact, role, responses, inputs, endpoint } =
            operation;
        let (schemas, response_schemas) = if is_strict { &strict } else { &relaxed };
        let builder = HttpEncoderBuilder {
            inputs,
            endpoint,
            schemas: Arc::clone(schemas),
            routes: Arc::clone(&routes),
        };
        let (builder, responses) = (EncoderBuilder::Http(builder.into()), responses.finish(response_schemas));
        Operation { identity, provenance, description, annotations, redact, role, responses, builder }
    });
    Ok(ParsedSource { info, operations: operations.collect(), unsupported })
}

impl<'d> Reader<'d> {
    /// Of the operation that was read last.
    fn provenance(
        &mut self,
        entry: &Entry<'d>,
        options: &OpenApiOptions,
        [request, replies]: [Digest; 2],
    ) -> Provenance {
        let mut relaxations = self.converter.take_relaxations();
        relaxations.append(&mut self.relaxations);
        let hints = std::mem::take(&mut self.hints);
        Provenance {
            base_path: self.servers.stated_path(entry),
            filled: self.filled(entry, options),
            hints: (!hints.is_empty() || !relaxations.is_empty())
                .then(|| Digest::of(&json!([hints, relaxations]))),
            relaxations,
            ..Provenance::new(request, replies, entry.id())
        }
    }
}
