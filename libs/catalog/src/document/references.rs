//! Finds the files that a document's references lead to, without building anything from them.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::{Location, MAX_FILES, Read, file::visit, parse, text};

/// Any `$ref` but a quoted one that starts with `#`. Most large documents have none, and so need not be parsed.
static LEADS_OUT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\$ref["']?\s*:\s*([^\s"']|["'][^#])"#).expect("it is valid"));

/// Reads `main`, its `overlays`, and each file that they refer to, directly or not. It skips what is unreadable.
pub(crate) fn read_all(main: &Location, overlays: &[Location], read: Read<'_>) {
    let mut files: IndexSet<_> = overlays.iter().chain([main]).cloned().collect();
    for index in 0..MAX_FILES {
        let Some(location) = files.get_index(index).cloned() else { return };
        let Ok(bytes) = read(&location) else { continue };
        if !LEADS_OUT.is_match(&text(&bytes).unwrap_or_default()) {
            continue;
        }
        // What an overlay adds becomes part of the main document.
        let base = if index < overlays.len() { main } else { &location };
        visit(&parse(&location, &bytes).unwrap_or_default(), &mut |value| {
            let path = value["$ref"].as_str().and_then(|it| it.split('#').next()).filter(|it| !it.is_empty());
            files.extend(path.and_then(|path| base.join(path).ok()));
        });
    }
}
