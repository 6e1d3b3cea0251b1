use bytes::Bytes;
use doorward_catalog::Catalog;
use doorward_fuzz::{Case, Tally, cases};
use serde_json::{Value, json};

use crate::support::Fixture;

const SECRET: &str = "078-05-1120";

fn catalog() -> Catalog {
    Fixture::operation(json!({}))
        .rules(json!({ "op": { "redact": ["data.tax", "by_id.*.key", "**.pin"] } }))
        .build()
}

fn reply() -> Value {
    json!({
        "data": [{ "tax": "t", "name": "é\n\"", "n": 1.5 }, { "more": { "tax": 1, "pin": [2] }, "tax": { "a": null } }],
        "by_id": { "a": { "key": true, "data": {} }, "key": [[{ "key": 3 }]] },
        "pin": "p",
    })
}

/// The same paths, read plainly. `found` gets each object that has such a field, and the field's name.
fn visit(
    value: &mut Value,
    path: &[&str],
    found: &mut impl FnMut(&mut serde_json::Map<String, Value>, &str),
) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, path, found)),
        Value::Object(fields) => {
            for name in Vec::from_iter(fields.keys().cloned()) {
                match [path, &[&name]].concat()[..] {
                    ["data", "tax"] | ["by_id", _, "key"] | [.., "pin"] => found(fields, &name),
                    ref path => visit(&mut fields[&name], path, found),
                }
            }
        }
        _ => {}
    }
}

/// Fields go from JSON inside a string too, which has tests of its own.
fn without_encoded_json(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_encoded_json).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, it)| (key, without_encoded_json(it))).collect()
        }
        Value::String(text) if text.contains(['{', ':']) => Value::Null,
        value => value,
    }
}

/// JSON as another writer might have spaced and escaped it.
fn respelled(case: &mut Case, value: &Value) -> Bytes {
    let mut json = if case.one_in(2) { value.to_string() } else { format!("{value:#}") };
    for (plain, escaped) in
        [("\"tax", r#""t\u0061x"#), ("pin\"", r#"pi\u006E""#), ("\"data", r#""\u0064ata"#)]
    {
        json = json.replacen(plain, escaped, *case.pick(&[0, 1, 9]));
    }
    case.note(&json);
    json.into()
}

#[test]
fn any_reply_is_withheld_or_loses_exactly_the_redacted_fields() {
    let (catalog, mut tally) = (catalog(), Tally::default());
    for mut case in cases(5000) {
        let body = Bytes::from(case.body(&reply()));
        let stripped = catalog.tools()[0].redactions().strip(&body);
        tally.count(stripped.is_some());
        let Some(stripped) = stripped else { continue };
        let mut expected = doorward_json::parse(&body).unwrap();
        visit(&mut expected, &[], &mut |fields, name| _ = fields.shift_remove(name));
        assert_eq!(
            without_encoded_json(doorward_json::parse(&stripped).unwrap()),
            without_encoded_json(expected)
        );
    }
    tally.assert_mixed();
}

#[test]
fn a_redacted_value_is_nowhere_in_any_reply_or_complaint() {
    let (catalog, mut shown) = (catalog(), 0);
    let paths = catalog.tools()[0].redactions();
    for mut case in cases(2000) {
        let (mut reply, mut is_planted) = (case.json(&reply()), false);
        visit(&mut reply, &[], &mut |fields, name| {
            fields[name] = case.pick(&[json!(SECRET), json!([{ "a": SECRET }])]).clone();
            is_planted = true;
        });
        let success = paths.strip(&respelled(&mut case, &reply));
        if let Some(fields) = reply.as_object_mut().filter(|_| is_planted) {
            fields.insert("message".into(), format!("{} {SECRET} is taken", case.text("a")).into());
        }
        for stripped in success.into_iter().chain(paths.strip_error_reply(&respelled(&mut case, &reply))) {
            assert!(!String::from_utf8_lossy(&stripped).contains(SECRET), "{stripped:?}");
            shown += 1;
        }
    }
    assert!(shown > 2000, "only {shown} were not withheld");
}
