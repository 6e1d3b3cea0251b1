//! `doorward demo`: the bundled notes API, served the way any other API would be.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::ensure;
use doorward_notes::Verifier;
use doorward_proto::{scope, tokens::v1::CreatePersonalTokenRequest};
use doorward_tokens::DEMO_PERSON;
use doorward_tools::{Auth, SourceTable};
use tokio::net::TcpListener;

use super::welcome;
use crate::{
    config::{self, Config, DEFAULT_FILE},
    output::print,
    server::{Server, Stores},
};

/// The name of the source, which is also the audience of its identity tokens.
const SOURCE: &str = "notes";
const TOKEN_LIFETIME: Duration = Duration::from_secs(24 * 3600);

#[derive(clap::Args)]
pub struct Command {
    /// The address to listen on [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR", value_parser = config::parse_address)]
    listen: Option<SocketAddr>,
}

impl Command {
    pub async fn run(self, file: Option<&Path>) -> anyhow::Result<()> {
        let mut config = if file.is_some() { Config::load(file)? } else { Config::without_file()? };
        let is_beside_a_deployment = file.is_none() && Path::new(DEFAULT_FILE).exists();
        if is_beside_a_deployment || !is_free(&config).await? {
            config.server.data_dir.push("demo");
            ensure!(
                is_free(&config).await?,
                "`doorward serve` has used this database, and the demo would add an operator to it: \
                 leave out database.url, or name an empty database"
            );
        }
        config.server.listen = self.listen.unwrap_or(config.server.listen);
        config.surface.name = "Notes".to_owned();
        if file.is_none() {
            config.branding.name.clone_from(&config.surface.name);
        }
        let verifier = Arc::new(Verifier::default());
        let example = Config::from_table(doorward_notes::CONFIG.parse()?)?;
        config.prompts.extend(example.prompts);
        config.resources.extend(example.resources);
        config.give_sources([(SOURCE.to_owned(), start_notes(verifier.clone()).await?)].into());
        config.budgets = example.budgets.into_iter().chain(config.budgets).collect();
        config.tools = example.tools.into_iter().chain(config.tools).collect();

        let server = Server::prepare(&config).await?;
        verifier.trust(server.site().public().issuer(), &local_url(server.address()?), SOURCE);
        welcome::add_operator(&server.stores, DEMO_PERSON).await?;
        welcome::enable_demo_person(&server.stores, true).await?;
        let request = CreatePersonalTokenRequest {
            user: DEMO_PERSON.to_owned(),
            name: "demo".to_owned(),
            scopes: vec![scope::WRITE.to_owned()],
            lifetime: TOKEN_LIFETIME.try_into().ok(),
            ..Default::default()
        };
        let token = welcome::issue_token(&server.stores, request).await?;
        print(welcome::instructions(&server.mcp_url(), &token))?;
        if config.sign_in.uses_passwords() {
            welcome::print_link(&server, DEMO_PERSON).await?;
        }
        print(
            "Then ask: \"What is in my notes?\" The token works for a day, or until you stop the demo with Ctrl-C.",
        )?;
        let stores = server.run().await?;
        welcome::enable_demo_person(&stores, false).await?;
        welcome::revoke_token(&stores, token).await
    }
}

async fn is_free(config: &Config) -> anyhow::Result<bool> {
    Ok(Stores::open(config).await?.tokens.is_free_for_demo().await?)
}

/// The public URL may lead to a proxy that this machine cannot reach.
fn local_url(mut bound: SocketAddr) -> String {
    if bound.ip().is_unspecified() {
        bound.set_ip(if bound.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("http://{bound}")
}

/// Starts the notes API on a port of its own.
async fn start_notes(verifier: Arc<Verifier>) -> anyhow::Result<SourceTable> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let embeddings = doorward_notes::Embeddings::from_env()?;
    tokio::spawn(axum::serve(listener, doorward_notes::router(verifier, embeddings)).into_future());
    Ok(SourceTable {
        openapi: Some(format!("http://{address}/openapi.yaml")),
        auth: Some(Auth::Identity { audience: Some(SOURCE.to_owned()), header: None }),
        ..Default::default()
    })
}
