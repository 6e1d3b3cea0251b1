//! Redaction, of schemas and of data.

use bytes::Bytes;
use doorward_catalog::{Catalog, OutputSchema};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, component, definition, keys, parse, published, replying};

fn redacting(schema: Value, paths: &[&str]) -> Fixture {
    Fixture::operation(replying(schema)).rules(json!({ "op": { "redact": paths, "output_schema": true } }))
}

fn strip(catalog: &Catalog, json: &str) -> Option<String> {
    let stripped = catalog.tools()[0].redactions().strip(&Bytes::copy_from_slice(json.as_bytes()));
    stripped.map(|json| String::from_utf8(json.into()).unwrap())
}

#[test]
fn the_extension_works_wherever_it_is_put_and_a_misspelt_one_is_not_passed_over() {
    let marked = |pointer: &str, key: &str| {
        let mut operation = replying(json!({ "properties": { "ssn": {} } }));
        operation.pointer_mut(pointer).unwrap()[key] = json!(["ssn"]);
        Fixture::operation(operation)
    };
    let content = "/responses/200/content/application~1json";
    for pointer in ["", "/responses", "/responses/200", content, &format!("{content}/schema")] {
        let catalog = marked(pointer, "x-mcp-redact-response").build();
        assert_eq!(strip(&catalog, r#"{"ssn":1,"id":2}"#).unwrap(), r#"{"id":2}"#, "{pointer}");
        for slip in ["x-mcp-redact-responses", "X-MCP-Redact-Response", "x-redact-response", "x-mcp-redact"] {
            assert_has(&marked(pointer, slip).skipped()[0], "did you mean `x-mcp-redact-response`?");
        }
    }
    assert!(marked("", "x-mcp-other").skipped().is_empty());
}

#[test]
fn a_field_goes_however_it_is_written_and_the_rest_stays_as_written() {
    let catalog = redacting(json!({}), &["data.tax", "**.pin", "by_id.*.key", r"a\.b"]).build();
    for (reply, expected) in [
        (r#"{"data":{"tax":1,"n":1.10,"t\u0061x":{"a":[2]},"tax":3}}"#, r#"{"data":{"n":1.10}}"#),
        (r#" [ [ { "d\u0061ta" : [ { "tax" : 1 } , null ] } ] ] "#, r#"[[{"data":[{},null]}]]"#),
        (r#"{"data":{"tax":1},"tax":2,"data":{"tax":3,"Tax":4}}"#, r#"{"data":{},"tax":2,"data":{"Tax":4}}"#),
        (r#"{"pin":1,"a":[{"b":{"pin":2,"c":1E400}}]}"#, r#"{"a":[{"b":{"c":1E400}}]}"#),
        (
            r#"{"by_id":{"x":{"key":1},"key":2},"a.b":3,"a":{"b":4}}"#,
            r#"{"by_id":{"x":{},"key":2},"a":{"b":4}}"#,
        ),
    ] {
        assert_eq!(strip(&catalog, reply).as_deref(), Some(expected));
    }
    for unreadable in [r#"{"data":{"tax":1}"#, "{} {}", "tax: 1", "123456789", r#""123""#] {
        assert_eq!(strip(&catalog, unreadable), None, "{unreadable}");
    }
}

#[test]
fn a_complaint_loses_the_field_at_any_depth_and_every_echo_of_it() {
    let catalog = redacting(json!({}), &["data.taxId"]).build();
    for complaint in [
        json!({ "message": "SECRET is taken", "error": { "existing": [{ "taxId": "SECRET" }] } }),
        json!({ "detail": [{ "loc": ["body", "taxId"], "input": "SECRET", "msg": "taken" }] }),
        json!({ "errors": { "data.taxId": ["SECRET"] }, "status": "taken" }),
        json!({ "trace": "Customer(taxId='SECRET')", "status": "taken" }),
    ] {
        let stripped =
            catalog.tools()[0].redactions().strip_error_reply(&complaint.to_string().into()).unwrap();
        let stripped = String::from_utf8_lossy(&stripped);
        assert!(!stripped.contains("SECRET") && stripped.contains("taken"), "{stripped}");
    }
}

#[test]
fn json_inside_a_string_loses_the_field_or_the_string_is_withheld() {
    let catalog = redacting(json!({}), &["**.pin", "data.tax"]).build();
    let within =
        |text: &str| parse(&strip(&catalog, &json!({ "data": text }).to_string()).unwrap())["data"].take();
    for (text, expected) in [
        (r#"{"pin": 1, "a": 2}"#, r#"{"a":2}"#),
        (r#"[{"t\u0061x":1}, {"b":{"pin":2}}]"#, r#"[{}, {"b":{}}]"#),
        ("{\"pin\":1}\n{\"a\":\"é\"} {é", "{}\n{\"a\":\"é\"} {é"),
        (r#"got {"a":"{\"pin\":1}"} back"#, r#"got {"a":"{}"} back"#),
        (r#"{ "untouched": "\u00e9" } and a "pin""#, r#"{ "untouched": "\u00e9" } and a "pin""#),
    ] {
        assert_eq!(within(text), expected);
    }
    let encoded =
        |times| (0..times).fold(r#"{"pin":"SECRET"}"#.to_owned(), |text, _| json!({ "a": text }).to_string());
    for text in [
        r#"{"a":1,"pin":"SECRET"#,
        r#""{\"p\\u0069n\":\"SECRET\"}""#,
        r#"{"a":{"pin" : "SECRET"},"#,
        r#"["{\u0022pin\u0022:\u0022SECRET\u0022}"]"#,
        &encoded(8),
    ] {
        assert!(!within(text).to_string().contains("SECRET"), "{text}");
    }
}

#[test]
fn a_sources_paths_cover_every_tool_and_must_match_in_one() {
    let with_email =
        replying(json!({ "properties": { "owner": { "properties": { "email": {}, "id": {} } } } }));
    let text = json!({ "responses": { "200": { "content": { "text/plain": {} } } } });
    let (without, count) =
        (replying(json!({ "properties": { "id": {} } })), replying(json!({ "type": "integer" })));
    let paths = json!({ "/x": { "get": with_email, "put": without, "post": text, "patch": count } });
    let source =
        |path: &str| Fixture::paths(paths.clone()).with(|spec| spec.policy.redact = vec![path.into()]);
    let catalog = source("**.email").build();
    assert!(catalog.tools().iter().all(|tool| tool.exposure().redact == ["**.email"]));
    let passes_text = Vec::from_iter(catalog.tools().iter().map(|tool| tool.reply().passes_text()));
    assert_eq!(passes_text, [false, false, true, true]);
    assert_has(
        &source("**.emial").error(),
        "sources.api.redact: `**.emial` matches no field of any tool; did you mean `owner.email`?",
    );
    let undeclared = Fixture::operation(json!({})).with(|spec| spec.policy.redact = vec!["a".into()]).build();
    assert_eq!(undeclared.tools()[0].unchecked_redactions(), ["a"]);
}

#[test]
fn a_published_schema_admits_part_of_a_result_and_its_note() {
    let row = json!({ "type": "object", "required": ["a", "b"], "properties": { "a": { "type": "integer" }, "b": {} }, "additionalProperties": false });
    let list = json!({ "type": "array", "items": row, "minItems": 3, "uniqueItems": true });
    let choice = json!({ "oneOf": [row, list] });
    for (schema, part) in [(row, r#"{"a":1}"#), (list, r#"[{"a":1},{"a":1}]"#), (choice, "{}")] {
        let catalog = redacting(schema, &[]).build();
        let (tool, noted) =
            (&catalog.tools()[0], OutputSchema::with_note(part.as_bytes(), r#"{"note":"n"}"#));
        let (checks, schema) = (tool.output_schema().unwrap(), published(tool)["outputSchema"].take());
        assert!(checks.accepts_part(part.as_bytes()) && !checks.accepts(part.as_bytes()));
        let noted = doorward_json::parse(noted).unwrap();
        assert!(
            jsonschema::is_valid(&schema, &parse(part)) && jsonschema::is_valid(&schema, &noted),
            "{schema}"
        );
        assert_eq!(noted["_note"]["note"], "n");
        assert!(!jsonschema::is_valid(&schema, &parse(&part.replace('1', "true").replace("{}", "1"))));
    }
}

#[test]
fn a_tool_that_shares_the_schema_keeps_the_field() {
    let person = json!({
        "required": ["id", "ssn", "password"],
        "properties": {
            "id": { "type": "string", "readOnly": true, "format": "uuid" },
            "ssn": { "type": "string" },
            "password": { "type": "string", "writeOnly": true },
            "boss": component("Person"),
        },
        "default": { "ssn": "1" },
    });
    let (mut one, mut other) = (replying(component("Person")), replying(component("Person")));
    (one["operationId"], other["operationId"]) = ("one".into(), "other".into());
    one["x-mcp-redact-response"] = json!(["ssn"]);
    let paths = json!({ "/x": { "get": one, "put": other } });
    let catalog = Fixture::new(
        json!({ "openapi": "3.0.3", "paths": paths, "components": { "schemas": { "Person": person } } }),
    )
    .rules(json!({ "one": { "redact": ["password", "boss.boss.ssn"] } }))
    .with(|spec| spec.policy.output_schema = true)
    .build();
    let [one, other] = [0, 1].map(|index| definition(&catalog.tools()[index])["outputSchema"].take());
    assert_eq!((keys(&one["properties"]), &one["required"]), (vec!["id", "boss"], &json!(["id"])));
    assert!(!one.to_string().contains("ssn") && !one.to_string().contains("uuid"), "{one}");
    assert_eq!(other["required"], json!(["id", "ssn"]));
    assert_eq!(catalog.tools()[0].exposure().redact, ["boss.boss.ssn", "password", "ssn"]);
    assert_eq!(catalog.tools()[0].response_fields(), ["id", "boss"]);
}

#[test]
fn a_path_that_matches_nothing_is_refused_with_the_nearest() {
    let customer =
        json!({ "oneOf": [{ "properties": { "taxId": { "type": "string" } } }, { "type": "null" }] });
    let schema = json!({ "properties": { "data": { "type": "array", "items": customer }, "extra": { "type": "object" } } });
    for path in ["data.taxid", "taxId", "dta.taxId", "**.taxI"] {
        assert_has(&redacting(schema.clone(), &[path]).error(), "did you mean `data.taxId`?");
    }
    for path in ["data[].taxId", "$.data.taxId", "/data/taxId", "data..taxId", "data.tax*", "", "data.**.x"] {
        assert_has(&redacting(json!({}), &[path]).error(), "is not a path");
    }
    assert_has(&redacting(schema.clone(), &["data.taxId.x"]).error(), "matches no field");
    let catalog = redacting(schema, &["data.taxId", "**.taxId", "extra.any"]).build();
    assert_eq!(catalog.tools()[0].unchecked_redactions(), ["extra.any"]);

    let mut operation = replying(json!({ "properties": { "ssn": {} } }));
    operation["x-mcp-redact-response"] = json!(["snn"]);
    assert_has(
        &Fixture::operation(operation).error(),
        "POST /x: x-mcp-redact-response: `snn` matches no field",
    );
}

#[test]
fn an_output_schema_is_opt_in_and_needs_a_declared_one() {
    let fixture = Fixture::operation(replying(json!({ "type": "array" })));
    assert!(definition(&fixture.build().tools()[0]).get("outputSchema").is_none());

    let mut sometimes_empty = replying(json!({ "type": "object" }));
    sometimes_empty["responses"]["204"] = json!({});
    let catalog = Fixture::operation(sometimes_empty).with(|spec| spec.policy.output_schema = true).build();
    assert!(catalog.tools()[0].output_schema().is_none());
    let asked = Fixture::operation(json!({})).rules(json!({ "op": { "output_schema": true } }));
    assert_has(&asked.error(), "tools.op.output_schema: the source declares no JSON schema");
}

/// A reply and its schema in one. Every leaf is made a different number when the reply is written.
#[derive(Debug, Clone)]
enum Shape {
    Leaf,
    List(Box<Shape>, usize),
    /// With whether its schema is split over an `allOf`.
    Object(Vec<(&'static str, Shape)>, bool),
    /// The reply takes the first.
    Choice(&'static str, Box<Shape>, Box<Shape>),
}

fn shapes() -> impl Strategy<Value = Shape> {
    let object = |inner: BoxedStrategy<Shape>| {
        let names = prop::sample::select(vec!["a", "b", "é", "c.d"]);
        (prop::collection::btree_map(names, inner, 1..4), any::<bool>())
            .prop_map(|(fields, is_split)| Shape::Object(fields.into_iter().collect(), is_split))
    };
    object(Just(Shape::Leaf).boxed()).prop_recursive(4, 24, 3, move |inner| {
        let keywords = prop::sample::select(vec!["oneOf", "anyOf"]);
        prop_oneof![
            (inner.clone(), 0..3_usize).prop_map(|(item, count)| Shape::List(item.into(), count)),
            object(prop_oneof![Just(Shape::Leaf), inner.clone()].boxed()),
            (keywords, inner.clone(), inner).prop_map(|(word, one, other)| Shape::Choice(
                word,
                one.into(),
                other.into()
            )),
        ]
    })
}

/// Writes a reply untidily, and beside it what redaction should leave.
struct Writer {
    paths: Vec<Vec<&'static str>>,
    noise: Vec<bool>,
    count: usize,
    secrets: Vec<String>,
}

impl Writer {
    fn flip(&mut self) -> bool {
        self.noise.rotate_left(1);
        self.noise[0]
    }

    fn write(&mut self, shape: &Shape, path: &[&'static str]) -> (String, String) {
        let space = if self.flip() { " \r\n\t" } else { "" };
        let (mut given, mut kept) = (Vec::new(), Vec::new());
        let (open, close) = match shape {
            Shape::Leaf => {
                self.count += 1;
                let number = format!("9007199254740993{:06}.10", self.count);
                self.secrets.extend(self.paths.iter().any(|it| path.starts_with(it)).then(|| number.clone()));
                return (format!("{space}{number}{space}"), number);
            }
            Shape::Choice(_, taken, _) => return self.write(taken, path),
            Shape::List(item, count) => {
                (given, kept) = (0..*count).map(|_| self.write(item, path)).unzip();
                ('[', ']')
            }
            Shape::Object(fields, _) => {
                let repeated = fields.first().filter(|_| self.flip());
                for (name, field) in fields.iter().chain(repeated) {
                    let escaped =
                        || name.chars().map(|letter| format!("\\u{:04x}", u32::from(letter))).collect();
                    let key: String = if self.flip() { escaped() } else { (*name).into() };
                    let path = [path, &[name]].concat();
                    let (value, kept_value) = self.write(field, &path);
                    given.push(format!("{space}\"{key}\"{space}:{value}"));
                    kept.extend((!self.paths.contains(&path)).then(|| format!("\"{name}\":{kept_value}")));
                }
                ('{', '}')
            }
        };
        (
            format!("{open}{}{space}{close}{space}", given.join(",")),
            format!("{open}{}{close}", kept.join(",")),
        )
    }
}

impl Shape {
    fn schema(&self) -> Value {
        let object = |fields: &[(&str, Self)]| {
            let properties: Value = fields.iter().map(|(name, field)| (*name, field.schema())).collect();
            json!({ "type": "object", "required": keys(&properties), "properties": properties })
        };
        match self {
            Self::Leaf => json!({ "type": "number" }),
            Self::List(item, _) => json!({ "type": "array", "items": item.schema(), "uniqueItems": true }),
            Self::Choice(keyword, one, other) => json!({ *keyword: [other.schema(), one.schema()] }),
            Self::Object(fields, true) => json!({ "allOf": [object(&fields[..1]), object(&fields[1..])] }),
            Self::Object(fields, false) => {
                let mut closed = object(fields);
                closed["additionalProperties"] = false.into();
                closed
            }
        }
    }

    fn paths(&self) -> Vec<Vec<&'static str>> {
        match self {
            Self::Leaf => Vec::new(),
            Self::List(item, _) => item.paths(),
            Self::Choice(_, one, other) => [one.paths(), other.paths()].concat(),
            Self::Object(fields, _) => fields
                .iter()
                .flat_map(|(name, field)| {
                    field.paths().into_iter().chain([vec![]]).map(|it| [vec![*name], it].concat())
                })
                .collect(),
        }
    }
}

fn mentions(schema: &Value, path: &[&str]) -> bool {
    let [name, rest @ ..] = path else { return true };
    let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
    let alike = schema["anyOf"].as_array().into_iter().flatten().chain(schema.get("items"));
    (rest.is_empty() && required)
        || schema["properties"].get(name).is_some_and(|field| mentions(field, rest))
        || alike.into_iter().any(|one| mentions(one, path))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 400, ..Default::default() })]

    #[test]
    fn the_value_is_nowhere_the_rest_is_untouched_and_the_narrowed_schema_holds(
        shape in shapes(),
        picks in prop::collection::vec(any::<prop::sample::Index>(), 1..4),
        noise in prop::collection::vec(any::<bool>(), 23),
    ) {
        let all = shape.paths();
        let paths: Vec<_> = picks.iter().map(|pick| pick.get(&all).clone()).collect();
        let dotted = |path: &Vec<&str>| Vec::from_iter(path.iter().map(|name| name.replace('.', r"\."))).join(".");
        let texts: Vec<_> = paths.iter().map(dotted).collect();
        let catalog = redacting(shape.schema(), &Vec::from_iter(texts.iter().map(String::as_str))).build();
        let tool = &catalog.tools()[0];
        let mut writer = Writer { paths, noise, count: 0, secrets: Vec::new() };
        let (reply, expected) = writer.write(&shape, &[]);

        let result = strip(&catalog, &reply).unwrap();
        prop_assert!(!writer.secrets.iter().any(|secret| result.contains(secret)));
        prop_assert_eq!(&result, &expected);
        let narrowed = definition(tool)["outputSchema"].take();
        prop_assert!(jsonschema::is_valid(&narrowed, &serde_json::from_str(&result).unwrap()), "{narrowed}");
        prop_assert!(tool.output_schema().unwrap().accepts(result.as_bytes()));
        prop_assert!(!writer.paths.iter().any(|path| mentions(&narrowed, path)), "{narrowed}");
        prop_assert!(tool.unchecked_redactions().is_empty());
    }
}
