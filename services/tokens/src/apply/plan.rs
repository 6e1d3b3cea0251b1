//! One run's transaction, and what it has done so far.

use std::{collections::HashSet, fmt::Debug};

use doorward_proto::tokens::v1::{ApplyAction, Difference};
use tonic::Status;

use crate::{
    change::Change,
    entity::{self, applied},
    error::Result,
};

pub struct Plan<'a> {
    pub change: Change<'a>,
    pub differences: Vec<Difference>,
    /// The ids that the request's entries have, or would have, in `applied`.
    listed: HashSet<String>,
}

impl<'a> Plan<'a> {
    pub fn new(change: Change<'a>) -> Self {
        Self { change, differences: Vec::new(), listed: HashSet::new() }
    }

    /// Notes an entry of the request. If this run has added it, a later one may prune it.
    pub async fn list(&mut self, entry: applied::Model, is_new: bool) -> Result<()> {
        if !self.listed.insert(entry.id.clone()) {
            return Err(Status::invalid_argument("it, or one of its memberships, is listed twice").into());
        }
        if is_new {
            entity::insert(&self.change.db, entry).await?;
        }
        Ok(())
    }

    pub fn is_listed(&self, entry: &applied::Model) -> bool {
        self.listed.contains(&entry.id)
    }

    /// A change with no detail is none.
    pub fn report(&mut self, action: ApplyAction, kind: &str, name: &str, detail: String) {
        if action != ApplyAction::Change || !detail.is_empty() {
            let (kind, name) = (kind.to_owned(), name.to_owned());
            self.differences.push(Difference {
                action: action.into(),
                kind,
                name,
                detail,
                secret: String::new(),
            });
        }
    }
}

/// Such as `operator: false -> true`, if they differ.
pub fn compare<T: PartialEq + Debug + ?Sized>(field: &str, old: &T, new: &T) -> Option<String> {
    (old != new).then(|| format!("{field}: {old:?} -> {new:?}"))
}

pub fn joined(parts: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}
