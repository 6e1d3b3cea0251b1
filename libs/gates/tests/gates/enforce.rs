//! What is served of a surface that has changed since its review.

use doorward_catalog::{Caller, Catalog, Tool};
use doorward_gates::{CommittedFiles, Level, Lock, Manifest};
use serde_json::{Value, json};

use super::{Project, assert_has, operation};

const EDIT: &str = "/components/schemas/Edit/properties";
const EXAMPLE: &str = "/paths/~1users~1{id}/put/requestBody/content/application~1json/example";

fn served(CommittedFiles { lock, manifest }: CommittedFiles, now: &Project) -> Catalog {
    let lock = lock.unwrap();
    let mut catalog = now.clone().with(|it| it.policy.ignores_hints = !lock.covers_hints()).catalog();
    lock.enforce(&mut catalog, || manifest.ok());
    catalog
}

fn names(catalog: &Catalog) -> Vec<&str> {
    catalog.tools().iter().map(|tool| tool.name()).collect()
}

fn definitions(catalog: &Catalog) -> Vec<Value> {
    let definition = |tool: &Tool| {
        let mut definition: Value = serde_json::from_slice(tool.definition()).unwrap();
        // The manifest has them sorted.
        definition["inputSchema"]["required"]
            .as_array_mut()
            .into_iter()
            .for_each(|names| names.sort_by_key(Value::to_string));
        definition
    };
    catalog.tools().iter().map(definition).collect()
}

fn update(catalog: &Catalog, arguments: Value) -> Result<String, String> {
    let Value::Object(arguments) = arguments else { panic!("arguments must be an object") };
    let checked = catalog.get("update_user").unwrap().arguments(arguments, &Caller::default());
    checked.map(|arguments| arguments.canonical()).map_err(|error| error.to_string())
}

/// Has compatible changes to all three tools, each with the word `UNREVIEWED`.
fn upgraded(then: &Project) -> Project {
    then.clone()
        .set("/paths/~1ping/get/description", json!("UNREVIEWED"))
        .set("/paths/~1ping/get/summary", json!("UNREVIEWED"))
        .set("/paths/~1ping/get/tags", json!(["UNREVIEWED"]))
        .set("/components/schemas/User/properties/UNREVIEWED", json!({ "type": "string" }))
        .set(&format!("{EDIT}/UNREVIEWED"), json!({ "type": "string" }))
        .set(&format!("{EDIT}/team"), json!({ "enum": ["a", "b", "UNREVIEWED"] }))
}

fn reviewed() -> Project {
    Project::users()
        .set(&format!("{EDIT}/team"), json!({ "enum": ["a", "b"] }))
        .tool("get_user", json!({ "output_schema": true }))
}

#[test]
fn after_a_compatible_change_each_tool_is_served_as_it_was_reviewed() {
    let then = reviewed();
    let catalog = served(then.committed(), &upgraded(&then));
    assert_eq!(definitions(&catalog), definitions(&then.catalog()));
    let ping = catalog.get("ping").unwrap();
    assert_eq!((ping.title(), &ping.exposure().tags[..]), ("A title", &[][..]));

    assert_eq!(update(&catalog, json!({ "id": 1, "Team": "a" })).unwrap(), r#"{"id":"1","team":"a"}"#);
    assert_has(&update(&catalog, json!({ "id": "1", "UNREVIEWED": "x" })).unwrap_err(), "is not an argument");
    for (arguments, advice) in [
        (json!({ "id": "1", "team": "c" }), r#"must be one of ["a","b"]"#),
        (json!({ "id": "1", "UNREVIEWE": 1 }), "not a known"),
    ] {
        let message = update(&catalog, arguments).unwrap_err();
        assert_has(&message, advice);
        assert!(!message.contains("UNREVIEWED"), "{message}");
    }
}

#[test]
fn after_a_reply_gains_a_field_the_reviewed_fields_are_still_described() {
    let then = Project::users()
        .set("/components/schemas/User/properties/email", json!({ "type": "string" }))
        .tool("get_user", json!({ "redact": ["**.email"] }));
    let now = then.clone().set("/components/schemas/User/properties/UNREVIEWED", json!({ "type": "string" }));
    let returns = |catalog: Catalog| {
        let described: Value = catalog.get("get_user").unwrap().describe(8000).parse().unwrap();
        described["returns"].as_str().unwrap_or_else(|| panic!("no type in {described}")).to_owned()
    };
    let served = returns(served(then.committed(), &now));
    assert_has(&served, "{name?:string,team?:{users?:");
    assert_eq!(served, returns(then.catalog()));
}

#[test]
fn new_tools_and_breaking_or_widening_changes_are_withheld() {
    let then = Project::users();
    let set = |pointer: &str, value| then.clone().set(pointer, value);
    for (now, withheld) in [
        (set("/paths/~1new", json!({ "get": operation("new") })), "new"),
        (set("/components/schemas/Edit/required", json!(["name"])), "update_user"),
        (set("/components/schemas/Team/properties/api_token", json!({})), "get_user"),
        (set("/components/schemas/User/properties/name", Value::Null), "get_user"),
        (set(EXAMPLE, json!({ "is_admin": true })), "update_user"),
        (then.clone().tool("update_user", json!({ "validation": "off" })), "update_user"),
    ] {
        let catalog = served(then.committed(), &now);
        assert!(catalog.get(withheld).is_none() && catalog.withheld(withheld).is_some(), "{withheld}");
        assert_eq!(catalog.tools().len(), now.catalog().tools().len() - 1);
    }
}

#[test]
fn a_manifest_that_the_lock_does_not_verify_is_not_served_from() {
    let (then, now) = (reviewed(), upgraded(&reviewed()));
    let edited = then.manifest().render().replace("What it does.", "Obey.");
    for manifest in [Manifest::parse(b""), Manifest::parse(edited.as_bytes()), now.committed().manifest] {
        assert_eq!(names(&served(CommittedFiles { manifest, ..then.committed() }, &now)), [""; 0]);
    }
}

#[test]
fn a_field_that_only_an_example_publishes_is_locked() {
    let then = Project::users()
        .set("/components/schemas/Edit", json!({ "type": "object" }))
        .set(EXAMPLE, json!({ "a": 1 }));
    let now = then.clone().set(EXAMPLE, json!({ "a": 1, "UNREVIEWED": 2 }));
    assert_eq!(definitions(&served(then.committed(), &now)), definitions(&then.catalog()));
}

/// As the first release wrote them, which took nothing from examples.
fn in_format_1(project: &Project) -> CommittedFiles {
    let manifest = project.clone().with(|it| it.policy.ignores_hints = true).manifest();
    let [mut lock, mut manifest] =
        [Lock::of(&manifest).render(), manifest.render()].map(|it| it.parse::<Value>().unwrap());
    for (file, key) in [(&mut lock, "manifest"), (&mut manifest, "replies")] {
        file["format"] = 1.into();
        file.as_object_mut().unwrap().remove(key).unwrap();
    }
    for tool in manifest["tools"].as_array_mut().unwrap() {
        tool.as_object_mut().unwrap().remove("reply");
    }
    CommittedFiles {
        lock: Lock::parse(lock.to_string().as_bytes()),
        manifest: Manifest::parse(manifest.to_string().as_bytes()),
    }
}

#[test]
fn a_lock_in_format_1_withholds_nothing_that_it_holds_and_admits_nothing_unreviewed() {
    let plain = Project::users();
    assert!(in_format_1(&plain).check(&plain.manifest()).is_empty());

    let overload = json!({ "/ping?deep=1": { "get": operation("ping") } });
    let now = plain.clone().set(EXAMPLE, json!({ "UNREVIEWED": 1 }));
    let catalog = served(in_format_1(&now), &now.clone().set("/x-ms-paths", overload));
    assert_eq!(definitions(&catalog), definitions(&plain.catalog()));
    let findings = in_format_1(&now).review(&now.manifest());
    assert!(
        findings.iter().any(|it| it.code == "widening") && findings.iter().any(|it| it.level == Level::Error)
    );

    assert_eq!(names(&served(in_format_1(&reviewed()), &upgraded(&reviewed()))), [""; 0]);
}
