//! Fits a result to a model: its fields, its files, its pages and its note.

mod codec;
mod contents;
mod entity;
mod eviction;
pub mod fields;
pub mod files;
mod image;
pub mod note;
mod pages;
mod paging;
mod store;
mod whole;
mod writer;

pub use self::{
    contents::{Contents, size},
    note::Note,
    paging::{CARRIED_OUT, Paging},
    store::{ResultOrigin, Store},
    whole::Missing,
};
