//! Edits that keep JSON valid, and mostly recombine what it already has.

use serde_json::Value;

use crate::{Case, scraps::VALUES};

impl Case {
    pub fn json(&mut self, original: &Value) -> Value {
        let mut members = Vec::new();
        list_members("", original, &mut members);
        let mut value = original.clone();
        for _ in 0..self.edits() {
            let &(name, donor) = self.pick(&members);
            let mut place = self.rng.usize(..size(&value));
            if let Some(target) = nth(&mut value, &mut place) {
                self.edit(target, name, donor);
            }
        }
        value
    }

    fn scrap(&mut self) -> Value {
        self.pick(&VALUES).parse().expect("JSON")
    }

    /// `donor` is any part of the original, where it was called `name`.
    fn edit(&mut self, target: &mut Value, name: &str, donor: &Value) {
        match (self.rng.u8(..10), target) {
            (0, target) => *target = self.scrap(),
            (1, target) => *target = donor.clone(),
            (2, target) if self.one_in(2) => *target = vec![target.take()].into(),
            (2, target) => *target = target.to_string().into(),
            (3 | 4, Value::Object(fields)) if !fields.is_empty() => {
                let (doomed, mut index) = (self.rng.usize(..fields.len()), 0..);
                fields.retain(|_, _| index.next() != Some(doomed));
            }
            (5, Value::Object(fields)) => _ = fields.shift_insert(0, self.text(name), donor.clone()),
            (_, Value::Object(fields)) => _ = fields.insert(name.to_owned(), donor.clone()),
            (3 | 4, Value::Array(items)) => _ = items.pop(),
            (5 | 6, Value::Array(items)) => items.extend_from_within(..),
            (_, Value::Array(items)) => items.push(donor.clone()),
            (_, Value::String(text)) => *text = self.text(text),
            (_, target) => *target = self.scrap(),
        }
    }
}

fn children(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let fields = value.as_object().into_iter().flatten().map(|(name, field)| (name.as_str(), field));
    fields.chain(value.as_array().into_iter().flatten().map(|item| ("0", item)))
}

fn list_members<'a>(name: &'a str, value: &'a Value, members: &mut Vec<(&'a str, &'a Value)>) {
    members.push((name, value));
    children(value).for_each(|(name, child)| list_members(name, child, members));
}

fn size(value: &Value) -> usize {
    1 + children(value).map(|(_, child)| size(child)).sum::<usize>()
}

/// The value that a walk reaches after `steps` others.
fn nth<'a>(value: &'a mut Value, steps: &mut usize) -> Option<&'a mut Value> {
    let Some(left) = steps.checked_sub(1) else { return Some(value) };
    *steps = left;
    match value {
        Value::Object(fields) => fields.values_mut().find_map(|field| nth(field, steps)),
        Value::Array(items) => items.iter_mut().find_map(|item| nth(item, steps)),
        _ => None,
    }
}
