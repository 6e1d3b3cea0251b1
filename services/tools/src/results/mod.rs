//! Fits a result to a model: its fields, its files, its pages and its note.

mod contents;
mod entity;
pub mod fields;
pub mod files;
mod image;
pub mod note;
mod pages;
mod paging;
mod quota;
mod store;

pub use self::{
    contents::{Contents, size},
    note::Note,
    paging::{CARRIED_OUT, Paging, read_whole},
    store::{ResultOrigin, Store, WHOLE},
};
