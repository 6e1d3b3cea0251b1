//! The `user`, `workspace` and `token` commands.

use std::{fs::File, process::Output};

use argon2::{Argon2, PasswordVerifier, password_hash::phc::PasswordHash};
use futures_util::future::join_all;
use sea_orm::{ConnectionTrait, Statement};
use serde_json::{Value, json};

use crate::harness::Site;

const EDITOR: &str = "editor@example.com";

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn column(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row[name].clone()).collect()
}

async fn run_with_stdin(site: &Site, line: &str, input: &str) -> Output {
    site.write("stdin", input);
    site.command(&words(line)).stdin(File::open(site.path("stdin")).unwrap()).output().await.unwrap()
}

on_each_database!(a_person_is_added_changed_and_removed_by_email_or_id);
async fn a_person_is_added_changed_and_removed_by_email_or_id(site: Site) {
    let listed = async |name| column(&site.list(&words("user list")).await, name);
    let id = site.ok(&["user", "add", EDITOR]).await.trim().to_owned();
    assert_eq!(listed("id").await, json!([id]));
    assert_eq!(listed("memberships").await, json!([[{ "workspace_id": "default", "role": "editor" }]]));
    assert!(site.fails(1, &words("user add EDITOR@example.com")).await.contains("doorward user set"));

    site.ok(&words("user set Editor@Example.com --role admin --operator")).await;
    site.ok(&["user", "disable", &id]).await;
    assert_eq!([listed("operator").await, listed("disabled").await], [json!([true]), json!([true])]);

    site.ok(&["user", "set", &id, "--no-operator", "--email", "new@example.com"]).await;
    site.ok(&words("user enable new@example.com")).await;
    let table = site.ok(&words("user list")).await;
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row.join(" "), format!("{id} new@example.com admin of default false false"));

    site.ok(&["user", "remove", &id]).await;
    assert_eq!(listed("id").await, json!([]));
    assert_eq!(site.list(&words("audit list --limit 1")).await[0]["event"], "user.removed");
}

#[tokio::test]
async fn a_password_is_read_as_people_really_supply_it() {
    let site = Site::new();
    let short = run_with_stdin(&site, "user add editor@example.com --password-stdin", "\n").await;
    assert_eq!(short.status.code(), Some(1));

    for (verb, input, password) in [
        ("add", "\u{feff} correct horse \r\n", " correct horse "),
        ("set", "battery staple", "battery staple"),
    ] {
        let output = run_with_stdin(&site, &format!("user {verb} {EDITOR} --password-stdin"), input).await;
        assert!(output.status.success(), "{output:?}");
        let db = site.database().await;
        let query = Statement::from_string(db.get_database_backend(), "SELECT password_hash FROM people");
        let hash: String = db.query_one_raw(query).await.unwrap().unwrap().try_get_by_index(0).unwrap();
        Argon2::default().verify_password(password.as_bytes(), &PasswordHash::new(&hash).unwrap()).unwrap();
    }
}

#[tokio::test]
async fn a_workspace_must_be_added_before_it_is_named() {
    let site = Site::new();
    let add = ["user", "add", EDITOR, "--workspace", "Acme Inc"];
    assert!(site.fails(1, &add).await.contains(r#"doorward workspace add "Acme Inc""#));

    assert_eq!(site.ok(&["workspace", "add", "Acme Inc"]).await, "acme-inc\n");
    assert_eq!(site.ok(&words("workspace add Beta --id 1042")).await, "1042\n");
    site.ok(&add).await;
    site.ok(&words("user set editor@example.com --workspace beta --role viewer")).await;
    assert!(site.fails(1, &["token", "create", "--user", EDITOR]).await.contains("--workspace"));

    site.ok(&words("workspace disable 1042")).await;
    assert_eq!(column(&site.list(&words("workspace list")).await, "disabled"), json!([false, true]));
    let create = words("token create --user editor@example.com --workspace 1042");
    assert!(site.fails(1, &create).await.contains("doorward workspace enable 1042"));
    site.ok(&words("workspace enable Beta")).await;
    site.ok(&create).await;

    site.ok(&words("user remove editor@example.com --workspace beta")).await;
    assert!(site.list(&words("user list --workspace beta")).await.is_empty());
    assert_eq!(site.list(&words("user list --workspace acme-inc")).await.len(), 1);
}

on_each_database!(a_token_is_printed_once_listed_and_revoked);
async fn a_token_is_printed_once_listed_and_revoked(site: Site) {
    let create = words("token create --user editor@example.com");
    assert!(site.fails(1, &create).await.contains("doorward user add editor@example.com"));
    site.ok(&["user", "add", EDITOR]).await;

    let printed = site.ok(&create).await;
    let token = printed.strip_suffix('\n').unwrap();
    assert!(token.starts_with("dw_pat_") && !token.contains(char::is_whitespace));
    site.ok(&[create, words("--scope mcp:write --expires never --name laptop")].concat()).await;

    let listed = site.list(&words("token list")).await;
    assert_eq!(column(&listed, "name"), json!(["laptop", null]));
    assert_eq!(column(&listed, "scopes"), json!([["mcp:write"], ["mcp:read"]]));
    assert_eq!(listed[0]["expires"], Value::Null);
    let time = |name| humantime::parse_rfc3339(listed[1][name].as_str().unwrap()).unwrap();
    assert_eq!(time("expires").duration_since(time("created")).unwrap().as_secs(), 90 * 86_400);
    assert!(!json!([listed, site.list(&words("audit list")).await]).to_string().contains(token));

    site.ok(&["token", "revoke", token]).await;
    assert_eq!(column(&site.list(&words("token list --all")).await, "status"), json!(["active", "revoked"]));
    site.ok(&["token", "revoke", listed[0]["id"].as_str().unwrap()]).await;
    assert!(site.list(&words("token list")).await.is_empty());
    assert!(site.fails(1, &words("token revoke tok_unknown")).await.contains("doorward token list"));
}

#[tokio::test]
async fn misuse_exits_with_2_and_changes_nothing() {
    let site = Site::new();
    site.ok(&["user", "add", EDITOR]).await;
    let before = site.list(&words("audit list")).await;
    for (line, cause) in [
        ("user add viewer@example.com --role owner", "viewer, editor or admin"),
        ("user set editor@example.com", "--role"),
        ("user set editor@example.com --operator --no-operator", "cannot be used with"),
        ("user remove editor@example.com --workspace=", "--workspace"),
        ("token create --user editor@example.com --scope write", "mcp:write"),
        ("token create --user editor@example.com --expires 90", "90d"),
        ("token create --user editor@example.com --expires 0d", "never"),
    ] {
        assert!(site.fails(2, &words(line)).await.contains(cause), "{line}");
    }
    assert_eq!(site.list(&words("audit list")).await, before);
}

on_each_database!(commands_can_race_to_be_the_first_on_a_new_database);
async fn commands_can_race_to_be_the_first_on_a_new_database(site: Site) {
    join_all((0..6).map(async |n| site.ok(&["user", "add", &format!("editor{n}@example.com")]).await)).await;
    assert_eq!(site.list(&words("user list")).await.len(), 6);
    assert_eq!(site.list(&words("workspace list")).await.len(), 1);
}
