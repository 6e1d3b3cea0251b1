//! `doorward apply`.

use serde_json::{Value, json};

use crate::harness::Site;

const TEAM: &str = r#"
[workspaces.acme]
name = "Acme"

[people."ana@example.com"]
operator = true
memberships = { default = "admin", acme = "admin" }

[people."ben@example.com"]
memberships.acme = "viewer"

[clients.job]
workspace = "acme"
role = "viewer"
"#;

async fn apply(site: &Site, file: &str, flags: &[&str]) -> Vec<String> {
    site.write("team.toml", file);
    let rows = site.list(&[&["apply", "team.toml"], flags].concat()).await;
    rows.iter()
        .map(|row| ["action", "kind", "name"].map(|key| row[key].as_str().unwrap()).join(" "))
        .collect()
}

async fn state(site: &Site) -> Value {
    let mut lists = Vec::new();
    for command in ["user", "workspace", "client", "audit"] {
        lists.push(site.list(&[command, "list"]).await);
    }
    json!(lists)
}

on_each_database!(a_file_is_applied_whole_or_not_at_all_and_is_safe_to_repeat);
async fn a_file_is_applied_whole_or_not_at_all_and_is_safe_to_repeat(site: Site) {
    let empty = state(&site).await;
    let planned = apply(&site, TEAM, &["--dry-run"]).await;
    assert_eq!(planned.len(), 7, "{planned:?}");
    for (mistake, named) in [
        (
            "[people.'cy@example.com']\nmemberships.nowhere = 'viewer'",
            r#"person "cy@example.com": there is no workspace"#,
        ),
        ("[people.'ANA@example.com']", "listed twice"),
        ("[clients.last]\nscopes = ['none']", "there is no scope"),
        ("[people.'cy@example.com']\npassword = 'x'", "team.toml:16: unknown field `password`"),
        ("[people.'cy@example.com']\nmemberships.acme = 'owner'", "expected viewer, editor or admin"),
    ] {
        site.write("team.toml", format!("{TEAM}{mistake}"));
        let error = site.fails(1, &["apply", "team.toml"]).await;
        assert!(error.contains(named), "{error}");
    }
    assert_eq!(state(&site).await, empty);

    site.write("team.toml", format!("\u{feff}{}", TEAM.replace('\n', "\r\n")));
    let (one, other) = tokio::join!(site.ok(&["apply", "team.toml"]), site.ok(&["apply", "team.toml"]));
    assert_eq!((one + &other).matches("client_secret: ").count(), 1);
    site.ok(&["user", "disable", "ben@example.com"]).await;
    let applied = state(&site).await;
    assert_eq!(apply(&site, TEAM, &["--prune"]).await, [""; 0]);
    assert_eq!(state(&site).await, applied);

    let changed = apply(&site, &TEAM.replace("viewer", "editor").replace("Acme", "Acme Inc."), &[]).await;
    assert_eq!(
        changed,
        ["change workspace acme", "change membership ben@example.com in acme", "change client job"]
    );
    assert_eq!(site.list(&["client", "list"]).await[0]["role"], "editor");
}

on_each_database!(pruning_removes_only_what_apply_added_and_never_the_last_operator);
async fn pruning_removes_only_what_apply_added_and_never_the_last_operator(site: Site) {
    site.ok(&["user", "add", "cy@example.com"]).await;
    let cy = "[people.'cy@example.com']\nmemberships = { default = 'viewer', acme = 'viewer' }";
    apply(&site, &format!("{TEAM}{cy}"), &[]).await;
    // What is added again by hand is no longer the file's.
    site.ok(&["user", "remove", "ben@example.com", "--workspace", "acme"]).await;
    site.ok(&["user", "set", "ben@example.com", "--workspace", "acme"]).await;
    site.ok(&["client", "remove", "job"]).await;
    site.ok(&["client", "add", "Job", "--id", "job", "--workspace", "acme"]).await;

    let before = state(&site).await;
    assert!(apply(&site, "", &[]).await.iter().all(|line| line.starts_with("skip ")));
    assert!(site.fails(1, &["apply", "team.toml", "--prune"]).await.contains("last operator"));
    site.write("team.toml", "[people.'ana@example.com']");
    assert!(site.fails(1, &["apply", "team.toml"]).await.contains("last operator"));
    assert_eq!(state(&site).await, before);

    let kept = "[people.'ana@example.com']\noperator = true\nmemberships.default = 'admin'\n[people.'ben@example.com']";
    let mut pruned = apply(&site, kept, &["--prune"]).await;
    pruned.sort();
    let removed = ["ana", "cy"].map(|name| format!("remove membership {name}@example.com in acme"));
    assert_eq!(pruned, [&removed[0], &removed[1], "skip workspace acme"]);

    site.ok(&["client", "remove", "job"]).await;
    let pruned = apply(&site, kept.trim_end_matches("[people.'ben@example.com']"), &["--prune"]).await;
    assert_eq!(pruned, ["remove person ben@example.com", "remove workspace acme"]);
    let people = site.list(&["user", "list"]).await;
    assert_eq!(Vec::from_iter(people.iter().map(|it| &it["email"])), ["ana@example.com", "cy@example.com"]);
}
