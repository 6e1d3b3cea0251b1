//! Stands an opaque token in for an API's cursor. Any replica can take it back, from the same person only.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_catalog::{Arguments, Caller, Tool, names_cursor};
use doorward_support::Keyring;
use serde_json::{Map, Value};

const PREFIX: &str = "dw_cursor_";
const MASK: &str = "[cursor]";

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

    /// A token for one `argument` opens in no other, where the API might repeat the cursor. One for no argument
    /// opens in those that are named like a cursor.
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
        let open = |path: &str, field: &str, token: &str| {
            let sealed = BASE64_URL_SAFE_NO_PAD.decode(token).ok()?;
            let open = |path| self.0.open(&context(tool, caller, path), &sealed);
            let cursor = open(Some(path)).or_else(|| open(None).filter(|_| names_cursor(field)))?;
            String::from_utf8(cursor).ok()
        };
        let mut opener = Opener { open: &open, path: String::new(), opened: Vec::new() };
        for (name, value) in arguments {
            opener.path.clone_from(name);
            opener.visit(name, value, true)?;
        }
        Ok(OpenedCursors(opener.opened))
    }
}

/// Walks one call's arguments.
struct Opener<'a> {
    /// Takes the path, its last name, and a token without its prefix.
    open: &'a dyn Fn(&str, &str, &str) -> Option<String>,
    /// Of the value being visited, as in `filter[after]`.
    path: String,
    opened: Vec<String>,
}

impl Opener<'_> {
    fn visit(&mut self, field: &str, value: &mut Value, reads_json_text: bool) -> Result<(), UnknownCursor> {
        match value {
            Value::String(text) => {
                if let Some(token) = text.strip_prefix(PREFIX) {
                    let cursor = (self.open)(&self.path, field, token);
                    *text = cursor.ok_or_else(|| UnknownCursor(self.path.clone()))?;
                    self.opened.push(text.clone());
                } else if reads_json_text
                    && text.contains(PREFIX)
                    && let Ok(mut parsed) = doorward_json::parse(text.as_str())
                {
                    // Some clients send objects as JSON text. It stays parsed, so that no text argument takes it.
                    let before = self.opened.len();
                    self.visit(field, &mut parsed, false)?;
                    if self.opened.len() > before {
                        *value = parsed;
                    }
                }
            }
            Value::Array(items) => {
                items.iter_mut().try_for_each(|item| self.visit(field, item, reads_json_text))?;
            }
            Value::Object(fields) => {
                let parent = self.path.len();
                for (name, value) in fields {
                    self.path.extend(["[", name.as_str(), "]"]);
                    self.visit(name, value, reads_json_text)?;
                    self.path.truncate(parent);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// The cursors in a call that its caller knows only as tokens.
#[derive(Default)]
pub struct OpenedCursors(Vec<String>);

impl OpenedCursors {
    pub fn mask(&self, arguments: &mut Value) {
        let is_cursor = |text: &str| self.0.iter().any(|cursor| cursor == text);
        match arguments {
            Value::String(text) if is_cursor(text.as_str()) => *arguments = MASK.into(),
            // Validation turns digits into a number where the schema asks for one.
            Value::Number(number) if is_cursor(number.as_str()) => *arguments = MASK.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask(field)),
            _ => {}
        }
    }

    /// `arguments` as canonical JSON with the cursors masked, if there are any.
    pub fn masked(&self, arguments: &Arguments) -> Option<String> {
        (!self.0.is_empty()).then(|| {
            let mut json = Value::from(arguments.values().clone());
            self.mask(&mut json);
            json.sort_all_objects();
            json.to_string()
        })
    }

    /// Masks the cursors where an API's message quotes them: plainly, in JSON or in a URL.
    pub fn scrub(&self, text: String) -> String {
        let spellings = self.0.iter().filter(|cursor| !cursor.is_empty()).flat_map(|cursor| {
            let quoted = Value::from(cursor.as_str()).to_string();
            let in_json = quoted[1..quoted.len() - 1].to_owned();
            let in_form: String = url::form_urlencoded::byte_serialize(cursor.as_bytes()).collect();
            let in_url = in_form.replace('+', "%20").replace("%7E", "~").replace('*', "%2A");
            [in_url, in_form, in_json.replace('/', "\\/"), in_json, cursor.clone()]
        });
        // Each only once, or a short cursor would be found again in the mask.
        BTreeSet::from_iter(spellings).iter().rev().fold(text, |text, it| text.replace(it.as_str(), MASK))
    }
}

fn context(tool: &Tool, caller: &Caller<'_>, argument: Option<&str>) -> String {
    format!("cursor {:?}", (tool.name(), caller.workspace, caller.subject, argument.map(str::to_lowercase)))
}
