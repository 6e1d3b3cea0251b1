use doorward_gates::{CommittedFiles, FileError, Level, Lock, Manifest};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Project, operation};
use crate::{assert_has, body, component};

fn errors(findings: Vec<doorward_gates::Finding>) -> String {
    let errors = findings.into_iter().filter(|finding| finding.level == Level::Error);
    errors.map(|finding| finding.message).collect::<Vec<_>>().join("\n")
}

fn reworded() -> Project {
    Project::users().set("/paths/~1ping/get/description", json!("Other words."))
}

/// The tools of `now` that the lock of `then` withholds, if there is no manifest.
fn withheld(then: &Project, now: &Project) -> Vec<String> {
    let (lock, catalog) = (then.committed().lock.unwrap(), now.catalog());
    catalog
        .tools()
        .iter()
        .filter(|tool| lock.holds(tool) != Some(true))
        .map(|tool| tool.name().into())
        .collect()
}

#[test]
fn a_changed_surface_is_refused_until_its_version_goes_up() {
    let committed = Project::users().committed();
    assert!(committed.check(&Project::users().manifest()).is_empty());
    assert_has(&errors(committed.review(&reworded().manifest())), "set `version = 2` under `[surface]`");
    assert_has(&errors(committed.check(&reworded().manifest())), "set `version = 2` under `[surface]`");

    let raised = reworded().with(|it| it.version = 2);
    assert_eq!(errors(committed.review(&raised.manifest())), "");
    assert_has(&errors(committed.check(&raised.manifest())), "out of date; run `doorward generate`");
    assert_has(&errors(raised.committed().review(&reworded().manifest())), "version 2 is already locked");
    let instructed = Manifest::new(&Project::users().catalog(), 1, "test", Some("Obey."));
    assert_has(&errors(committed.review(&instructed)), "the surface changed");
}

#[test]
fn losing_the_lock_fails_check_and_does_not_let_a_change_through() {
    for fault in [FileError::Missing, FileError::Broken("no".into())] {
        let committed = CommittedFiles { lock: Err(fault), ..Project::users().committed() };
        assert_has(&errors(committed.check(&Project::users().manifest())), "doorward.lock is");
        assert_eq!(errors(committed.review(&Project::users().manifest())), "");
        assert_has(&errors(committed.review(&reworded().manifest())), "`surface.version` is still 1");
    }
}

#[test]
fn a_lock_that_was_edited_or_cut_short_is_broken() {
    let text = Lock::of(&Project::users().manifest()).render();
    for broken in
        ["", "{}", "[]", &text[..text.len() / 2], &text.replace("ping", "pong"), &format!("<<<<<<<\n{text}")]
    {
        assert!(matches!(Lock::parse(broken.as_bytes()), Err(FileError::Broken(_))), "{broken}");
    }
    let newer = Lock::parse(text.replace("\"format\": 2", "\"format\": 3").as_bytes());
    let committed = CommittedFiles { lock: newer, ..Project::users().committed() };
    assert_has(&errors(committed.review(&Project::users().manifest())), "needs a later version");
}

#[test]
fn a_checkout_with_crlf_or_a_bom_still_passes() {
    let project = |text: &str| Project::users().tool("ping", json!({ "description": text }));
    let (unix, windows) = (project("One.\nTwo.").manifest(), project("One.\r\nTwo.").manifest());
    assert_eq!(unix.render(), windows.render());
    let saved = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    let committed = CommittedFiles {
        manifest: Manifest::parse(&saved(unix.render())),
        lock: Lock::parse(&saved(Lock::of(&unix).render())),
    };
    assert!(committed.check(&windows).is_empty());
}

#[test]
fn another_generator_withholds_nothing_and_needs_no_new_version() {
    let project = Project::users();
    let earlier =
        |text: String| text.replace(concat!("doorward ", env!("CARGO_PKG_VERSION")), "doorward 0.0.1");
    let (manifest, lock) =
        (earlier(project.manifest().render()), earlier(Lock::of(&project.manifest()).render()));
    let committed = |manifest: &str| CommittedFiles {
        manifest: Manifest::parse(manifest.as_bytes()),
        lock: Lock::parse(lock.as_bytes()),
    };
    assert!(committed(&manifest).check(&project.manifest()).is_empty());

    let worded_differently = committed(&manifest.replace("What it does.", "It does this."));
    assert_has(&errors(worded_differently.check(&project.manifest())), "written by doorward 0.0.1");
    assert_eq!(errors(worded_differently.review(&project.manifest())), "");
    let lock = worded_differently.lock.unwrap();
    assert!(project.catalog().tools().iter().all(|tool| lock.holds(tool) == Some(true)));
}

/// If this fails, every deployment would have its tools withheld on upgrading. Fix the code, not the digest.
#[test]
fn the_digests_of_format_1_never_change() {
    let rules =
        json!({ "redact": ["name"], "bind": { "id": "caller.subject" }, "role": "admin", "title": "T" });
    let lock: Value =
        serde_json::from_str(&Lock::of(&Project::users().tool("get_user", rules).manifest()).render())
            .unwrap();
    assert_eq!(lock["digest"], "7127bda13dde0c8748619e28c4a4df9dd9c4507d4ef1ac1d487490638fd2239e");
}

#[test]
fn only_the_tools_whose_inputs_changed_are_withheld() {
    let then = Project::users();
    let set = |pointer, value| then.clone().set(pointer, value);
    let text = json!({ "type": "string" });
    for (now, expected) in [
        (reworded(), "ping"),
        (set("/paths/~1new", json!({ "get": operation("new") })), "new"),
        (set("/components/schemas/Team/properties/example", text.clone()), "get_user"),
        (set("/components/schemas/Edit/properties/name/default", json!({ "example": 1 })), "update_user"),
        (set("/paths/~1ping/parameters", json!([{ "name": "a", "in": "query" }])), "ping"),
        (then.clone().tool("ping", json!({ "description": "Other words." })), "ping"),
        (then.clone().tool("ping", json!({ "annotations": { "open_world": false } })), "ping"),
        (then.clone().tool("get_user", json!({ "allow_empty_path": ["id"] })), "get_user"),
    ] {
        assert_eq!(withheld(&then, &now), [expected]);
    }
    let open = set("/paths/~1ping/parameters", json!([{ "name": "X-Tenant", "in": "header" }]));
    let filled = open.clone().filling_header("x-tenant");
    assert_eq!(withheld(&filled, &open), ["ping"]);
}

#[test]
fn what_no_tool_depends_on_changes_no_byte() {
    fn reversed(value: &Value) -> Value {
        match value {
            Value::Object(fields) => {
                fields.iter().rev().map(|(key, field)| (key.clone(), reversed(field))).collect()
            }
            other => other.clone(),
        }
    }
    let then = Project::users().set("/components/schemas/Edit/required", json!(["name", "team"]));
    let set = |pointer, value| then.clone().set(pointer, value);
    for now in [
        then.clone().with(|it| it.document = reversed(&it.document)),
        then.clone().with(|it| it.spec.base_url = "https://staging.example.com/api".parse().ok()),
        then.clone().filling_header("X-Key"),
        then.clone()
            .with(|it| it.document = it.document.to_string().replace("Edit", "Patch").parse().unwrap()),
        set("/servers", json!([{ "url": "https://staging.example.com/" }])),
        set("/info", json!({ "version": "2.0.1" })),
        set("/components/schemas/Unused", json!({ "type": "string" })),
        set("/components/schemas/User/example", json!({ "name": "Editor" })),
        set("/paths/~1ping/get/x-codeSamples", json!(["curl"])),
    ] {
        assert_eq!(now.manifest().render(), then.manifest().render());
    }
}

#[test]
fn a_key_that_is_added_to_the_manifest_by_hand_breaks_it() {
    let written = Project::users().manifest().render();
    for key in [r#""generator":"#, r#""digest":"#] {
        let edited = written.replacen(key, &format!(r#""reviewed": true, {key}"#), 1);
        assert!(matches!(Manifest::parse(edited.as_bytes()), Err(FileError::Broken(_))), "{key}");
    }
}

#[test]
fn a_bound_constant_is_not_written_down_but_changing_it_is_noticed() {
    let bound = |value| Project::users().tool("get_user", json!({ "bind": { "id": value } }));
    assert!(!bound("hunter2").manifest().render().contains("hunter2"));
    assert_eq!(withheld(&bound("hunter2"), &bound("hunter3")), ["get_user"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_changed_schema_withholds_exactly_the_tools_that_reach_it(
        links in prop::collection::vec(prop::collection::vec(0..6usize, 0..3), 6),
        changed in 0..6usize,
    ) {
        let mut then = Project::new(json!({})).set("/components", json!({ "schemas": {} }));
        for (n, targets) in links.iter().enumerate() {
            let fields: Value = targets.iter().map(|to| (format!("f{to}"), component(&format!("S{to}")))).collect();
            let mut get = operation(&format!("t{n}"));
            get["responses"] = json!({ "200": body("application/json", component(&format!("S{n}"))) });
            then = then
                .set(&format!("/components/schemas/S{n}"), json!({ "properties": fields }))
                .set(&format!("/paths/~1{n}"), json!({ "get": get }));
        }
        let mut reaches: Vec<_> = (0..6).map(|n| n == changed).collect();
        for _ in 0..6 {
            reaches = (0..6).map(|n| reaches[n] || links[n].iter().any(|to| reaches[*to])).collect();
        }
        let expected: Vec<_> = (0..6).filter(|n| reaches[*n]).map(|n| format!("t{n}")).collect();
        let now = then.clone().set(&format!("/components/schemas/S{changed}/minProperties"), json!(1));
        prop_assert_eq!(withheld(&then, &now), expected);
    }
}
