//! Request bodies.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use http::HeaderValue;
use serde_json::Value;

use super::pairs::Pairs;
use super::style::text;
use super::{Encoding, Style, multipart};
use crate::{ArgumentsError, ParameterPlace};

#[derive(Debug)]
pub(crate) enum BodyFormat {
    Json,
    Form(Fields),
    Multipart(Fields),
    Text,
    /// Given as base64, sent as bytes.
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
        invalid: &mut ArgumentsError,
    ) -> (HeaderValue, Vec<u8>) {
        let bytes = match (self, value) {
            (Self::Json, value) => serde_json::to_vec(&value).map_err(|error| error.to_string()),
            (Self::Text, Value::String(text)) => Ok(text.into_bytes()),
            (Self::Text, value) => Ok(value.to_string().into_bytes()),
            (Self::Binary, value) => File::decode(&text(&value)).map(|file| file.bytes),
            (Self::Multipart(fields), Value::Object(form)) => {
                return multipart::encode(declared, fields, &form, invalid);
            }
            (Self::Form(fields), Value::Object(form)) => {
                let mut pairs = Pairs::new(String::new(), ParameterPlace::Query, None);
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

/// A file that an argument holds as base64, or as a `data:` URL, which can also give its type and name.
#[derive(Default)]
pub(super) struct File {
    pub bytes: Vec<u8>,
    pub media_type: Option<String>,
    pub name: Option<String>,
}

impl File {
    pub fn decode(argument: &str) -> Result<Self, String> {
        let data_url = argument.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
        let (header, encoded) = data_url.unwrap_or(("", argument));
        // Takes both alphabets, wrapped or not, padded or not.
        let symbols = encoded.trim_end().trim_end_matches('=').bytes().filter(|byte| !b"\r\n".contains(byte));
        let standard = symbols.map(|symbol| match symbol {
            b'-' => b'+',
            b'_' => b'/',
            symbol => symbol,
        });
        let bytes = STANDARD_NO_PAD.decode(standard.collect::<Vec<_>>());
        let mut header = header.split(';');
        Ok(Self {
            bytes: bytes.map_err(|_| "must be the file's content as base64")?,
            media_type: header.next().filter(|media| media.parse::<mime::Mime>().is_ok()).map(String::from),
            name: header
                .find_map(|parameter| parameter.strip_prefix("name="))
                .map(|name| percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned()),
        })
    }
}
