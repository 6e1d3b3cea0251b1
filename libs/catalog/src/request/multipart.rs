//! `multipart/form-data` (RFC 7578).

use std::hash::{BuildHasher, RandomState};

use http::HeaderValue;
use serde_json::{Map, Value};

use super::file::File;
use super::style::{Escape, Name, members, text};
use super::{Field, Fields, MAX_FORM_BYTES, Reserved, TOO_LARGE};
use crate::{ArgumentsError, ParameterPlace};

struct Parts {
    boundary: String,
    bytes: Vec<u8>,
}

pub(super) fn encode(
    declared: &HeaderValue,
    fields: &Fields,
    form: &Map<String, Value>,
    taken: &Reserved,
    invalid: &mut ArgumentsError,
) -> (HeaderValue, Vec<u8>) {
    // Keyed hashes that a caller cannot predict, so no content can hold the boundary.
    let random = RandomState::new();
    let boundary = format!("{:016x}{:016x}", random.hash_one(0), random.hash_one(1));
    let mut parts = Parts { boundary, bytes: Vec::new() };
    for (name, value) in form.iter().filter(|(_, value)| !value.is_null()) {
        let added = parts.add_field(name, value, fields.get(name).unwrap_or(&Field::default()), taken);
        added.unwrap_or_else(|violation| invalid.about(name, violation));
    }
    let Parts { boundary, mut bytes } = parts;
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    let media_type = declared.to_str().unwrap_or_default().split(';').next().unwrap_or_default();
    let content_type = HeaderValue::try_from(format!("{media_type}; boundary={boundary}"));
    (content_type.unwrap_or_else(|_| declared.clone()), bytes)
}

impl Parts {
    fn add_field(
        &mut self,
        name: &str,
        value: &Value,
        field: &Field,
        taken: &Reserved,
    ) -> Result<(), String> {
        match &field.encoding {
            Some(encoding) if !field.is_file => encoding.split(name, value, &mut |part, value, encoding| {
                if part.as_str() != name && matches!(part, Name::Chosen(_)) {
                    taken.check(ParameterPlace::Query, part.as_str())?;
                }
                let mut content = String::new();
                encoding.write_value(&mut content, part.as_str(), value, Escape::Nothing);
                self.add(part.as_str(), None, None, content.as_bytes())
            }),
            _ if value.is_array() && (field.is_file || !field.is_json) => {
                members(value).try_for_each(|(_, item)| self.add_value(name, item, field))
            }
            _ => self.add_value(name, value, field),
        }
    }

    fn add_value(&mut self, name: &str, value: &Value, field: &Field) -> Result<(), String> {
        let declared = field.content_type.as_deref();
        match value {
            Value::String(argument) if field.is_file => {
                let file = File::decode(argument)?;
                let media_type =
                    file.media_type.as_deref().or(declared).unwrap_or("application/octet-stream");
                self.add(name, Some(file.name.as_deref().unwrap_or(name)), Some(media_type), &file.bytes)
            }
            _ if field.is_json || value.is_object() || value.is_array() => {
                let media_type = declared.filter(|_| field.is_json).unwrap_or("application/json");
                self.add(name, None, Some(media_type), value.to_string().as_bytes())
            }
            _ => self.add(name, None, declared, text(value).as_bytes()),
        }
    }

    fn add(
        &mut self,
        name: &str,
        file_name: Option<&str>,
        media_type: Option<&str>,
        content: &[u8],
    ) -> Result<(), String> {
        if self.bytes.len() > MAX_FORM_BYTES {
            return Err(TOO_LARGE.into());
        }
        let mut head =
            format!("--{}\r\nContent-Disposition: form-data; name=\"{}\"", self.boundary, quoted(name));
        head.extend(file_name.map(|file_name| format!("; filename=\"{}\"", quoted(file_name))));
        head.extend(media_type.map(|media_type| format!("\r\nContent-Type: {media_type}")));
        for piece in [head.as_bytes(), b"\r\n\r\n", content, b"\r\n"] {
            self.bytes.extend_from_slice(piece);
        }
        Ok(())
    }
}

/// As browsers write names (HTML's multipart/form-data encoding), and backslashes too.
fn quoted(name: &str) -> String {
    name.replace('"', "%22").replace('\\', "%5C").replace('\r', "%0D").replace('\n', "%0A")
}
