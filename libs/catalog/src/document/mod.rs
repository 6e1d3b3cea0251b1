//! Reads the files of one source, and follows references between them.

mod edits;
mod file;
mod json;
mod location;
mod node;
mod overlay;
mod parse;
pub(crate) mod references;
mod snapshot;
mod yaml;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::Value;

use self::edits::{Edits, Overlaid};
use self::file::File;
pub(crate) use self::file::{address, children};
pub use self::location::Location;
pub(crate) use self::node::Node;
pub(crate) use self::parse::parse;
pub use self::parse::text;
pub use self::snapshot::Snapshots;
use crate::{CatalogError, OpenApiOptions, SourceSpec};

/// Fetches a document. The caller does all I/O, and need not read past [`MAX_DOCUMENT_BYTES`].
pub type Read<'a> = &'a mut dyn FnMut(&Location) -> Result<Vec<u8>, String>;

/// The most that one source's files may hold, together.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 20;
const MAX_FILES: usize = 10_000;
const MAX_WARNINGS: usize = 1_000;
/// The limit of `serde_json`, applied to YAML and overlays too.
const MAX_NESTING: usize = 127;

/// A source's main document, and the files it refers to, each read when first needed.
pub(crate) struct Files<'a> {
    spec: &'a SourceSpec,
    remote_refs: bool,
    root: File,
    /// Fixed slots, so that earlier files stay borrowed while later ones are added.
    others: Vec<OnceCell<Result<Box<File>, Box<CatalogError>>>>,
    slots: RefCell<HashMap<Location, usize>>,
    reader: RefCell<Reader<'a>>,
    overlaid: Overlaid,
    warnings: RefCell<IndexSet<String>>,
}

struct Reader<'a> {
    read: Read<'a>,
    bytes_left: usize,
}

impl Reader<'_> {
    fn value(&mut self, location: &Location) -> Result<Value, CatalogError> {
        let bytes = (self.read)(location).map_err(|cause| CatalogError::document(location, cause))?;
        self.bytes_left = self.bytes_left.checked_sub(bytes.len()).ok_or_else(|| {
            CatalogError::document(
                location,
                format!("a source may hold at most {} MiB", MAX_DOCUMENT_BYTES >> 20),
            )
        })?;
        parse(location, &bytes)
    }
}

impl<'a> Files<'a> {
    /// Reads the main document and applies the overlays to it.
    pub fn load(
        spec: &'a SourceSpec,
        options: &OpenApiOptions,
        read: Read<'a>,
    ) -> Result<Self, CatalogError> {
        let mut reader = Reader { read, bytes_left: MAX_DOCUMENT_BYTES };
        let mut document = reader.value(&spec.document)?;
        let mut edits = Edits::default();
        for location in &options.overlays {
            overlay::apply(location, &reader.value(location)?, &mut document, &mut edits)?;
        }
        Ok(Self {
            spec,
            remote_refs: options.remote_refs,
            overlaid: edits.locate(&document),
            warnings: RefCell::default(),
            root: File::new(spec.document.clone(), document),
            others: std::iter::repeat_with(OnceCell::new).take(MAX_FILES).collect(),
            slots: RefCell::default(),
            reader: RefCell::new(reader),
        })
    }

    /// A value that stands by itself. `read` is there to say why it cannot refer to anything else.
    pub fn alone(spec: &'a SourceSpec, value: Value, read: Read<'a>) -> Self {
        Self {
            spec,
            remote_refs: false,
            overlaid: Overlaid::default(),
            warnings: RefCell::default(),
            root: File::new(spec.document.clone(), value),
            others: vec![OnceCell::new()],
            slots: RefCell::default(),
            reader: RefCell::new(Reader { read, bytes_left: 0 }),
        }
    }

    pub fn root(&self) -> Node<'_> {
        Node::root(self, &self.root)
    }

    /// What was ignored, each with its place.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take().into_iter().collect()
    }
}

/// Lets a [`Node`] reach its source without carrying the reader's lifetime.
trait Open {
    fn open(&self, location: Location) -> Result<&File, CatalogError>;
    fn is_root(&self, file: &File) -> bool;
    fn overlaid(&self) -> &Overlaid;
    fn warn(&self, warning: CatalogError);
}

impl Open for Files<'_> {
    fn is_root(&self, file: &File) -> bool {
        std::ptr::eq(file, &self.root)
    }

    fn overlaid(&self) -> &Overlaid {
        &self.overlaid
    }

    fn warn(&self, warning: CatalogError) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MAX_WARNINGS {
            warnings.insert(warning.to_string());
        }
    }

    fn open(&self, location: Location) -> Result<&File, CatalogError> {
        if location == self.root.location.normalised() {
            return Ok(&self.root);
        }
        if !self.remote_refs && location.is_remote_from(&self.root.location) {
            let cause = format!("is on another origin; set `{}` to fetch it", self.spec.key("remote_refs"));
            return Err(CatalogError::document(location, cause));
        }
        let mut slots = self.slots.borrow_mut();
        let next = slots.len();
        let Some(slot) = self.others.get(*slots.entry(location.clone()).or_insert(next)) else {
            return Err(CatalogError::document(
                location,
                format!("a source may have at most {MAX_FILES} files"),
            ));
        };
        let file = slot.get_or_init(|| {
            let value = self.reader.borrow_mut().value(&location)?;
            Ok(Box::new(File::new(location, value)))
        });
        file.as_deref().map_err(|error| CatalogError::clone(error))
    }
}

/// Bounds what YAML aliases and overlays may add to a document by copying parts of it.
struct CopyBudget(usize);

impl CopyBudget {
    const BYTES: usize = 128 << 20;

    fn new() -> Self {
        Self(Self::BYTES)
    }

    /// Pays for the memory of one copy of `value`, placed `depth` levels down.
    fn spend(&mut self, value: &Value, depth: usize) -> Result<(), String> {
        if depth > MAX_NESTING {
            return Err(format!("nested more than {MAX_NESTING} levels deep"));
        }
        let text = match value {
            Value::String(text) => text.len(),
            Value::Number(number) => number.as_str().len(),
            Value::Object(fields) => fields.keys().map(|key| key.len() + size_of::<Value>()).sum(),
            _ => 0,
        };
        self.0 = (self.0.checked_sub(size_of::<Value>() + text))
            .ok_or_else(|| format!("copies expand the document by more than {} MiB", Self::BYTES >> 20))?;
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.spend(item, depth + 1)),
            Value::Object(fields) => fields.values().try_for_each(|field| self.spend(field, depth + 1)),
            _ => Ok(()),
        }
    }
}
