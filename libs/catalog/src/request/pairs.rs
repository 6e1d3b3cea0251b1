//! Lists of `name=value`.

use serde_json::Value;

use super::style::{Escape, Name};
use super::{Encoding, MAX_FORM_BYTES, Reserved, Style, TOO_LARGE, body};
use crate::ParameterPlace;

/// A query, a form body or a cookie header, under construction.
pub(super) struct Pairs<'a> {
    text: String,
    place: ParameterPlace,
    taken: &'a Reserved,
}

impl<'a> Pairs<'a> {
    pub fn new(text: String, place: ParameterPlace, taken: &'a Reserved) -> Self {
        Self { text, place, taken }
    }

    pub fn add(&mut self, name: &str, value: &Value, encoding: &Encoding) -> Result<(), String> {
        match &encoding.style {
            Style::WholeForm(fields) => {
                let form = value.as_object().ok_or("must be an object")?;
                form.iter().try_for_each(|(key, value)| {
                    let encoding = body::form_encoding(fields.get(key), value);
                    if key == name {
                        self.add(key, value, &encoding)
                    } else {
                        self.add_undeclared(key, value, &encoding)
                    }
                })
            }
            Style::WholeQuery { .. } => {
                self.separate();
                encoding.write_value(&mut self.text, name, value, Escape::Everything);
                Ok(())
            }
            _ => encoding.split(name, value, &mut |pair, value, writer| {
                if let Name::Chosen(key) = pair
                    && key != name
                {
                    self.taken.check(self.place, key)?;
                }
                self.push(pair.as_str(), value, writer, matches!(encoding.style, Style::Cookie))
            }),
        }
    }

    /// Adds a value under a name that the caller chose.
    pub fn add_undeclared(&mut self, name: &str, value: &Value, encoding: &Encoding) -> Result<(), String> {
        self.taken.check(self.place, name)?;
        self.add(name, value, encoding)
    }

    pub fn finish(self) -> String {
        self.text
    }

    fn push(&mut self, name: &str, value: &Value, encoding: &Encoding, is_raw: bool) -> Result<(), String> {
        if self.text.len() > MAX_FORM_BYTES {
            return Err(TOO_LARGE.into());
        }
        self.separate();
        Escape::Everything.write(&mut self.text, name);
        self.text.push('=');
        let start = self.text.len();
        encoding.write_value(
            &mut self.text,
            name,
            value,
            if is_raw { Escape::Nothing } else { encoding.escape },
        );
        if is_raw && self.text[start..].contains(|c: char| c == ';' || !c.is_ascii_graphic()) {
            return Err("must be printable ASCII with no space or semicolon".into());
        }
        Ok(())
    }

    fn separate(&mut self) {
        if !self.text.is_empty() {
            self.text.push_str(if self.place == ParameterPlace::Cookie { "; " } else { "&" });
        }
    }
}
