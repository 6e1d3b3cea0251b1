//! Stands an opaque token in for an API's cursor. Any replica can take it back, from the same person only.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_catalog::{Caller, Tool};
use doorward_support::Keyring;
use serde_json::{Map, Value};

const PREFIX: &str = "dw_cursor_";

#[derive(thiserror::Error, Debug)]
#[error(
    "`{0:.64}` is not a cursor that this tool gave you for that argument. Copy it exactly, or leave it out."
)]
pub struct UnknownCursor(String);

#[derive(Clone)]
pub struct CursorSealer(Keyring);

impl CursorSealer {
    pub fn new(keyring: Keyring) -> Self {
        Self(keyring)
    }

    /// A token for one `argument` opens in no other, where the API might repeat the cursor.
    pub fn seal(&self, tool: &Tool, caller: &Caller<'_>, argument: Option<&str>, cursor: &str) -> String {
        let sealed = self.0.seal(&context(tool, caller, argument), cursor.as_bytes());
        format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(sealed))
    }

    /// Puts the API's cursors in place of the tokens in `arguments`, and returns them.
    pub fn open(
        &self,
        tool: &Tool,
        caller: &Caller<'_>,
        arguments: &mut Map<String, Value>,
    ) -> Result<OpenedCursors, UnknownCursor> {
        let mut opened = Vec::new();
        for (name, value) in arguments {
            let mut is_known = true;
            for_each_text(value, &mut |text| {
                let Some(token) = text.strip_prefix(PREFIX) else { return };
                let sealed = BASE64_URL_SAFE_NO_PAD.decode(token).unwrap_or_default();
                let open = |argument| self.0.open(&context(tool, caller, argument), &sealed);
                match open(Some(name.as_str()))
                    .or_else(|| open(None))
                    .and_then(|it| String::from_utf8(it).ok())
                {
                    Some(cursor) => {
                        text.clone_from(&cursor);
                        opened.push(cursor);
                    }
                    None => is_known = false,
                }
            });
            if !is_known {
                return Err(UnknownCursor(name.clone()));
            }
        }
        Ok(OpenedCursors(opened))
    }
}

/// The cursors in a call that its caller knows only as tokens.
#[derive(Default)]
pub struct OpenedCursors(Vec<String>);

impl OpenedCursors {
    pub fn mask(&self, arguments: &mut Value) {
        for_each_text(arguments, &mut |text| {
            if self.0.contains(text) {
                "[cursor]".clone_into(text);
            }
        });
    }
}

fn context(tool: &Tool, caller: &Caller<'_>, argument: Option<&str>) -> String {
    format!("cursor {:?}", (tool.name(), caller.workspace, caller.subject, argument.map(str::to_lowercase)))
}

fn for_each_text(value: &mut Value, edit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_text(item, edit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| for_each_text(field, edit)),
        _ => {}
    }
}
