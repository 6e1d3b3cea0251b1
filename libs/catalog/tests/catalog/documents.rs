//! Reading files, following references, and saying what is wrong.

use doorward_catalog::MAX_DOCUMENT_BYTES;
use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, definition, keys, location};

const YAML: &str = "\
swagger: 2.0
info: {title: Café, version: 1.10}
x-shared: &shared {in: query, type: string}
paths:
  /x:
    get:
      description: |
        One
        two
      parameters:
        - <<: *shared
          name: day
          default: 2026-01-01
          enum: [2026-01-01, yes, no, on, 1.10, 007, 12:30]
        - {<<: *shared, name: 404, type: integer, maximum: 123456789012345678901234567890}
      responses:
        200: {description: ok}
";

fn tool(document: impl Into<Vec<u8>>) -> Value {
    definition(&Fixture::named("api.yaml", document).build().tools()[0])
}

fn referring_to(reference: &str) -> Value {
    json!({ "openapi": "3.1.0", "paths": { "/x": { "get": { "parameters": [{ "$ref": reference }] } } } })
}

const LIMIT: &str = "{name: limit, in: query, schema: {type: integer}}";

#[test]
fn yaml_has_only_the_types_of_json_and_keeps_digits() {
    let arguments = &tool(YAML)["inputSchema"]["properties"];
    assert_eq!(arguments["day"]["enum"], json!(["2026-01-01", "yes", "no", "on", "1.10", "007", "12:30"]));
    assert_eq!(arguments["day"]["default"], "2026-01-01");
    assert_eq!(
        arguments["404"].to_string(),
        r#"{"type":"integer","maximum":123456789012345678901234567890}"#
    );
}

#[test]
fn json_keeps_digits() {
    let schema = r#"{"type":"number","minimum":-0.10,"maximum":123456789012345678901234567890}"#;
    assert_eq!(Fixture::field(crate::support::parse(schema)).schema()["properties"]["v"].to_string(), schema);
}

#[test]
fn byte_order_marks_utf16_and_crlf_change_nothing() {
    for text in [YAML.to_owned(), json!({ "openapi": "3.0.0", "paths": { "/é": { "get": {} } } }).to_string()]
    {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 =
            |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        assert_eq!(tool(marked.clone()), tool(text.clone()));
        assert_eq!(tool(utf16(&marked, u16::to_le_bytes)), tool(text.clone()));
        assert_eq!(tool(utf16(&marked, u16::to_be_bytes)), tool(text.clone()));
        assert_eq!(tool(utf16(&text, u16::to_le_bytes)), tool(text));
    }
}

#[test]
fn a_broken_document_is_named_with_the_place_and_the_cause() {
    let deep = "[".repeat(100_000);
    let cases: [(&str, &[u8], &str); 19] = [
        ("a.json", b"{\n  \"openapi\": \"3.0.0\",,\n}", "a.json:2:22: key must be a string"),
        ("a.json", b"{\"paths\": {\"/x\": {},\n\"/x\": 1}}", "a.json:2:8: the key `/x` appears twice"),
        ("a.json", deep.as_bytes(), "nested too deeply"),
        ("a.yaml", deep.as_bytes(), "nested too deeply"),
        (
            "a.yaml",
            "openapi: 3.0.0\npaths:\n\u{a0}\u{a0}/x: {}".as_bytes(),
            "a.yaml:3:1: this is not a key; the line has a no-break",
        ),
        ("a.yaml", "openapi:\u{a0}3.0.0\npaths: {}".as_bytes(), "the line before has a no-break space"),
        ("a.yaml", b"```yaml\nopenapi: 3.0.0\n```", "remove the Markdown fence"),
        ("a.json", b"// Ours\n{\n  \"openapi\": \"3.0.0\"\n}", "remove the `//` comment"),
        ("a.yaml", "openapi: 3.0.0\ninfo:\u{a0}{ title: x }\npaths: {}".as_bytes(), "no-break space"),
        ("a.yaml", b"openapi: 3.0.0\npaths:\n  a: b: c\n", "a.yaml:3:"),
        ("a.yaml", b"paths:\n  /x: {}\n  /x: {get: {}}\n", "a.yaml:3:3: the key `/x` appears twice"),
        ("a.yaml", b"a: 1\nb: caf\xe9\n", "a.yaml:2:7: this is neither UTF-8 nor UTF-16"),
        ("a.yaml", b"a: 1\n---\nb: 2\n", "more than one YAML document"),
        ("a.yaml", b" \n", "a.yaml: the file is empty"),
        ("a.yaml", b"<!doctype html>", "HTML"),
        ("a.yaml", b"name: x", "not an OpenAPI document"),
        ("a.yaml", b"openapi: 4.0.0", "version 4.0.0 is not supported"),
        ("a.yaml", b"openapi: 3.0.0\npaths: [a]", "a.yaml#/paths: expected a mapping"),
        (
            "a.yaml",
            b"openapi: 3.0.0\npaths: {/x: {gte: {responses: {}}}}",
            "a.yaml#/paths/~1x/gte: this looks like",
        ),
    ];
    for (name, document, expected) in cases {
        assert_has(&Fixture::named(name, document).error(), expected);
    }
    assert_has(&Fixture::named("a.yaml", vec![b' '; MAX_DOCUMENT_BYTES + 1]).error(), "at most 64 MiB");
}

#[test]
fn aliases_cannot_expand_without_bound() {
    let level = |n: usize| format!("l{}: &l{0} [{}]\n", n + 1, vec![format!("*l{n}"); 9].join(","));
    let laughs = format!("l0: &l0 {}\n{}", "ha".repeat(500), (0..30).map(level).collect::<String>());
    assert_has(&Fixture::named("a.yaml", laughs).error(), "expand the document");
    let tower: String = (0..500).map(|n| format!("l{}: &l{0} [*l{n}]\n", n + 1)).collect();
    assert_has(&Fixture::named("a.yaml", format!("l0: &l0 x\n{tower}")).error(), "levels deep");
}

#[test]
fn a_fault_in_one_operation_skips_only_those_that_reach_it() {
    let using = |name: &str| {
        let schema = json!({ "type": "array", "items": { "$ref": format!("#/x-schemas/{name}") } });
        json!({ "get": { "parameters": [{ "name": "q", "in": "query", "schema": schema }] } })
    };
    let fixture = Fixture::new(json!({
        "openapi": "3.0.0",
        "paths": { "/a": using("Bad"), "/b": using("Good"), "/c": using("Bad"), "/d": using("Loop") },
        "x-schemas": { "Good": {}, "Bad": { "items": { "$ref": "#/gone" } }, "Loop": { "$ref": "#/x-schemas/Loop" } },
    }));
    let skipped = fixture.skipped();
    assert_eq!(
        skipped[0],
        "source `api`: skipped `get_a` (GET /a): api.json#/x-schemas/Bad/items: \
         `$ref` points at api.json#/gone, which is missing"
    );
    assert_has(&skipped[1], "`get_c`");
    assert_has(&skipped[2], "circle");
    assert_eq!(fixture.try_build().unwrap().tools()[0].name(), "get_b");
}

#[test]
fn references_are_relative_to_the_file_that_holds_them() {
    let root = json!({ "openapi": "3.0.0", "paths": { "/x": { "$ref": "paths/my%20x.yaml" } }, "x-id": { "type": "integer" } });
    let fixture = Fixture::named("./api/root.json", root.to_string())
        .file("api/paths/my x.yaml", "get: {parameters: [$ref: '../shared.yaml#/a~1b']}")
        .file(
            "api/shared.yaml",
            "a/b: {$ref: '#/real'}\nreal: {name: id, in: query, schema: {$ref: 'root.json#/x-id'}}",
        );
    assert_eq!(fixture.schema()["properties"], json!({ "id": { "type": "integer" } }));
    assert_has(&Fixture::new(referring_to("gone.yaml")).skipped()[0], "gone.yaml: no such file");
}

#[test]
fn another_origin_is_read_only_by_opt_in() {
    for root in ["api.json", "https://a.example/api.json"] {
        let fixture = Fixture::named(root, referring_to("https://b.example/p.yaml").to_string())
            .file("https://b.example/p.yaml", LIMIT);
        assert_has(&fixture.skipped()[0], "sources.api.remote_refs");
        assert_eq!(keys(&fixture.options(|it| it.remote_refs = true).schema()["properties"]), ["limit"]);
    }
    let sibling = Fixture::named("https://a.example/v1/api.json", referring_to("p.yaml").to_string());
    assert_eq!(keys(&sibling.file("https://a.example/v1/p.yaml", LIMIT).schema()["properties"]), ["limit"]);
}

#[test]
fn a_fetched_document_never_reads_a_local_file() {
    for reference in ["file:///p.yaml", "/p.yaml"] {
        let fixture = Fixture::named("https://a.example/api.json", referring_to(reference).to_string());
        assert_eq!(fixture.file("/p.yaml", LIMIT).options(|it| it.remote_refs = true).skipped().len(), 1);
    }
}

#[test]
fn a_location_never_shows_its_secrets() {
    let location = location("https://me:hunter2@a.example/api.json?key=hunter2");
    assert_eq!(format!("{location} {location:?}"), "https://a.example/api.json https://a.example/api.json");
}

#[test]
fn every_method_but_trace_is_served() {
    let item = json!({ "GET": {}, "query": {}, "trace": {}, "additionalOperations": { "PURGE": {} } });
    let catalog = Fixture::paths(json!({ "/x": item, "x-note": 1 })).try_build().unwrap();
    let tools: Vec<_> =
        catalog.tools().iter().map(|tool| (tool.kind().as_str(), tool.is_read_only())).collect();
    assert_eq!(tools, [("GET", true), ("QUERY", true), ("PURGE", false)]);
    assert_eq!(catalog.skipped()[0].name, "trace_x");
}
