//! The stored page from which `select` and `_fields` choose. It has a note, and then either the uncut JSON or the way to
//! put that together from the other pages, so that a result is stored once.

use std::ops::RangeInclusive;

use bytes::Bytes;
use doorward_catalog::{Excerpt, Page};
use doorward_proto::tools::v1::{Blob, ToolResult, content::Kind};
use prost::Message;
use sea_orm::DbErr;

use super::{
    note::Note,
    store::{Opened, reserve},
};
use crate::answer;

pub const WHOLE: i64 = 0;

/// Some JSON, as the parts that follow each other in it.
#[derive(Message)]
pub struct Assembly {
    #[prost(message, repeated, tag = "1")]
    parts: Vec<Part>,
}

/// `literal`, and then `length` bytes from `start` of a page.
#[derive(Message)]
struct Part {
    #[prost(bytes = "vec", tag = "1")]
    literal: Vec<u8>,
    #[prost(int64, tag = "2")]
    page: i64,
    #[prost(uint64, tag = "3")]
    start: u64,
    #[prost(uint64, tag = "4")]
    length: u64,
}

impl Assembly {
    /// `pages` were cut from `json`, and are numbered from `first_number`.
    pub fn of(json: &[u8], pages: &[Page], first_number: i64) -> Self {
        let numbered = (first_number..).zip(pages);
        let mut excerpts = Vec::from_iter(
            numbered.flat_map(|(number, page)| page.excerpts.iter().map(move |it| (number, *it))),
        );
        excerpts.sort_unstable_by_key(|(_, excerpt)| excerpt.in_whole);
        let (mut parts, mut done) = (Vec::new(), 0);
        for (page, Excerpt { in_whole, in_page, length }) in excerpts {
            let Some(literal) = json.get(done..in_whole) else { continue };
            parts.push(Part { literal: literal.into(), page, start: in_page as u64, length: length as u64 });
            done = in_whole + length;
        }
        parts.push(Part { literal: json[done..].into(), ..Part::default() });
        Self { parts }
    }

    fn length(&self) -> usize {
        self.parts.iter().map(|part| part.literal.len() + part.length as usize).sum()
    }

    /// The numbers of the pages that it takes from.
    fn pages(&self) -> RangeInclusive<i64> {
        let numbers = || self.parts.iter().filter(|part| part.length > 0).map(|part| part.page);
        numbers().min().unwrap_or(1)..=numbers().max().unwrap_or(0)
    }

    /// `pages` are those of [`pages`](Self::pages), in order.
    fn assemble(&self, pages: &[Bytes]) -> Option<Bytes> {
        let first = *self.pages().start();
        let mut json = Vec::with_capacity(self.length());
        for Part { literal, page, start, length } in &self.parts {
            json.extend_from_slice(literal);
            if *length > 0 {
                let page = pages.get(usize::try_from(page - first).ok()?)?;
                json.extend_from_slice(page.get(*start as usize..(start + length) as usize)?);
            }
        }
        Some(json.into())
    }

    pub fn into_block(self) -> Kind {
        Kind::Blob(Blob { data: self.encode_to_vec().into(), ..Blob::default() })
    }
}

/// `json` is the JSON itself, or an [`Assembly`]'s block.
pub fn page(json: Kind, note: &Note) -> (i64, ToolResult) {
    (WHOLE, answer::result(false, [Kind::Text(serde_json::to_string(note).unwrap_or_default()), json]))
}

/// What a stored result has in place of uncut JSON.
pub enum Missing {
    NotJson,
    /// It was removed while it was read.
    Gone,
}

impl Opened<'_> {
    pub async fn whole(&self) -> Result<Result<(Bytes, Note), Missing>, DbErr> {
        let Some(mut page) = self.large_page(WHOLE).await? else { return Ok(Err(Missing::NotJson)) };
        let json = match page.content.pop().and_then(|it| it.kind) {
            Some(Kind::Json(json)) => Some(json),
            Some(Kind::Blob(blob)) if let Ok(assembly) = Assembly::decode(blob.data.clone()) => {
                reserve(assembly.length()).await?;
                let pages = self.numbered_pages(assembly.pages()).await?;
                pages.and_then(|pages| assembly.assemble(&Vec::from_iter(pages.into_iter().map(first_block))))
            }
            _ => None,
        };
        let note = match page.content.pop().and_then(|it| it.kind) {
            Some(Kind::Text(note)) => serde_json::from_str(&note).ok(),
            _ => Some(Note::default()),
        };
        Ok(json.zip(note).ok_or(Missing::Gone))
    }
}

fn first_block(page: ToolResult) -> Bytes {
    match page.content.into_iter().next().and_then(|it| it.kind) {
        Some(Kind::Json(json)) => json,
        Some(Kind::Text(text)) => text.into(),
        _ => Bytes::new(),
    }
}
