//! The key arguments of a call, for a list of approvals.

use bytes::Bytes;
use serde_json::Value;

const MAX_ARGUMENTS: usize = 6;
const MAX_CHARS: usize = 80;

/// A JSON object with the shortest few of `arguments`, each cut short, and whether anything is left out. Ids and
/// amounts are short, and tell one call from another.
pub fn of(arguments: &[u8]) -> (Bytes, bool) {
    let Ok(all) = doorward_json::parse_object(arguments) else { return ("{}".into(), true) };
    let mut is_cut = all.len() > MAX_ARGUMENTS;
    let mut members = Vec::from_iter(all);
    members.sort_by_cached_key(|(_, value)| value.to_string().len());
    members.truncate(MAX_ARGUMENTS);
    for (_, value) in &mut members {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        if text.chars().nth(MAX_CHARS).is_some() {
            (*value, is_cut) = (format!("{text:.MAX_CHARS$}…").into(), true);
        }
    }
    (Value::Object(members.into_iter().collect()).to_string().into(), is_cut)
}
