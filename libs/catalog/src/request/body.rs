//! Request bodies.

use std::borrow::Cow;
use std::collections::HashMap;

use http::HeaderValue;
use serde_json::Value;

use super::file::File;
use super::pairs::Pairs;
use super::style::text;
use super::{Encoding, Reserved, Style, multipart};
use crate::{ArgumentsError, ParameterPlace};

#[derive(Debug)]
pub(crate) enum BodyFormat {
    Json,
    Form(Fields),
    Multipart(Fields),
    Text,
    /// Given as a [`File`], sent as bytes.
    Binary,
}

/// By name; a field that is absent has the defaults.
pub(crate) type Fields = HashMap<String, Field>;

/// How one field of a form or multipart body is written.
#[derive(Debug, Default)]
pub(crate) struct Field {
    pub is_file: bool,
    pub is_json: bool,
    pub content_type: Option<String>,
    /// If set, it decides instead of the content type.
    pub encoding: Option<Encoding>,
}

impl BodyFormat {
    /// The `Content-Type` and the bytes.
    pub(super) fn encode(
        &self,
        declared: &HeaderValue,
        value: Value,
        taken: &Reserved,
        invalid: &mut ArgumentsError,
    ) -> (HeaderValue, Vec<u8>) {
        let bytes = match (self, value) {
            (Self::Json, value) => Ok(doorward_json::to_vec(&value)),
            (Self::Text, Value::String(text)) => Ok(text.into_bytes()),
            (Self::Text, value) => Ok(value.to_string().into_bytes()),
            (Self::Binary, value) => File::decode(&text(&value)).map(|file| file.bytes),
            (Self::Multipart(fields), Value::Object(form)) => {
                return multipart::encode(declared, fields, &form, taken, invalid);
            }
            (Self::Form(fields), Value::Object(form)) => {
                let mut pairs = Pairs::new(String::new(), ParameterPlace::Query, taken);
                for (name, value) in form.iter().filter(|(_, value)| !value.is_null()) {
                    let added = pairs.add(name, value, &form_encoding(fields.get(name), value));
                    added.unwrap_or_else(|violation| invalid.about(name, violation));
                }
                Ok(pairs.finish().into_bytes())
            }
            (Self::Form(_) | Self::Multipart(_), _) => Err("must be an object".into()),
        };
        (declared.clone(), bytes.map_err(|violation| invalid.about("body", violation)).unwrap_or_default())
    }
}

/// With no `style`, a list repeats its name and an object is JSON, as in the Encoding Object.
pub(super) fn form_encoding<'f>(field: Option<&'f Field>, value: &Value) -> Cow<'f, Encoding> {
    match field {
        Some(Field { encoding: Some(encoding), .. }) => Cow::Borrowed(encoding),
        _ if value.is_object() || field.is_some_and(|field| field.is_json) => {
            Cow::Owned(Encoding { style: Style::Json, ..Encoding::SIMPLE })
        }
        _ => Cow::Owned(Encoding::FORM),
    }
}
