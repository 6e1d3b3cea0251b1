//! Compiles `.proto` files. Each is fetched through [`Read`], so that a change to any of them is noticed.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;
use prost_types::FileDescriptorProto;
use protox::Compiler;
use protox::file::{File, FileResolver, GoogleFileResolver};

use crate::{CatalogError, Location, Read, document};

/// The text of each file, by the name under which it is imported.
struct Texts(HashMap<String, String>);

impl FileResolver for Texts {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        match self.0.get(name) {
            Some(text) => File::from_source(name, text),
            None => GoogleFileResolver::new().open_file(name),
        }
    }
}

/// The descriptors of `roots` and of all that they import, and the services that `roots` define.
pub(super) fn compile(
    roots: &[PathBuf],
    import_paths: &[PathBuf],
    read: Read<'_>,
) -> Result<(Vec<FileDescriptorProto>, BTreeSet<String>), CatalogError> {
    let files = gather(roots, import_paths, read)?;
    let names: Vec<_> = roots.iter().map(|root| files[root].0.clone()).collect();
    let mut compiler = Compiler::with_file_resolver(Texts(files.into_values().collect()));
    compiler.include_imports(true).include_source_info(true);
    for (name, root) in names.iter().zip(roots) {
        // Only the debug form has the line and column.
        compiler
            .open_file(name)
            .map_err(|error| CatalogError::document(root.display(), format!("{error:?}")))?;
    }
    let pool = compiler.descriptor_pool();
    let own = pool.services().filter(|service| names.iter().any(|name| name == service.parent_file().name()));
    Ok((compiler.file_descriptor_set().file, own.map(|service| service.full_name().to_owned()).collect()))
}

/// The name and text of each file. One that is imported must go by the name in that import.
pub(crate) fn gather(
    roots: &[PathBuf],
    import_paths: &[PathBuf],
    read: Read<'_>,
) -> Result<IndexMap<PathBuf, (String, String)>, CatalogError> {
    let text = |path: &Path, bytes: Vec<u8>| {
        document::text(&bytes).map_err(|it| CatalogError::document(path.display(), it))
    };
    let mut files = IndexMap::new();
    for root in roots {
        let bytes =
            read(&Location::File(root.clone())).map_err(|it| CatalogError::document(root.display(), it))?;
        files.insert(root.clone(), (own_name(root), text(root, bytes)?));
    }
    let folders: Vec<&Path> = match import_paths {
        [] => roots.iter().flat_map(|root| root.ancestors().skip(1)).collect(),
        given => given.iter().map(PathBuf::as_path).collect(),
    };
    let (mut next, mut sought) = (0, BTreeSet::new());
    while let Some((path, (name, source))) = files.get_index(next) {
        let importer = path.display().to_string();
        let parsed = File::from_source(name, source)
            .map_err(|it| CatalogError::document(&importer, format!("{it:?}")))?;
        for import in &parsed.file_descriptor_proto().dependency {
            if !sought.insert(import.clone()) || GoogleFileResolver::new().open_file(import).is_ok() {
                continue;
            }
            let mut places = folders.iter().map(|folder| folder.join(import));
            let found = places.find_map(|path| Some((read(&Location::File(path.clone())).ok()?, path)));
            let cause = || format!("cannot find the import `{import}`; add its folder to `import_paths`");
            let (bytes, path) = found.ok_or_else(|| CatalogError::document(&importer, cause()))?;
            let source = text(&path, bytes)?;
            files.insert(path, (import.clone(), source));
        }
        next += 1;
    }
    Ok(files)
}

fn own_name(path: &Path) -> String {
    let parts = path.components().filter(|part| matches!(part, Component::Normal(_)));
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}
