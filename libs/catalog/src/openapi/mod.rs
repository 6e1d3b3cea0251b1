//! Reads Swagger 2.0 and OpenAPI 3.x into operations that no longer depend on the version.

mod body;
mod encoder;
mod entry;
mod fingerprint;
mod media;
mod operation;
mod parameters;
mod responses;
mod servers;

use std::sync::Arc;

pub(crate) use self::encoder::{HttpEncoderBuilder, HttpOperation};
pub(crate) use self::entry::Entry;
use self::operation::ParsedOperation;
use self::servers::Servers;
use crate::document::{Files, Node};
use crate::operation::{EncoderBuilder, Operation, OperationInfo, ParsedSource};
use crate::provenance::Provenance;
use crate::request::Reserved;
use crate::schema::{Converter, Direction};
use crate::{
    CatalogError, OpenApiOptions, OperationKind, ParameterPlace, Read, SourceInfo, SourceSpec, names,
};

/// Of all a document's operations together, which can share one long list. GitHub's document has under 6,000.
const MAX_ARGUMENTS: usize = 500_000;

#[derive(Clone, Copy, PartialEq)]
enum Version {
    Swagger2,
    OpenApi30,
    /// 3.1 and later, whose schemas are JSON Schema 2020-12.
    OpenApi31,
}

/// What reading any operation of one document needs.
struct Reader<'d> {
    root: Node<'d>,
    version: Version,
    servers: Servers<'d>,
    reserved: Reserved,
    converter: Converter<'d>,
    response_converter: Converter<'d>,
}

pub(crate) fn read(
    spec: &SourceSpec,
    options: &OpenApiOptions,
    read: Read<'_>,
) -> Result<ParsedSource, CatalogError> {
    let files = Files::load(spec, options, read)?;
    let root = files.root();
    let version = version(root)?;
    let entries = entry::entries(root, version)?;
    let mut reader = Reader {
        root,
        version,
        servers: Servers::new(spec, &options.allowed_origins, root, version, &entries)?,
        reserved: options.reserved.iter().cloned().chain(api_keys(root)?).collect(),
        converter: Converter::new(version == Version::OpenApi31, Direction::Request),
        response_converter: Converter::new(version == Version::OpenApi31, Direction::Response),
    };

    let (mut operations, mut unsupported, mut arguments) = (Vec::new(), Vec::new(), 0);
    let named = entries.iter().zip(names::tool_names(spec, &entries));
    for ((entry, name), [request, replies]) in named.zip(fingerprint::digests(root, &entries)) {
        let identity = OperationInfo::new(
            spec,
            name,
            OperationKind::Http(entry.method.clone()),
            entry.path,
            entry.tags(),
        );
        match reader.operation(entry) {
            Ok(operation) => {
                arguments += operation.inputs.list.len();
                if arguments > MAX_ARGUMENTS {
                    return Err(
                        root.error(format!("its operations have over {MAX_ARGUMENTS} arguments in all"))
                    );
                }
                let (id, base_path) = (entry.id(), reader.servers.stated_path(entry));
                let provenance =
                    Provenance { request, replies, id, base_path, filled: reader.filled(entry, options) };
                operations.push((identity, provenance, operation));
            }
            Err(reason) => unsupported.push((identity, reason.to_string())),
        }
    }
    let about = |key| root.get("info").and_then(|info| info.scalar(key));
    let info = SourceInfo {
        title: about("title").unwrap_or_else(|| spec.name.clone()),
        description: about("description").unwrap_or_default(),
        base_url: reader.servers.base_url(),
        ..SourceInfo::new(spec)
    };
    let (schemas, response_schemas) = (reader.converter.finish(), reader.response_converter.finish());
    let (schemas, response_schemas) = (Arc::new(schemas), Arc::new(response_schemas));
    let finish = |(identity, provenance, operation)| {
        let ParsedOperation { description, annotations, redact, responses, inputs, endpoint } = operation;
        let builder = EncoderBuilder::Http(
            HttpEncoderBuilder { inputs, endpoint, schemas: Arc::clone(&schemas) }.into(),
        );
        let responses = responses.finish(&response_schemas);
        Operation { identity, provenance, description, annotations, redact, responses, builder }
    };
    Ok(ParsedSource { info, operations: operations.into_iter().map(finish).collect(), unsupported })
}

fn version(root: Node<'_>) -> Result<Version, CatalogError> {
    let Some(stated) = root.scalar("openapi").or_else(|| root.scalar("swagger")) else {
        return Err(root.error("this is not an OpenAPI document: it has no `openapi` or `swagger` version"));
    };
    match stated.trim().split('.').collect::<Vec<_>>().as_slice() {
        ["2"] | ["2", "0", ..] => Ok(Version::Swagger2),
        ["3"] | ["3", "0", ..] => Ok(Version::OpenApi30),
        ["3", "1" | "2", ..] => Ok(Version::OpenApi31),
        _ => Err(root.error(format!("version {stated} is not supported; 2.0, 3.0, 3.1 and 3.2 are"))),
    }
}

/// Where the document's `apiKey` security schemes put their keys.
fn api_keys(root: Node<'_>) -> Result<Vec<(ParameterPlace, String)>, CatalogError> {
    let components = root.get("components").map(Node::resolved).transpose()?;
    let schemes = components.and_then(|components| components.get("securitySchemes"));
    let Some(schemes) = schemes.or(root.get("securityDefinitions")) else { return Ok(Vec::new()) };
    let mut keys = Vec::new();
    for (_, scheme) in schemes.resolved()?.fields()? {
        let scheme = scheme.resolved()?;
        if scheme.text("type").is_some_and(|kind| kind.eq_ignore_ascii_case("apiKey")) {
            keys.extend(scheme.text("in").and_then(parameters::place).zip(scheme.scalar("name")));
        }
    }
    Ok(keys)
}
