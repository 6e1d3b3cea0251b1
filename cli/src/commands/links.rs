//! The one-time links of invitations and password resets.

use std::time::Duration;

use anyhow::ensure;
use doorward_edge::page_path;
use doorward_proto::{Base, Channel, tokens::v1::CreateSignInLinkRequest};

use crate::{config::Config, output};

pub struct Links {
    pub base: Base,
    pub lifetime: Duration,
}

impl Links {
    /// Fails if a link could not be used, so that nobody is added in vain.
    pub fn new(config: &Config, lifetime: Duration) -> anyhow::Result<Self> {
        ensure!(config.sign_in.uses_passwords(), "a link sets a password, and sign_in.passwords is off");
        Ok(Self { base: config.site(config.server.listen)?.public().clone(), lifetime })
    }

    pub async fn create(&self, tokens: Channel, user: String) -> anyhow::Result<String> {
        let request = CreateSignInLinkRequest { user, lifetime: self.lifetime.try_into().ok() };
        let code = tokens.directory().create_sign_in_link(request).await?.into_inner().code;
        Ok(format!("{}?code={code}", self.base.url(page_path::LINK)))
    }

    pub async fn print(&self, tokens: Channel, user: String) -> anyhow::Result<()> {
        let link = self.create(tokens, user).await?;
        let lifetime = humantime::format_duration(self.lifetime);
        eprintln!("Send them this link privately. It works once, within {lifetime}.");
        output::print(link)
    }
}
