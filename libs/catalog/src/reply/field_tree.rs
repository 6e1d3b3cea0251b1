//! The fields that some JSON has, with the bytes that each takes. Lists are crossed, as paths cross them.

use std::cmp::Reverse;

use doorward_json::Punctuation;
use indexmap::IndexMap;

use crate::redaction::{Path, Step};

/// An object with more keys is a map, whose other entries count as one.
const MAX_KEYS: usize = 256;
const MAX_FIELDS: usize = 10_000;
const MAX_DEPTH: usize = 12;
const MAX_NEAREST: usize = 3;
const MAX_LARGEST: usize = 4;
/// No key that is worth naming is longer.
const MAX_KEY_BYTES: usize = 100;

#[derive(Debug, Default)]
pub struct FieldTree {
    bytes: usize,
    is_list: bool,
    /// Whether anything is here but `null` and empty lists.
    has_value: bool,
    fields: IndexMap<Step, FieldTree>,
}

impl FieldTree {
    /// `json` is valid and compact.
    pub fn of(json: &[u8]) -> Self {
        let mut tree = Self { bytes: json.len(), is_list: json.starts_with(b"["), ..Self::default() };
        Reader { json, marks: Punctuation::of(json), room: MAX_FIELDS }.value(&mut tree, 0, 0);
        tree
    }

    pub(super) fn is_list(&self) -> bool {
        self.is_list
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        self.reaches(path.steps(), false)
    }

    /// Whether there is such a field, or the path ends in `null` or an empty list, where nothing shows it wrong.
    pub(super) fn may_have(&self, path: &Path) -> bool {
        self.reaches(path.steps(), true)
    }

    fn reaches(&self, steps: &[Step], or_nothing: bool) -> bool {
        match steps {
            [] => true,
            _ if !self.has_value => or_nothing,
            [Step::AnyDepth, rest @ ..] => {
                self.reaches(rest, false) || self.fields.values().any(|field| field.reaches(steps, false))
            }
            [Step::AnyField, rest @ ..] => self.fields.values().any(|field| field.reaches(rest, false)),
            [step, rest @ ..] => self.fields.get(step).is_some_and(|field| field.reaches(rest, or_nothing)),
        }
    }

    /// The field that `path` names if some of its dots are part of a key, as in `labels.app.kubernetes.io/name`.
    pub(super) fn with_dotted_keys(&self, path: &Path) -> Option<Path> {
        self.regroup(path.steps()).map(Path::from_iter)
    }

    fn regroup(&self, steps: &[Step]) -> Option<Vec<Step>> {
        let mut key = String::new();
        for (at, step) in steps.iter().enumerate() {
            let Step::Field(name) = step else { return None };
            key.extend([if at > 0 { "." } else { "" }, name]);
            let step = Step::Field(key.clone());
            if let Some(rest) = self.fields.get(&step).and_then(|field| field.regroup(&steps[at + 1..])) {
                return Some([vec![step], rest].concat());
            }
        }
        steps.is_empty().then(Vec::new)
    }

    /// The paths that are most like `path`.
    pub(super) fn nearest(&self, path: &Path) -> Vec<String> {
        let mut all = vec![(Vec::new(), self)];
        for at in 0.. {
            let Some(parent) = all.get(at) else { break };
            all.extend(children(parent));
        }
        let paths = all.into_iter().skip(1).map(|(steps, _)| Path::from_iter(steps));
        path.nearest(paths, MAX_NEAREST).iter().map(Path::to_string).collect()
    }

    /// The paths of the largest fields, each with its percentage of the whole. A field that is most of the whole
    /// and has fields of its own is a wrapper, and they take its place.
    pub fn largest(&self) -> Vec<(String, usize)> {
        let mut fields = children(&(Vec::new(), self));
        while let Some(wrapper) =
            fields.iter().position(|(_, it)| 2 * it.bytes > self.bytes && !it.fields.is_empty())
        {
            let wrapper = fields.swap_remove(wrapper);
            fields.extend(children(&wrapper));
        }
        fields.sort_by_key(|(_, field)| Reverse(field.bytes));
        let share =
            |(steps, field): Place<'_>| (Path::from_iter(steps).to_string(), 100 * field.bytes / self.bytes);
        fields.into_iter().take(MAX_LARGEST).map(share).filter(|(_, percent)| *percent > 0).collect()
    }
}

type Place<'a> = (Vec<Step>, &'a FieldTree);

fn children<'a>((steps, tree): &Place<'a>) -> Vec<Place<'a>> {
    let within = |step: &Step| steps.iter().chain([step]).cloned().collect();
    tree.fields.iter().map(|(step, field)| (within(step), field)).collect()
}

struct Reader<'a> {
    json: &'a [u8],
    marks: Punctuation<'a>,
    /// How many more fields may be added.
    room: usize,
}

impl Reader<'_> {
    #[inline(always)]
    fn next_mark(&mut self) -> (usize, u8) {
        self.marks.next().unwrap_or((self.json.len(), 0))
    }

    /// Adds the value at `start` to `tree`, and returns the mark after it.
    #[inline(always)]
    fn value(&mut self, tree: &mut FieldTree, start: usize, depth: usize) -> (usize, u8) {
        match self.json.get(start) {
            Some(b'[' | b'{') => self.container(tree, depth),
            Some(b'n' | b']') | None => {}
            Some(_) => tree.has_value = true,
        }
        self.next_mark()
    }

    fn container(&mut self, tree: &mut FieldTree, depth: usize) {
        let mut mark = self.next_mark();
        if mark.1 == b'[' && depth < MAX_DEPTH {
            while let (at, b'[' | b',') = mark {
                mark = self.value(tree, at + 1, depth + 1);
            }
            return;
        }
        tree.has_value = true;
        if depth >= MAX_DEPTH || self.room == 0 {
            return self.marks.skip_container();
        }
        // The objects of a list mostly have the same keys in the same order, which saves looking them up.
        let mut index = 0;
        while let (at, b'{' | b',') = mark
            && let (colon, b':') = self.next_mark()
        {
            let key = self.json.get(at + 2..colon - 1).unwrap_or_default();
            if !matches!(tree.fields.get_index(index), Some((Step::Field(name), _)) if name.as_bytes() == key)
            {
                index = self.field_index(tree, &self.json[at + 1..colon]);
            }
            let field = &mut tree.fields[index];
            mark = self.value(field, colon + 1, depth + 1);
            field.bytes += mark.0 - (at + 1);
            index += 1;
        }
    }

    fn field_index(&mut self, tree: &mut FieldTree, quoted_key: &[u8]) -> usize {
        let name = serde_json::from_slice::<String>(quoted_key).ok();
        let step = name.filter(|name| name.len() <= MAX_KEY_BYTES).map(Step::Field);
        let step = step.filter(|step| tree.fields.len() < MAX_KEYS || tree.fields.contains_key(step));
        let entry = tree.fields.entry(step.unwrap_or(Step::AnyField));
        let index = entry.index();
        entry.or_insert_with(|| {
            self.room = self.room.saturating_sub(1);
            FieldTree::default()
        });
        index
    }
}
