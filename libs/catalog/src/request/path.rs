//! Fills in a path template, so that no value can leave the place that is meant for it.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::route::{MAX_SEGMENTS, specificity};
use super::style::Escape;
use super::template::Piece;
use super::{Parameter, PathTemplate};
use crate::{ArgumentsError, ParameterPlace};

impl PathTemplate {
    /// The base path, then the template with its values.
    pub(super) fn expand(
        &self,
        base: &str,
        values: &[(&str, &Parameter, Value)],
        invalid: &mut ArgumentsError,
    ) -> String {
        let mut path = String::with_capacity(128);
        path.push_str(base.trim_end_matches('/'));
        // The last argument in the segment that is being written, and where the first one's segment starts.
        let mut open: Option<(&str, usize)> = None;
        let mut ends_in_slash = false;
        for piece in &self.pieces {
            let name = match piece {
                Piece::Placeholder(placeholder) => &placeholder.name,
                Piece::Literal(text) => {
                    if let Some((argument, _)) = open.filter(|_| ends_in_slash && text.starts_with('/')) {
                        invalid.about(argument, "must not end with a slash");
                    }
                    let (end_of_segment, later) = text.split_at(text.find('/').unwrap_or(text.len()));
                    path.push_str(end_of_segment);
                    if !later.is_empty() {
                        check_dots(open.take(), &path, invalid);
                        path.push_str(later);
                    }
                    continue;
                }
            };
            let given =
                values.iter().find(|(_, one, _)| one.place == ParameterPlace::Path && one.name == *name);
            let Some((argument, parameter, value)) = given else { continue };
            let start = open.map_or_else(|| path.rfind('/').unwrap_or_default(), |(_, start)| start);
            open = Some((argument, start));
            let before = path.len();
            write(&mut path, parameter, value).unwrap_or_else(|cause| invalid.about(argument, cause));
            ends_in_slash = path[before..].ends_with('/');
        }
        check_dots(open, &path, invalid);
        path
    }
}

fn write(path: &mut String, parameter: &Parameter, value: &Value) -> Result<(), String> {
    let before = path.len();
    match parameter.shape.as_ref().zip(value.as_str()).filter(|_| value != "") {
        Some((shape, value)) => write_segments(path, shape, value)?,
        None => parameter.encoding.write_value(path, &parameter.name, value, Escape::Everything),
    }
    let is_empty = path.len() == before || value == "";
    if is_empty && !parameter.allows_empty_segment { Err("must not be empty".into()) } else { Ok(()) }
}

fn write_segments(path: &mut String, shape: &str, value: &str) -> Result<(), String> {
    if value.contains("//") || (value.starts_with('/') && path.ends_with('/')) {
        return Err("must not have an empty segment".into());
    }
    if as_eagerly_read(value).split('/').count() > MAX_SEGMENTS {
        return Err(format!("may have at most {MAX_SEGMENTS} segments"));
    }
    specificity(shape, value).ok_or_else(|| format!("must have the form `{shape}`"))?;
    for (index, segment) in value.split('/').enumerate() {
        path.extend((index > 0).then_some('/'));
        Escape::Everything.write(path, segment);
    }
    Ok(())
}

/// Encoding does not stop `..` (RFC 3986 §6.2.2).
fn check_dots(open: Option<(&str, usize)>, path: &str, invalid: &mut ArgumentsError) {
    let Some((argument, start)) = open.filter(|(_, start)| path[*start..].contains(['.', '%'])) else {
        return;
    };
    if as_eagerly_read(&path[start..]).split('/').any(|segment| matches!(segment, "." | "..")) {
        invalid.about(argument, "must not be `.` or `..`, or hold either between slashes");
    }
}

/// Some servers decode `%2F`, decode twice, take `\` for `/` or drop `;x` before they route a path.
pub(super) fn as_eagerly_read(path: &str) -> String {
    let once = percent_decode_str(path).decode_utf8_lossy();
    let twice = percent_decode_str(&once).decode_utf8_lossy();
    Vec::from_iter(twice.split(['/', '\\']).filter_map(|segment| segment.split(';').next())).join("/")
}
