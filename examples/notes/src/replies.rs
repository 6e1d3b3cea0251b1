//! What the API says about the workspace. Each reply has a bounded size and leaves out what is empty.

use serde::Serialize;

use crate::error::Error;
use crate::path::Path;
use crate::workspace::{Entry, Kind, Workspace};

const PAGE_CHARS: usize = 4000;
const PAGE_ITEMS: usize = 50;
const RECENT_DOCUMENTS: usize = 10;

/// Names a document or folder: the id to call with, and the path to show a person.
#[derive(Serialize)]
pub struct Item {
    pub id: String,
    path: Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
}

impl From<&Entry> for Item {
    fn from(entry: &Entry) -> Self {
        let described = entry.kind == Kind::Folder && !entry.text.is_empty();
        Self {
            id: entry.id.clone(),
            path: entry.path.clone(),
            description: described.then(|| entry.text.clone()),
        }
    }
}

/// The answer to a write: enough for the next call, without an echo of the content.
#[derive(Serialize)]
pub struct Versioned {
    #[serde(flatten)]
    item: Item,
    version: u64,
}

impl From<&Entry> for Versioned {
    fn from(entry: &Entry) -> Self {
        Self { item: entry.into(), version: entry.version }
    }
}

#[derive(Serialize)]
pub struct Overview {
    folder_count: usize,
    document_count: usize,
    folders: Vec<Item>,
    recent_documents: Vec<Item>,
}

impl Overview {
    pub fn of(workspace: &Workspace) -> Self {
        let mut folders: Vec<_> = workspace.all(Kind::Folder).collect();
        // Shallowest first, so that whatever is left out can be reached from what is listed.
        folders.sort_by_key(|folder| (folder.path.as_str().matches('/').count(), &folder.path));
        Self {
            folder_count: folders.len(),
            document_count: workspace.all(Kind::Document).count(),
            folders: folders.into_iter().take(PAGE_ITEMS).map(Item::from).collect(),
            recent_documents: workspace.all(Kind::Document).take(RECENT_DOCUMENTS).map(Item::from).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct DocumentPage {
    #[serde(flatten)]
    document: Versioned,
    content: String,
    #[serde(flatten)]
    paging: Paging,
}

impl DocumentPage {
    pub fn of(document: &Entry, offset: usize) -> Result<Self, Error> {
        Ok(Self {
            paging: Paging::new(offset, PAGE_CHARS, document.text.chars().count())?,
            document: document.into(),
            content: document.text.chars().skip(offset).take(PAGE_CHARS).collect(),
        })
    }
}

#[derive(Serialize)]
pub struct FolderPage {
    #[serde(flatten)]
    folder: Versioned,
    items: Vec<Item>,
    #[serde(flatten)]
    paging: Paging,
}

impl FolderPage {
    pub fn of(workspace: &Workspace, folder: &Entry, offset: usize) -> Result<Self, Error> {
        let children = workspace.children(&folder.path);
        Ok(Self {
            paging: Paging::new(offset, PAGE_ITEMS, children.len())?,
            folder: folder.into(),
            items: children.into_iter().skip(offset).take(PAGE_ITEMS).map(Item::from).collect(),
        })
    }
}

#[derive(Serialize)]
struct Paging {
    total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

impl Paging {
    fn new(offset: usize, page_size: usize, total: usize) -> Result<Self, Error> {
        if offset > total {
            return Err(Error::invalid(format!("Offset {offset} is past the end, which is at {total}.")));
        }
        Ok(Self { total, next_offset: Some(offset + page_size).filter(|next| *next < total) })
    }
}
