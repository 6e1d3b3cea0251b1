//! Each provider's block in `docs/providers.md`, against a stand-in that behaves as that provider does.

mod access_tokens;
mod claims;
mod id_jag;
mod internet;
mod offline;
mod profiles;
mod stand_in;
mod suite;

use serde_json::{Value, json};

use self::{profiles::Profile, stand_in::StandIn};
use crate::harness::{Api, Browser, Client, Page, Process, Site, eventually};

const PERSON: &str = "editor@example.com";

/// A server that is configured as the manual says, and its provider.
struct Setup {
    server: Process,
    site: Site,
    api: Api,
    provider: StandIn,
    /// The provider's id in the configuration.
    id: String,
}

impl Setup {
    /// `more` follows the manual's block, in its table.
    async fn start(site: Site, profile: Profile, more: &str) -> Self {
        let config = format!("{}{more}", profile.documented_block());
        Self::with_config(site, profile, &config).await
    }

    async fn with_config(site: Site, profile: Profile, config: &str) -> Self {
        let tables = json!(config.parse::<toml::Table>().unwrap());
        let (id, table) = match tables["sign_in"]["oidc"].as_object() {
            Some(providers) => providers.iter().next().map(|(id, table)| (id.clone(), table)).unwrap(),
            None => (String::new(), &tables["sources"]["test"]["auth"]),
        };
        let provider = StandIn::new(profile, table);
        let site = internet::serve(site, provider.routes()).await.env("CLIENT_SECRET", stand_in::SECRET);
        let api = Api::start().await;
        site.configure(&api.url, config);
        Self { server: site.serve().await, site, api, provider, id }
    }

    /// The page on which the provider's person ends up.
    async fn sign_in(&self) -> Page {
        let mut browser = Browser::new(&self.server);
        let to_provider = browser.get(&format!("/sign-in/oidc/{}", self.id)).await.location();
        browser.open(&self.provider.authorize(&to_provider)).await
    }

    /// Signs [`PERSON`] in, and gives them a personal token.
    async fn enter(&self) -> Client {
        self.sign_in().await.assert(200, PERSON);
        self.client(&self.site.token(PERSON, "mcp:write").await)
    }

    fn client(&self, token: &str) -> Client {
        Client::new(&self.server.url, token)
    }

    fn issuer(&self) -> &str {
        self.server.url.trim_end_matches("/mcp")
    }

    /// Waits until the server has acted on an answer that the provider gave after now.
    async fn recheck(&self) {
        let enough = self.provider.state().refreshes + 2;
        eventually("two rechecks", async || (self.provider.state().refreshes >= enough).then_some(())).await;
    }

    async fn events(&self, name: &str) -> Vec<Value> {
        let mut rows = self.site.list(&["audit", "list", "--limit", "1000"]).await;
        rows.retain(|row| row["event"] == name);
        rows
    }

    async fn event(&self, name: &str) -> Value {
        eventually(name, async || self.events(name).await.into_iter().next()).await
    }

    /// Of the only person, as `workspace:role`.
    async fn memberships(&self) -> Vec<String> {
        let people = self.site.list(&["user", "list"]).await;
        let [person] = people.as_slice() else { panic!("expected one person: {people:?}") };
        let describe = |it: &Value| format!("{}:{}", it["workspace_id"], it["role"]).replace('"', "");
        person["memberships"].as_array().unwrap().iter().map(describe).collect()
    }
}

const RECHECK_OFTEN: &str = "\n[sign_in]\nrecheck_interval = '50ms'\n";

async fn status(client: &Client) -> u16 {
    client.request("tools/list", json!({})).send().await.unwrap().status().as_u16()
}

async fn loses_access(client: &Client) {
    eventually("the token is refused", async || (status(client).await == 401).then_some(())).await;
}

async fn get_thing(client: &Client) -> Value {
    client.call("get_thing", json!({ "id": "1" })).await
}

async fn can_write(client: &Client) -> bool {
    client.tool_names().await.iter().any(|name| name == "put_thing")
}

/// `base` with the members of `changes`, of which a null removes one.
fn changed(base: &Value, changes: &Value) -> Value {
    let mut members = base.as_object().cloned().unwrap_or_default();
    members.extend(changes.as_object().cloned().unwrap_or_default());
    members.retain(|_, value| !value.is_null());
    members.into()
}
