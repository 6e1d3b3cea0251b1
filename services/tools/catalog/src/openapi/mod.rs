//! Reads Swagger 2.0 and OpenAPI 3.x into operations that no longer depend on the version.

mod body;
mod entry;
mod media;
mod operation;
mod parameters;
mod servers;

pub(crate) use self::entry::Entry;
pub(crate) use self::operation::Operation;
use self::servers::Servers;
use crate::document::{Files, Node};
use crate::request::Reserved;
use crate::schema::{Converter, Schemas};
use crate::{Error, ParameterPlace, Read, Skipped, SourceInfo, SourceSpec, names};

/// All that outlives a source's parsed files.
pub(crate) struct Api {
    pub info: SourceInfo,
    pub operations: Vec<Operation>,
    pub skipped: Vec<Skipped>,
    pub schemas: Schemas,
}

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
}

pub(crate) fn read(spec: &SourceSpec, read: Read<'_>) -> Result<Api, Error> {
    let files = Files::load(spec, read)?;
    let root = files.root();
    let version = version(root)?;
    let entries = entry::entries(root, version)?;
    let mut reader = Reader {
        root,
        version,
        servers: Servers::new(spec, root, version, &entries)?,
        reserved: spec.reserved.iter().cloned().chain(api_keys(root)?).collect(),
        converter: Converter::new(version == Version::OpenApi31),
    };

    let (mut operations, mut skipped) = (Vec::new(), Vec::new());
    for (entry, name) in entries.iter().zip(names::tool_names(spec, &entries)) {
        match reader.operation(entry, &name) {
            Ok(operation) => operations.push(operation),
            Err(reason) => skipped.push(Skipped {
                source_name: spec.name.clone(),
                name,
                method: entry.method.clone(),
                path: entry.path.into(),
                reason: reason.to_string(),
            }),
        }
    }
    let about = |key| root.get("info").and_then(|info| info.scalar(key));
    let info = SourceInfo {
        name: spec.name.clone(),
        title: about("title").unwrap_or_else(|| spec.name.clone()),
        description: about("description").unwrap_or_default(),
        base_url: reader.servers.base_url(),
    };
    Ok(Api { info, operations, skipped, schemas: reader.converter.finish() })
}

fn version(root: Node<'_>) -> Result<Version, Error> {
    let Some(stated) = root.scalar("openapi").or_else(|| root.scalar("swagger")) else {
        return Err(root.fault("this is not an OpenAPI document: it has no `openapi` or `swagger` version"));
    };
    match stated.trim().split('.').collect::<Vec<_>>().as_slice() {
        ["2"] | ["2", "0", ..] => Ok(Version::Swagger2),
        ["3"] | ["3", "0", ..] => Ok(Version::OpenApi30),
        ["3", "1" | "2", ..] => Ok(Version::OpenApi31),
        _ => Err(root.fault(format!("version {stated} is not supported; 2.0, 3.0, 3.1 and 3.2 are"))),
    }
}

/// Where the document's `apiKey` security schemes put their keys.
fn api_keys(root: Node<'_>) -> Result<Vec<(ParameterPlace, String)>, Error> {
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
