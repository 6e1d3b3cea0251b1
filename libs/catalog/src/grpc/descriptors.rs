//! From reflection's answers, a descriptor set or `.proto` files to the services that they define.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost::{DecodeError, Message};
use prost_reflect::{DescriptorPool, ServiceDescriptor};
use prost_types::FileDescriptorProto;
use serde::{Deserialize, Serialize};

use super::{editions, protos};
use crate::{CatalogError, Descriptors, Read, SourceSpec};

/// The packages in which a server describes itself, and not its business.
const INFRASTRUCTURE: [&str; 3] = ["grpc.channelz.", "grpc.health.", "grpc.reflection."];

/// What server reflection answered. As JSON it is the source's document, the same in whatever order it came.
#[derive(Default, Serialize, Deserialize)]
pub struct ReflectionDocument {
    services: BTreeSet<String>,
    /// Each `FileDescriptorProto` in base64, by name.
    files: BTreeMap<String, String>,
}

impl ReflectionDocument {
    pub fn new(services: impl IntoIterator<Item = String>) -> Self {
        Self { services: services.into_iter().filter(|name| is_exposed(name)).collect(), ..Self::default() }
    }

    pub fn services(&self) -> impl Iterator<Item = &String> {
        self.services.iter()
    }

    pub fn has(&self, file: &str) -> bool {
        self.files.contains_key(file)
    }

    /// Adds an encoded `FileDescriptorProto`, and returns the names of its imports.
    pub fn add(&mut self, encoded: &[u8]) -> Result<Vec<String>, DecodeError> {
        let file = editions::decode(encoded)?;
        self.files.insert(file.name().to_owned(), BASE64_STANDARD.encode(file.encode_to_vec()));
        Ok(file.dependency)
    }

    fn decoded(&self) -> Option<Vec<FileDescriptorProto>> {
        let decode = |text: &String| FileDescriptorProto::decode(&*BASE64_STANDARD.decode(text).ok()?).ok();
        self.files.values().map(decode).collect()
    }
}

/// A `FileDescriptorSet` whose files are still encoded.
#[derive(Message)]
struct Set {
    #[prost(bytes = "vec", repeated, tag = "1")]
    files: Vec<Vec<u8>>,
}

fn is_exposed(service: &str) -> bool {
    !INFRASTRUCTURE.iter().any(|package| service.starts_with(package))
}

pub(super) fn load(
    spec: &SourceSpec,
    descriptors: &Descriptors,
    read: Read<'_>,
) -> Result<(DescriptorPool, Vec<ServiceDescriptor>), CatalogError> {
    let error = |cause: String| CatalogError::document(&spec.document, cause);
    let (files, chosen) = match descriptors {
        Descriptors::Reflection => {
            let document = read(&spec.document).map_err(error)?;
            let reflected = serde_json::from_slice::<ReflectionDocument>(&document).ok();
            let both = reflected.and_then(|it| Some((it.decoded()?, Some(it.services))));
            both.ok_or_else(|| error("this is not what reflection answers".into()))?
        }
        Descriptors::Set => {
            let set = Set::decode(&*read(&spec.document).map_err(error)?);
            let set = set.and_then(|set| {
                set.files.iter().map(|file| editions::decode(file)).collect::<Result<Vec<_>, _>>()
            });
            let advice = "make one with `buf build -o FILE` or `protoc --include_imports -o FILE`";
            (set.map_err(|_| error(format!("this is not a descriptor set; {advice}")))?, None)
        }
        Descriptors::Protos { files, import_paths } => {
            let (files, services) = protos::compile(files, import_paths, read)?;
            (files, Some(services))
        }
    };
    let pool = link(files).map_err(error)?;
    if let Some(name) = chosen.iter().flatten().find(|name| pool.get_service_by_name(name).is_none()) {
        return Err(error(format!(
            "it lists `{name}`, but has no definition of it; set `descriptor_set` or `protos`"
        )));
    }
    let is_chosen = |name: &str| is_exposed(name) && chosen.as_ref().is_none_or(|all| all.contains(name));
    let services: Vec<_> = pool.services().filter(|service| is_chosen(service.full_name())).collect();
    if services.is_empty() {
        return Err(error("it defines no service, apart from any for health and reflection".into()));
    }
    Ok((pool, services))
}

/// Servers and sets often lack the imports that only declare options, which no call needs.
fn link(files: Vec<FileDescriptorProto>) -> Result<DescriptorPool, String> {
    let mut pool = DescriptorPool::global();
    let mut files: BTreeMap<_, _> = files.into_iter().map(|file| (file.name().to_owned(), file)).collect();
    let present: BTreeSet<_> = files.keys().cloned().chain(pool.files().map(|it| it.name().into())).collect();
    let mut missing = BTreeSet::new();
    for file in files.values_mut() {
        let imports = std::mem::take(&mut file.dependency);
        let public = std::mem::take(&mut file.public_dependency);
        file.weak_dependency.clear();
        for (import, index) in imports.into_iter().zip(0..) {
            if !present.contains(&import) {
                missing.insert(import);
                continue;
            }
            if public.contains(&index) {
                file.public_dependency.extend(i32::try_from(file.dependency.len()).ok());
            }
            file.dependency.push(import);
        }
    }
    match pool.add_file_descriptor_protos(files.into_values()) {
        Ok(()) => Ok(pool),
        Err(error) if missing.is_empty() => Err(error.to_string()),
        Err(error) => {
            Err(format!("{error}; these imports are missing: {}", Vec::from_iter(missing).join(", ")))
        }
    }
}
