//! Reads Swagger 2.0 and OpenAPI 3.x into operations that no longer depend on the version.

mod body;
mod encoder;
mod entry;
mod example_inputs;
mod examples;
mod fingerprint;
mod media;
mod operation;
mod parameters;
mod responses;
mod servers;
mod source;

use serde_json::Value;

pub(crate) use self::encoder::{HttpEncoderBuilder, HttpOperation};
pub(crate) use self::entry::Entry;
use self::servers::Servers;
pub(crate) use self::source::read;
use crate::document::Node;
use crate::request::Reserved;
use crate::schema::{Converter, Direction, Evidence};
use crate::{CatalogError, OpenApiOptions, ParameterPlace, SourceSpec};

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
    /// See [`Policy::ignores_hints`](crate::Policy::ignores_hints).
    reads_hints: bool,
    reads_examples: bool,
    /// What hints added to the operation that is being read, and what they relaxed outside its schemas.
    hints: Vec<Value>,
    relaxations: Vec<String>,
}

impl<'d> Reader<'d> {
    fn new(
        spec: &'d SourceSpec,
        options: &'d OpenApiOptions,
        root: Node<'d>,
        entries: &[Entry<'d>],
        reads_hints: bool,
    ) -> Result<Self, CatalogError> {
        let version = version(root)?;
        Ok(Self {
            root,
            version,
            servers: Servers::new(spec, &options.allowed_origins, root, version, entries)?,
            reserved: options.reserved.iter().cloned().chain(api_keys(root)?).collect(),
            converter: Converter::new(version == Version::OpenApi31, Direction::Request),
            response_converter: Converter::new(version == Version::OpenApi31, Direction::Response),
            reads_hints,
            reads_examples: false,
            hints: Vec::new(),
            relaxations: Vec::new(),
        })
    }

    /// Takes the examples of `entries` as evidence of what the API accepts, unless hints are ignored.
    fn with_examples(self, entries: &[Entry<'d>]) -> Self {
        let mut evidence = Evidence::new(self.version == Version::OpenApi31);
        entries
            .iter()
            .filter(|_| self.reads_hints)
            .for_each(|entry| self.weigh_examples(entry, &mut evidence));
        Self {
            converter: self.converter.relaxed_by(evidence.finish()),
            reads_examples: self.reads_hints,
            ..self
        }
    }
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
