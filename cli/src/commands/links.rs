//! The one-time links of invitations and password resets.

use std::time::Duration;

use anyhow::ensure;
use doorward_channel::Channel;
use doorward_edge::page_path;
use doorward_proto::tokens::v1::CreateSignInLinkRequest;
use doorward_protocol::Base;
use doorward_support::duration;
use url::Url;

use crate::{
    config::{self, Config},
    output,
};

pub struct Links {
    pub base: Base,
    pub lifetime: Duration,
}

/// Where a link leads. A server that was given its address by a flag has none in the configuration.
#[derive(clap::Args)]
pub struct Destination {
    /// Where people reach the server [default: server.public_url]
    #[arg(long, value_name = "URL", value_parser = config::parse_url)]
    public_url: Option<Url>,
}

impl Destination {
    /// Fails if a link could not be used, so that nobody is added in vain.
    pub fn links(self, config: &Config, lifetime: Duration) -> anyhow::Result<Links> {
        ensure!(config.sign_in.uses_passwords(), "a link sets a password, and sign_in.passwords is off");
        let mut config = config.clone();
        config.server.public_url = self.public_url.or(config.server.public_url);
        if config.server.public_url.is_none() {
            eprintln!(
                "The link will open only on this machine; if the server has a public URL, pass --public-url."
            );
        }
        Ok(Links { base: config.site(config.server.listen)?.public().clone(), lifetime })
    }
}

impl Links {
    pub async fn create(&self, tokens: Channel, user: String) -> anyhow::Result<String> {
        let request = CreateSignInLinkRequest { user, lifetime: self.lifetime.try_into().ok() };
        let code = tokens.directory().create_sign_in_link(request).await?.into_inner().code;
        Ok(self.url(&code))
    }

    pub fn url(&self, code: &str) -> String {
        format!("{}?code={code}", self.base.url(page_path::LINK))
    }

    pub fn print(&self, link: String) -> anyhow::Result<()> {
        eprintln!(
            "Send them this link privately. It works once, within {}.",
            duration::written(self.lifetime)
        );
        output::print(link)
    }
}
