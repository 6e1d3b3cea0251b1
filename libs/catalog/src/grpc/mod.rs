//! Reads protobuf descriptors into operations whose arguments and results follow the proto3 JSON mapping.

mod arguments;
mod comments;
mod descriptors;
mod editions;
mod encoder;
mod fingerprint;
mod mismatch;
pub(crate) mod protos;
mod schemas;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use heck::ToTitleCase;
use prost_reflect::MethodDescriptor;
use prost_types::method_options::IdempotencyLevel;
use serde_json::{Value, json};

use self::comments::Comments;
pub use self::descriptors::ReflectionDocument;
pub use self::encoder::GrpcRequest;
pub(crate) use self::encoder::{GrpcEncoderBuilder, GrpcOperation};
use self::fingerprint::Fingerprints;
use self::schemas::Converter;
use crate::operation::{EncoderBuilder, Operation, OperationInfo, ParsedSource, Responses};
use crate::schema::{Direction, Schema};
use crate::text::shorten;
use crate::{
    Annotations, CatalogError, Descriptors, OperationKind, Read, Role, SourceInfo, SourceSpec, names,
};

const MAX_DESCRIPTION_BYTES: usize = 2048;

/// `prost-reflect` panics on some descriptors that no compiler writes, and a server may send anything.
pub(crate) fn read(
    spec: &SourceSpec,
    descriptors: &Descriptors,
    read: Read<'_>,
) -> Result<ParsedSource, CatalogError> {
    catch_unwind(AssertUnwindSafe(|| parse(spec, descriptors, read)))
        .unwrap_or_else(|_| Err(CatalogError::document(&spec.document, "its descriptors are not valid")))
}

fn parse(spec: &SourceSpec, descriptors: &Descriptors, read: Read<'_>) -> Result<ParsedSource, CatalogError> {
    let base =
        spec.base_url.as_ref().ok_or_else(|| CatalogError::config(spec.key("grpc"), "give an address"))?;
    let (pool, services) = descriptors::load(spec, descriptors, read)?;
    let methods: Vec<_> = services.iter().flat_map(|service| service.methods()).collect();
    let comments = Comments::of(&pool);
    let mut fingerprints = Fingerprints::new(&comments);
    let mut requests = Converter::new(&comments, Direction::Request);
    let mut replies = Converter::new(&comments, Direction::Response);

    let (mut usable, mut unsupported) = (Vec::new(), Vec::new());
    for (method, id) in methods.iter().zip(ids(&methods)) {
        let service = method.parent_service().full_name().to_owned();
        let path = format!("/{service}/{}", method.name());
        let identity =
            OperationInfo::new(spec, names::published(spec, &id), OperationKind::Grpc, &path, vec![service]);
        if method.is_client_streaming() {
            unsupported.push((identity, "it takes a stream of requests, and a tool call is one".to_owned()));
            continue;
        }
        let reply = result(method, &mut replies);
        usable.push((method, id, identity, requests.inputs(&method.input()), reply));
    }

    let (schemas, reply_schemas) = (Arc::new(requests.finish()), Arc::new(replies.finish()));
    let mut operations = Vec::new();
    for (method, id, identity, inputs, reply) in usable {
        let mut url = base.clone();
        url.set_path(&format!("{}{}", base.path().trim_end_matches('/'), identity.path));
        let success = Some(Schema { root: reply, store: Arc::clone(&reply_schemas) });
        let always_kept: &[_] = if method.is_server_streaming() { &["complete", "note"] } else { &[] };
        let builder =
            GrpcEncoderBuilder { method: method.clone(), url, inputs, schemas: Arc::clone(&schemas) };
        operations.push(Operation {
            provenance: fingerprints.provenance(method, id),
            description: description(method, &identity, &comments),
            annotations: annotations(method),
            redact: Vec::new(),
            role: Role::default(),
            responses: Responses { success, is_complete: true, always_kept, ..Responses::default() },
            builder: EncoderBuilder::Grpc(builder.into()),
            identity,
        });
    }
    Ok(ParsedSource { info: SourceInfo::new(spec), operations, unsupported })
}

/// `Service_Method`, with the package before it where two packages would share that.
fn ids(methods: &[MethodDescriptor]) -> Vec<String> {
    let short = |method: &MethodDescriptor| format!("{}_{}", method.parent_service().name(), method.name());
    let mut claims = HashMap::<_, usize>::new();
    methods.iter().for_each(|method| *claims.entry(short(method)).or_default() += 1);
    let id = |method: &MethodDescriptor| match short(method) {
        id if claims[&id] == 1 => id,
        _ => method.full_name().replace('.', "_"),
    };
    methods.iter().map(id).collect()
}

fn result(method: &MethodDescriptor, converter: &mut Converter<'_>) -> Value {
    let message = converter.message(&method.output());
    if !method.is_server_streaming() {
        return message;
    }
    json!({
        "type": "object",
        "properties": {
            "complete": { "type": "boolean", "description": "Whether the stream was read to its end." },
            "note": { "type": "string", "description": "Why it was cut." },
            "messages": { "type": "array", "items": message },
        },
        "required": ["complete", "messages"],
    })
}

fn description(method: &MethodDescriptor, identity: &OperationInfo, comments: &Comments) -> String {
    let is_deprecated = method.method_descriptor_proto().options.as_ref().is_some_and(|it| it.deprecated());
    let warning = if is_deprecated { "Deprecated. " } else { "" };
    let address = format!("{} {}", identity.kind, identity.path);
    let text = comments.on(&method.parent_file(), method.path()).unwrap_or(&address);
    shorten(&format!("{warning}{text}"), MAX_DESCRIPTION_BYTES).into()
}

fn annotations(method: &MethodDescriptor) -> Annotations {
    let level = method.method_descriptor_proto().options.as_ref().map(|it| it.idempotency_level());
    Annotations {
        title: Some(format!("{}: {}", method.parent_service().name(), method.name().to_title_case())),
        read_only: (level == Some(IdempotencyLevel::NoSideEffects)).then_some(true),
        idempotent: (level == Some(IdempotencyLevel::Idempotent)).then_some(true),
        ..Annotations::default()
    }
}
