//! The fields that some JSON has, with the bytes that each takes. Lists are crossed, as paths cross them.

use std::cmp::Reverse;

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
        tree.read(&mut { json }, 0, &mut { MAX_FIELDS });
        tree
    }

    /// Takes one value off the start of `json`.
    fn read(&mut self, json: &mut &[u8], depth: usize, room: &mut usize) {
        match json.first() {
            Some(b'[') if depth < MAX_DEPTH => {
                while let Some(b'[' | b',') = json.split_off_first()
                    && !json.is_empty()
                {
                    self.read(json, depth + 1, room);
                }
            }
            Some(b'{') if depth < MAX_DEPTH && *room > 0 => {
                self.has_value = true;
                while let Some(b'{' | b',') = json.split_off_first() {
                    if json.starts_with(b"\"") {
                        self.read_member(json, depth, room);
                    }
                }
            }
            _ => self.has_value |= !matches!(take_token(json), b"" | b"null"),
        }
    }

    fn read_member(&mut self, json: &mut &[u8], depth: usize, room: &mut usize) {
        let before = json.len();
        let name = serde_json::from_slice::<String>(take_token(json)).ok();
        json.split_off_first();
        let step = name.filter(|name| name.len() <= MAX_KEY_BYTES).map(Step::Field);
        let step = step.filter(|step| self.fields.len() < MAX_KEYS || self.fields.contains_key(step));
        let field = self.fields.entry(step.unwrap_or(Step::AnyField)).or_insert_with(|| {
            *room = room.saturating_sub(1);
            Self::default()
        });
        field.read(json, depth + 1, room);
        field.bytes += before - json.len();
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

/// Takes a key or a value off the start of `json`.
fn take_token<'a>(json: &mut &'a [u8]) -> &'a [u8] {
    let (mut at, mut depth, mut is_quoted) = (0, 0_usize, false);
    while let Some(byte) = json.get(at) {
        match byte {
            b'\\' => at += 1,
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b':' | b',' | b']' | b'}' if depth == 0 => break,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    json.split_off(..at.min(json.len())).unwrap_or_default()
}
