//! Redaction and `_fields`, against a plain reading of the paths.

use bytes::Bytes;
use doorward_catalog::{Catalog, Fields};
use serde_json::{Value, json};

use crate::{Target, head_and_body, openapi};

const DOCUMENT: &[u8] = br#"{"openapi": "3.1.0", "paths": {"/x": {"get": {"operationId": "op"}}}}"#;

type Path<'a> = Vec<&'a str>;

/// The head's first line has the paths to redact, between commas, and its second is `_fields`. The body is the reply.
pub fn reply() -> Target {
    let mut last: (String, Option<Catalog>) = Default::default();
    Box::new(move |input| {
        let (head, body) = head_and_body(input);
        let (redact, fields) = str::from_utf8(head).ok()?.split_once('\n')?;
        if last.0 != redact {
            let rules = json!({ "op": { "redact": Vec::from_iter(redact.split(',')) } });
            last = (redact.to_owned(), openapi::catalog(DOCUMENT, rules));
        }
        let redactions = last.1.as_ref().filter(|_| !redact.contains('\\'))?.tools()[0].redactions();
        let paths = Vec::from_iter(redact.split(',').map(|path| Vec::from_iter(path.trim().split('.'))));
        let clean = |json: &[u8]| {
            let value = doorward_json::parse(json).unwrap();
            assert!(!has_field(&value, &[], &paths), "{value}");
            value
        };

        let body = Bytes::copy_from_slice(body);
        if let Some(text) = str::from_utf8(&body).ok().and_then(|text| redactions.strip_text(text)) {
            assert!(!has_field(&Value::from(&*text), &[], &paths), "{text}");
        }
        redactions.strip_error_reply(&body).inspect(|json| _ = clean(json));
        let stripped = clean(&redactions.strip(&body)?);
        assert_keeps_the_rest(&doorward_json::parse(&body).unwrap(), &stripped, &[], &paths);

        let projection = redactions.project(&body, &Fields::from_argument(fields.into()).ok()??)?;
        projection.whole.inspect(|whole| assert_eq!(clean(whole), stripped));
        clean(&projection.json);
        assert!(projection.is_narrowed || projection.json == redactions.strip(&body)?);
        Some(())
    })
}

fn is_redacted(place: &[&str], paths: &[Path<'_>]) -> bool {
    let is_same = |steps: &[&str], names: &[&str]| {
        steps.len() == names.len() && steps.iter().zip(names).all(|(step, name)| *step == "*" || step == name)
    };
    paths.iter().any(|path| match &path[..] {
        ["**", steps @ ..] => is_same(steps, &place[place.len().saturating_sub(steps.len())..]),
        steps => is_same(steps, place),
    })
}

/// It looks into strings that are JSON too.
fn has_field(value: &Value, place: &[&str], paths: &[Path<'_>]) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_field(item, place, paths)),
        Value::Object(fields) => fields.iter().any(|(name, field)| {
            let place = [place, &[name.as_str()]].concat();
            is_redacted(&place, paths) || has_field(field, &place, paths)
        }),
        Value::String(text) => doorward_json::parse(text).is_ok_and(|inner| has_field(&inner, place, paths)),
        _ => false,
    }
}

fn assert_keeps_the_rest(before: &Value, after: &Value, place: &[&str], paths: &[Path<'_>]) {
    match (before, after) {
        (Value::Array(before), Value::Array(after)) => {
            assert_eq!(before.len(), after.len());
            before.iter().zip(after).for_each(|(was, is)| assert_keeps_the_rest(was, is, place, paths));
        }
        (Value::Object(before), Value::Object(after)) => {
            for (name, field) in before {
                let place = [place, &[name.as_str()]].concat();
                if !is_redacted(&place, paths) {
                    assert_keeps_the_rest(field, &after[name], &place, paths);
                }
            }
        }
        // It may hold JSON, or a piece of some.
        (Value::String(text), Value::String(_)) if text.contains(['{', ':']) => {}
        _ => assert_eq!(before, after),
    }
}
