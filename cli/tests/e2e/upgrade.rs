//! Opens what the last release stored. `tests/upgrade/make_fixtures.py` made it.

use std::{fs, path::Path};

use sea_orm::{ConnectionTrait, DbBackend};
use serde_json::{Value, json};

use crate::{
    approvals::{decide, link},
    harness::{Api, Browser, Client, PASSWORD, Relay, Site},
    oauth::deployment::Endpoints,
};

/// Lays out the release's files and database, and returns the secrets and lists that it showed.
async fn load(site: Site) -> (Site, Value) {
    site.write(".doorward/.gitignore", "");
    let db = site.database().await;
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/upgrade");
    let own =
        fixtures.join(if db.get_database_backend() == DbBackend::Postgres { "postgres" } else { "sqlite" });
    let read = |dir: &Path, name| fs::read_to_string(dir.join(name)).unwrap();
    site.write("doorward.toml", read(&fixtures, "config.toml"));
    for (dir, name) in [(&fixtures, "api.yaml"), (&own, "doorward.lock"), (&own, "doorward.manifest.json")] {
        site.write(name, read(dir, name));
    }
    // A dump lists SQLite's tables by name, so a row may come before the one that it belongs to.
    let prelude = if own.ends_with("sqlite") { "PRAGMA foreign_keys = off;" } else { "" };
    db.without_deadlines().execute_unprepared(&format!("{prelude}{}", read(&own, "dump.sql"))).await.unwrap();

    let shown: Value = serde_json::from_str(&read(&own, "shown.json")).unwrap();
    let config: toml::Table = read(&fixtures, "config.toml").parse().unwrap();
    let site = site.env("DOORWARD_SECRETS__KEY", config["secrets"]["key"].as_str().unwrap());
    let env = shown["env"].as_object().unwrap();
    (env.iter().fold(site, |site, (name, value)| site.env(name, value.as_str().unwrap())), shown)
}

on_each_database!(everything_that_the_release_stored_still_works);
async fn everything_that_the_release_stored_still_works(site: Site) {
    let (site, shown) = load(site).await;
    let text = |pointer: &str| shown.pointer(pointer).unwrap().as_str().unwrap();
    for (name, before) in shown["lists"].as_object().unwrap() {
        let (before, now) = (before.as_array().unwrap(), site.list(&[name, "list"]).await);
        assert_eq!(before.len(), now.len(), "{name}");
        for (before, now) in before.iter().zip(&now) {
            assert!(
                before.as_object().unwrap().iter().all(|(key, value)| now[key] == *value),
                "{before} is {now}"
            );
        }
    }
    site.ok(&["check"]).await;

    let api = Api::start().await;
    let address = |url: &str| url.trim_start_matches("http://").to_owned();
    let _relay =
        Relay::start(&address(text("/env/DOORWARD_SOURCES__TEST__BASE_URL")), &address(&api.url)).await;
    let server = site.serve().await;
    let client = |token: &str| Client::new(&server.url, token);
    let status =
        async |token: &str| client(token).request("tools/list", json!({})).send().await.unwrap().status();
    for (token, expected) in
        [("/reader", 200), ("/grant/access_token", 200), ("/revoked", 401), ("/disabled", 401)]
    {
        assert_eq!(status(text(token)).await, expected, "{token}");
    }

    let oauth = Endpoints::at(&server.url);
    let refresh = [("client_id", text("/grant/client_id")), ("refresh_token", text("/grant/refresh_token"))];
    let machine =
        [("client_id", text("/machine/client_id")), ("client_secret", text("/machine/client_secret"))];
    for (grant_type, fields) in [("refresh_token", refresh), ("client_credentials", machine)] {
        let tokens = oauth.post("token", &[("grant_type", grant_type), fields[0], fields[1]]).await;
        assert!(oauth.works(&tokens).await, "{grant_type}");
    }

    let writer = client(text("/writer"));
    for (tool, credential) in
        [("keyed_get_thing", "personal-key"), ("linked_get_thing", "Bearer linked-token")]
    {
        let result = writer.call(tool, json!({ "id": "a" })).await;
        assert_ne!(result["isError"], true, "{result}");
        assert!(api.last().headers().values().any(|value| value == credential), "{tool}");
    }

    assert_eq!(Browser::new(&server).sign_in("editor@example.com", PASSWORD).await.status, 303);
    let mut browser = Browser::new(&server);
    browser.cookies = serde_json::from_value(shown["cookies"].clone()).unwrap();
    let put = async |id: &str| writer.call("put_thing", json!({ "id": id, "count": 1 })).await;
    assert_eq!(link(&put("pending").await), text("/pending_approval"));
    decide(&mut browser, text("/pending_approval"), "allow").await;
    for id in ["allowed", "pending"] {
        assert_ne!(put(id).await["isError"], true, "{id}");
        assert!(api.last().uri().path().ends_with(id));
    }
}
