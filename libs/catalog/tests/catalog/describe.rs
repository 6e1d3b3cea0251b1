//! What `describe_tool` says, and the TypeScript in which it gives a reply's type.

use doorward_catalog::TypeScript;
use serde_json::{Value, json};

use crate::support::{Fixture, assert_has, parse, replying};

fn object(fields: Value) -> Value {
    json!({ "type": "object", "required": crate::support::keys(&fields), "properties": fields })
}

#[test]
fn a_type_is_written_as_typescript_with_a_name_for_what_repeats() {
    let text = json!({ "type": "string" });
    let user = object(json!({ "login": text, "avatar_url": text, "site_admin": { "type": "boolean" } }));
    let mut issue = object(json!({
        "id": { "type": "integer" },
        "state": { "enum": ["open", "closed"] },
        "user": { "anyOf": [user, { "type": "null" }] },
        "assignees": { "type": "array", "items": user },
        "+1": { "type": "array", "items": { "type": ["string", "null"] } },
        "counts": { "type": "object", "additionalProperties": { "type": "number" } },
    }));
    issue["properties"]["extra"] = json!({});
    assert_eq!(
        TypeScript::of(&json!({ "type": "array", "items": issue }), 1000).to_string(),
        r#"{id:number,state:"open"|"closed",user:User|null,assignees:User[],"+1":(string|null)[],"#
            .to_owned()
            + "counts:Record<string,number>,extra?:unknown}[]; "
            + "type User={login:string,avatar_url:string,site_admin:boolean}"
    );
}

#[test]
fn a_type_that_is_too_long_loses_its_inner_objects_and_then_its_last_fields() {
    let wide = object((0..100).map(|n| (format!("field{n}"), json!({ "type": "string" }))).collect());
    let outer = object(json!({ "wide": wide, "small": object(json!({ "a": { "type": "null" } })) }));
    assert_eq!(TypeScript::of(&outer, 200).to_string(), "{wide:object,small:{a:null}}");
    let cut = TypeScript::of(&wide, 200).to_string();
    assert!(cut.len() <= 200 && cut.starts_with("{field0:string,") && cut.ends_with(" more*/}"), "{cut}");
}

#[test]
fn a_description_has_the_type_of_the_redacted_reply() {
    let schema = object(json!({ "id": { "type": "string" }, "ssn": { "type": "string" } }));
    let catalog = Fixture::operation(replying(schema)).rules(json!({ "op": { "redact": ["ssn"] } })).build();
    assert_eq!(parse(&catalog.tools()[0].describe(8000))["returns"], "{id:string}");
}

#[test]
fn a_large_description_is_shortened_and_each_argument_can_be_had_whole() {
    let wordy = json!({ "type": "string", "description": "Words. ".repeat(100) });
    let fields = (0..20).map(|n| (format!("a{n}"), object(json!({ "inner": wordy })))).collect();
    let catalog = Fixture::body(object(fields)).build();
    let tool = &catalog.tools()[0];
    let described = tool.describe(3000);
    assert!(tool.definition().len() > 14_000 && described.len() <= 3000, "{described}");
    assert_eq!(parse(&described)["inputSchema"]["properties"]["a19"]["required"], json!(["inner"]));
    assert_has(&described, "as `argument`");
    for (max_bytes, with_signature) in [(3000, false), (3000, true), (3000, true), (30_000, true)] {
        let text = tool.describe_cached(max_bytes, with_signature);
        assert_eq!(parse(str::from_utf8(&text).unwrap())["signature"].is_string(), with_signature);
        assert_eq!(text.len() > 14_000, max_bytes == 30_000);
    }
    assert_has(&tool.describe_argument("a19").unwrap(), "Words. ".repeat(100).trim_end());
    assert_has(&tool.describe_argument("a199").unwrap_err(), "did you mean `a19`?");
}
