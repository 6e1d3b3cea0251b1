//! Bodies on the wire.

use doorward_catalog::HttpRequest;
use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, body, body_text, component, keys};

fn sending(media_type: &str, schema: Value) -> Fixture {
    Fixture::operation(json!({ "requestBody": body(media_type, schema) }))
}

fn swagger(operation: Value) -> Fixture {
    Fixture::new(
        json!({ "swagger": "2.0", "consumes": ["application/json"], "paths": { "/x": { "post": operation } } }),
    )
}

/// Each part of a multipart body, without the words that all of them start with.
fn parts(request: &HttpRequest) -> Vec<String> {
    let content_type = request.headers["content-type"].to_str().unwrap();
    let boundary = content_type.strip_prefix("multipart/form-data; boundary=").unwrap();
    let text = format!("\r\n{}", body_text(request));
    let parts = text.strip_suffix(&format!("\r\n--{boundary}--\r\n")).unwrap();
    parts
        .split(&format!("\r\n--{boundary}\r\nContent-Disposition: form-data; "))
        .skip(1)
        .map(String::from)
        .collect()
}

#[test]
fn the_members_of_all_of_are_merged_into_arguments() {
    let named = json!({ "required": ["name"], "properties": { "name": { "type": "string" } } });
    let more = json!({ "required": ["age"], "properties": { "age": { "type": "integer" }, "name": { "minLength": 2 } } });
    let fixture = Fixture::body_with(
        "3.0.3",
        json!({ "allOf": [component("Named"), more] }),
        json!({ "Named": named }),
    );
    assert_eq!(fixture.schema()["required"], json!(["name", "age"]));
    assert_eq!(fixture.schema()["properties"]["name"], json!({ "type": "string", "minLength": 2 }));
    assert_eq!(fixture.sent(json!({ "name": "Bo", "age": 3 })), r#"{"name":"Bo","age":3}"#);
    assert_has(&fixture.refusal(json!({ "name": "B", "age": 3 })), "`name` is invalid");
}

#[test]
fn a_body_with_no_fixed_fields_is_one_argument() {
    let shape = |name: &str| json!({ "type": "object", "properties": { name: { "type": "integer" } } });
    let cases = [
        (json!({ "type": "array", "items": { "type": "integer" } }), json!([1])),
        (json!({ "type": "object", "additionalProperties": { "type": "integer" } }), json!({ "a": 1 })),
        (json!({ "oneOf": [shape("a"), shape("b")] }), json!({ "b": 1 })),
        (json!({ "type": "string" }), json!("text")),
    ];
    for (schema, value) in cases {
        let fixture = Fixture::paths(
            json!({ "/x": { "delete": { "requestBody": body("application/json", schema) } } }),
        );
        assert_eq!(keys(&fixture.schema()["properties"]), ["body"]);
        assert_eq!(fixture.sent(json!({ "body": value })), value.to_string());
    }
}

#[test]
fn an_optional_body_is_whole_or_absent() {
    let object = json!({ "type": "object", "required": ["a"], "properties": { "a": {}, "b": {} } });
    let content = json!({ "application/json": { "schema": { "anyOf": [object, { "type": "null" }] } } });
    let fixture = Fixture::operation(json!({ "requestBody": { "content": content } }));
    let bare = fixture.call(json!({}));
    assert_eq!((bare.body, bare.headers.get("content-type")), (None, None));
    assert_has(&fixture.refusal(json!({ "b": 1 })), "`a` is required");
    assert_eq!(Fixture::field(json!({})).sent(json!({})), "{}");
}

#[test]
fn rules_that_span_fields_are_checked_on_a_flat_body() {
    let either = json!([{ "required": ["a"] }, { "required": ["b"] }]);
    let fixture = Fixture::body(json!({ "properties": { "a": {}, "b": {} }, "oneOf": either }));
    assert_eq!(fixture.sent(json!({ "b": 1 })), r#"{"b":1}"#);
    assert_has(&fixture.refusal(json!({})), "needs one of: `a`; `b`");
    assert_has(&fixture.refusal(json!({ "a": 1, "b": 1 })), "exclude each other");
}

#[test]
fn the_declared_media_type_is_sent() {
    let patch =
        sending("application/json-patch+json", json!({ "type": "array" })).call(json!({ "body": [] }));
    assert_eq!(patch.headers["content-type"], "application/json-patch+json");
    let xml =
        sending("application/xml", json!({ "properties": { "a": {} } })).call(json!({ "body": "<a/>" }));
    assert_eq!(
        (xml.headers["content-type"].as_bytes(), &*body_text(&xml)),
        (&b"application/xml"[..], "<a/>")
    );
    let several = json!({ "content": { "application/xml": {}, "application/json; charset=utf-8": {} } });
    let request = Fixture::operation(json!({ "requestBody": several })).call(json!({ "body": 1 }));
    assert_eq!(request.headers["content-type"], "application/json; charset=utf-8");
}

#[test]
fn raw_bytes_are_given_as_base64() {
    let fixture = sending("image/*", json!({ "type": "string", "format": "binary" }));
    assert_eq!(fixture.schema()["properties"]["body"]["contentEncoding"], "base64");
    for encoded in ["+/8A/w==", "-_8A_w", "+/8A\r\n/w==\n", "data:image/png;base64,+/8A/w=="] {
        assert_eq!(fixture.call(json!({ "body": encoded })).body.unwrap(), [0xfb, 0xff, 0, 0xff][..]);
    }
    assert_has(
        &fixture.refusal(json!({ "body": "plain words" })),
        "`body` must be the file's content as base64",
    );
}

#[test]
fn text_is_uploaded_without_being_encoded() {
    let fixture = sending("application/octet-stream", json!({ "type": "string", "format": "binary" }));
    for (given, sent) in [
        ("data:,test", "test"),
        ("data:text/plain;name=a.txt,100%25 of 北京;base64,", "100%25 of 北京;base64,"),
        ("data:text/plain,a%20b%0A", "a b\n"),
        ("id,name\n1,a\n", "id,name\n1,a\n"),
        ("apple\nbanana\nfig", "apple\nbanana\nfig"),
    ] {
        assert_eq!(fixture.sent(json!({ "body": given })), sent);
    }
    let damaged = format!("{0}\n{0}…", "A".repeat(76));
    assert_has(&fixture.refusal(json!({ "body": damaged })), "or its text after `data:,`");
}

#[test]
fn a_form_follows_its_encoding_object() {
    let mut content = body(
        "application/x-www-form-urlencoded",
        json!({ "properties": { "a": {}, "b": {}, "c": {}, "d": {}, "e": {} } }),
    );
    content["content"]["application/x-www-form-urlencoded"]["encoding"] =
        json!({ "b": { "style": "deepObject" }, "c": { "explode": false } });
    let arguments =
        json!({ "a": ["x&", "y"], "b": { "k": [{ "n": 1 }] }, "c": [1, 2], "d": { "k": 1 }, "e": "" });
    assert_eq!(
        Fixture::operation(json!({ "requestBody": content })).sent(arguments),
        "a=x%26&a=y&b%5Bk%5D%5B0%5D%5Bn%5D=1&c=1,2&d=%7B%22k%22%3A1%7D&e="
    );
}

#[test]
fn multipart_has_a_part_for_each_file_and_field() {
    let files = json!({ "type": "array", "items": { "contentMediaType": "application/octet-stream" } });
    let fixture =
        sending("multipart/form-data", json!({ "properties": { "files": files, "n": {}, "meta": {} } }));
    let named = "data:text/plain;name=a%22%0D%0A.txt;base64,Yg==";
    assert_eq!(
        parts(&fixture.call(json!({ "files": ["YQ==", named], "n": 1, "meta": { "k": 1 } }))),
        [
            "name=\"files\"; filename=\"files\"\r\nContent-Type: application/octet-stream\r\n\r\na",
            "name=\"files\"; filename=\"a%22%0D%0A.txt\"\r\nContent-Type: text/plain\r\n\r\nb",
            "name=\"n\"\r\n\r\n1",
            "name=\"meta\"\r\nContent-Type: application/json\r\n\r\n{\"k\":1}",
        ]
    );
}

#[test]
fn swagger_bodies_forms_and_files_are_sent() {
    let schema = json!({ "properties": { "a": { "type": "string", "x-nullable": true } } });
    let json_body = swagger(json!({ "parameters": [{ "name": "model", "in": "body", "schema": schema }] }));
    assert_eq!(json_body.sent(json!({ "a": null })), r#"{"a":null}"#);

    let tags = json!({ "name": "tags", "in": "formData", "type": "array", "required": true });
    let form = swagger(json!({ "parameters": [tags] })).call(json!({ "tags": ["a", "b"] }));
    assert_eq!(form.headers["content-type"], "application/x-www-form-urlencoded");
    assert_eq!(body_text(&form), "tags=a,b");

    let upload = swagger(json!({ "parameters": [tags, { "name": "f", "in": "formData", "type": "file" }] }));
    let parts = parts(&upload.call(json!({ "tags": ["a", "b"], "f": "YQ==" })));
    assert_eq!(parts[0], "name=\"tags\"\r\n\r\na,b");
    assert_has(&parts[1], "filename=\"f\"");
}

#[test]
fn a_long_name_over_many_items_cannot_multiply_a_request() {
    let open = json!({ "properties": { "a": {} }, "additionalProperties": true });
    for media_type in ["application/x-www-form-urlencoded", "multipart/form-data"] {
        let arguments = json!({ "k".repeat(1 << 20): vec![1; 100_000] });
        assert_has(&sending(media_type, open.clone()).refusal(arguments), "is too large to send");
    }
}

#[test]
fn a_base_schema_with_a_discriminator_takes_the_fields_of_its_subtypes() {
    let schemas = json!({
        "Pet": { "required": ["kind"], "properties": { "kind": {} }, "discriminator": { "propertyName": "kind" } },
        "Cat": { "allOf": [component("Pet"), { "properties": { "lives": { "type": "integer" } } }] },
    });
    let taking = |name| Fixture::body_with("3.0.3", component(name), schemas.clone());
    assert_eq!(taking("Pet").schema()["additionalProperties"], true);
    assert_eq!(taking("Pet").sent(json!({ "kind": "Cat", "lives": 9 })), r#"{"kind":"Cat","lives":9}"#);
    assert_has(&taking("Cat").refusal(json!({ "kind": "Cat", "livse": 9 })), "did you mean `lives`?");
}
