//! Which parts of a document its overlays changed. They are the operator's word, which no example overrules.

use std::collections::HashSet;

use serde_json::Value;

use super::{address, children};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Key(String),
    Index(usize),
}

/// Paths into a document that is still changing.
#[derive(Default)]
pub(super) struct Edits {
    written: Vec<Vec<Step>>,
    trimmed: Vec<Vec<Step>>,
}

/// The addresses of values in the finished document.
#[derive(Default)]
pub(super) struct Overlaid {
    pub written: HashSet<usize>,
    /// Mappings and lists that lost a member.
    pub trimmed: HashSet<usize>,
}

impl Edits {
    pub fn wrote(&mut self, path: &[Step]) {
        self.written.push(path.to_vec());
    }

    pub fn removed(&mut self, parent: &[Step], member: &Step) {
        if let Step::Index(removed) = member {
            for paths in [&mut self.written, &mut self.trimmed] {
                paths.retain_mut(|path| match (path.starts_with(parent), path.get_mut(parent.len())) {
                    (true, Some(Step::Index(index))) if *index > *removed => {
                        *index -= 1;
                        true
                    }
                    (true, Some(step)) => step != member,
                    _ => true,
                });
            }
        }
        if self.trimmed.last().is_none_or(|last| last != parent) {
            self.trimmed.push(parent.to_vec());
        }
    }

    pub fn locate(self, document: &Value) -> Overlaid {
        let find = |path: &Vec<Step>| {
            path.iter().try_fold(document, |value, step| match step {
                Step::Key(key) => value.get(key),
                Step::Index(index) => value.get(index),
            })
        };
        let (mut written, mut pending) =
            (HashSet::new(), Vec::from_iter(self.written.iter().filter_map(find)));
        while let Some(value) = pending.pop() {
            if written.insert(address(value)) {
                pending.extend(children(value));
            }
        }
        Overlaid { written, trimmed: self.trimmed.iter().filter_map(find).map(address).collect() }
    }
}
