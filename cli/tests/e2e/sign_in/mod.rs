//! The pages: signing in in each of the three ways, consent, and the operator's words.

mod accounts;
mod app;
mod branding;
mod consent;
mod oidc;
pub mod provider;

use serde_json::{Value, json};

use crate::harness::{Client, Process, Site, eventually};

const EDITOR: &str = "editor@example.com";

/// No page calls the API, so there need not be one.
fn configure(site: &Site, tables: &str) {
    site.configure("http://127.0.0.1", tables);
}

async fn serve(site: &Site, tables: &str) -> Process {
    configure(site, tables);
    site.serve().await
}

/// What `serve` says about a configuration that it refuses.
async fn refusal(site: &Site, tables: &str) -> String {
    configure(site, tables);
    site.fails(1, &["serve"]).await
}

async fn status(client: &Client) -> u16 {
    client.request("tools/list", json!({})).send().await.unwrap().status().as_u16()
}

async fn event(site: &Site, name: &str) -> Value {
    eventually(name, async || {
        site.list(&["audit", "list"]).await.into_iter().find(|row| row["event"] == name)
    })
    .await
}

/// Each person's email and memberships, as `email workspace:role …`.
async fn people(site: &Site) -> Vec<String> {
    let describe = |person: &Value| {
        let seats = person["memberships"].as_array().unwrap().iter();
        let seats = seats.map(|seat| format!(" {}:{}", seat["workspace_id"], seat["role"]));
        format!("{}{}", person["email"], seats.collect::<String>()).replace('"', "")
    };
    site.list(&["user", "list"]).await.iter().map(describe).collect()
}
