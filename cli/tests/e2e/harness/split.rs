//! One process for each role, with the tokens and method lists of the Helm chart.

use std::{collections::BTreeMap, sync::LazyLock};

use doorward_channel::Channel;
use doorward_grpc::{Network, Settings};
use serde::Deserialize;
use serde_json::json;

use super::{Api, Client, Process, Site, Stack, eventually};

#[derive(Deserialize)]
pub struct Caller {
    /// By the role that serves them.
    pub methods: BTreeMap<String, Vec<String>>,
}

pub static CALLERS: LazyLock<BTreeMap<String, Caller>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Values {
        callers: BTreeMap<String, Caller>,
    }
    let values = include_str!("../../../../deploy/helm/doorward/values.yaml");
    serde_saphyr::from_str::<Values>(values).unwrap().callers
});

/// The roles behind the edge.
pub struct Backends {
    /// By role.
    pub processes: BTreeMap<&'static str, Process>,
    addresses: BTreeMap<&'static str, String>,
}

impl Backends {
    /// As `caller`, which is a role, or `outsider`, who may call every method.
    pub fn connect(&self, caller: &str, role: &str) -> Channel {
        let settings: Settings =
            toml::from_str(&format!("tools = 'http://{}'", self.addresses[role])).unwrap();
        let network = Network::new(&settings, Some(&caller.into()), "".as_ref()).unwrap();
        network.connect("the test's URL", &settings.tools).unwrap().with_deadline(super::PATIENCE)
    }
}

/// Not likely to be taken before it is used: it is below the ports that systems hand out themselves.
fn free_address() -> String {
    let try_one = || {
        let port = 10_000 + uuid::Uuid::new_v4().as_u128() % 20_000;
        std::net::TcpListener::bind(format!("127.0.0.1:{port}")).ok()?.local_addr().ok()
    };
    std::iter::repeat_with(try_one).flatten().next().unwrap().to_string()
}

impl Stack {
    /// As [`Stack::start`], on a PostgreSQL site. `server` is the edge, which has no database or key.
    pub async fn start_split(site: Site, more: &str) -> (Self, Backends) {
        let api = Api::start().await;
        site.configure(&api.url, more);
        let token = site.person("editor", "mcp:write").await;
        let edge = free_address();
        let addresses = BTreeMap::from(["tokens", "tools", "audit"].map(|role| (role, free_address())));
        let mut site = site.env("DOORWARD_SERVER__PUBLIC_URL", &format!("http://{edge}"));
        for (role, address) in &addresses {
            site = site.env(&format!("DOORWARD_GRPC__{role}"), &format!("http://{address}"));
        }
        let command = |role: &str| {
            let mut command = site.command(&["serve", "--role", role]);
            command.env("DOORWARD_SECRETS__SERVICE_TOKEN", role);
            let lists =
                CALLERS.iter().filter_map(|(name, it)| Some((name.as_str(), json!(it.methods.get(role)?))));
            for (name, methods) in lists.chain([("outsider", json!(["*"]))]) {
                command.env(
                    format!("DOORWARD_GRPC__CALLERS__{name}"),
                    format!("{{ token = '{name}', methods = {methods} }}"),
                );
            }
            if role == "tools" {
                command.env("DOORWARD_SECRETS__KEY", "t".repeat(32));
            } else if role != "tokens" {
                command.env_remove("DOORWARD_SECRETS__KEY");
            }
            match addresses.get(role) {
                Some(address) => command.env("DOORWARD_GRPC__LISTEN", address),
                None => command.env("DOORWARD_SERVER__LISTEN", &edge).env_remove("DOORWARD_DATABASE__URL"),
            };
            command
        };
        let server = Process::start(command("edge"), None).await;
        let mut processes = BTreeMap::new();
        for role in ["tools", "tokens", "audit"] {
            processes.insert(role, Process::start(command(role), None).await);
        }
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        for origin in processes.values().map(|it| it.url.clone()).chain([format!("http://{edge}")]) {
            let ask =
                async || http.get(format!("{origin}/readyz")).send().await.ok()?.error_for_status().ok();
            eventually("every role is ready", ask).await;
        }
        (
            Self { client: Client::new(&server.url, &token), server, site, api },
            Backends { processes, addresses },
        )
    }
}
