//! `doorward serve`.

use std::{
    io::{IsTerminal, stdout},
    net::SocketAddr,
    path::Path,
};

use doorward_proto::{scope, tokens::v1::CreatePersonalTokenRequest};
use url::Url;

use super::{source_flags::SourceFlags, welcome};
use crate::{
    config::{self, Config},
    output::print,
    server::{
        Server,
        split::{self, Role},
    },
};

const FIRST_PERSON: &str = "you@localhost";

#[derive(clap::Args)]
pub struct Command {
    /// Run only this role, and reach the others as the [grpc] settings say [default: all, in one process]
    #[arg(long)]
    role: Option<Role>,
    #[command(flatten)]
    source: SourceFlags,
    /// The address to listen on [default: server.listen]
    #[arg(long, value_name = "ADDR", value_parser = config::parse_address)]
    listen: Option<SocketAddr>,
    /// Where clients reach this server [default: server.public_url]
    #[arg(long, value_name = "URL", value_parser = config::parse_url)]
    public_url: Option<Url>,
}

impl Command {
    /// What telemetry calls this process.
    pub fn service_name(&self) -> String {
        let role = self.role.as_ref().and_then(clap::ValueEnum::to_possible_value);
        role.map_or_else(|| "doorward".to_owned(), |role| format!("doorward-{}", role.get_name()))
    }

    pub async fn run(self, config: Config, file: Option<&Path>) -> anyhow::Result<()> {
        let mut config = self.source.apply(config)?;
        let has_address_flag = self.listen.is_some() || self.public_url.is_some();
        config.server.listen = self.listen.unwrap_or(config.server.listen);
        config.server.public_url = self.public_url.or(config.server.public_url);

        if let Some(role) = self.role {
            return split::run(role, &config).await;
        }
        let server = Server::prepare(&config).await?;
        server.stores.tokens.remove_demo().await?;
        let file_flag = file.map(|file| format!(" --config '{}'", file.display())).unwrap_or_default();
        let program = format!("doorward{file_flag}");
        let is_first_run = config.sign_in.uses_passwords() && welcome::is_first_run(&server.stores).await?;
        // Secrets are shown only to someone who is watching: anything else on stdout may be a log.
        match (stdout().is_terminal(), is_first_run) {
            (true, true) => {
                welcome::add_operator(&server.stores, FIRST_PERSON).await?;
                if config.server.listen.ip().is_loopback() {
                    first_run(&server, &program).await?;
                }
                welcome::print_link(&server, FIRST_PERSON).await?;
            }
            (true, false) => later_run(&server, &config, &program, has_address_flag)?,
            (false, true) => {
                tracing::info!("nobody can sign in yet: run `{program} user invite EMAIL --operator`");
            }
            (false, false) => {}
        }
        server.run().await?;
        Ok(())
    }
}

async fn first_run(server: &Server, program: &str) -> anyhow::Result<()> {
    let request = CreatePersonalTokenRequest {
        user: FIRST_PERSON.to_owned(),
        name: "first run".to_owned(),
        ..Default::default()
    };
    let token = welcome::issue_token(&server.stores, request).await?;
    let catalog = server.tools.catalog();
    for source in catalog.sources() {
        source
            .base_url
            .iter()
            .try_for_each(|url| print(format_args!("Calls to {} go to {url}", source.name)))?;
    }
    print(welcome::instructions(&server.mcp_url(), &token))?;
    let hidden = catalog.tools().iter().filter(|tool| !tool.is_read_only()).count();
    if hidden > 0 {
        let noun = if hidden == 1 { "tool" } else { "tools" };
        print(format_args!(
            "This token only reads, so it cannot see {hidden} write {noun}. For one that can:\n\n  \
             {program} token create --user {FIRST_PERSON} --scope {}\n",
            scope::WRITE
        ))?;
    }
    Ok(())
}

/// The first run's token and link are not shown again, so this says how to get others.
fn later_run(server: &Server, config: &Config, program: &str, has_address_flag: bool) -> anyhow::Result<()> {
    let base = server.site().public();
    print(format_args!(
        "Assistants connect to {}, and people sign in at {}\n",
        server.mcp_url(),
        base.url("/")
    ))?;
    if config.sign_in.uses_passwords() {
        let flag = if has_address_flag { format!(" --public-url {}", base.issuer()) } else { String::new() };
        print(format_args!("  To choose a password:  {program} user reset EMAIL{flag}"))?;
    }
    print(format_args!("  To get a token:        {program} token create --user EMAIL"))?;
    print(format_args!("  To see who is there:   {program} user list\n"))
}
