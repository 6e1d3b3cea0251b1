//! The checks of what people meet when they connect: OAuth, the ways to sign in, and the pages.

use doorward_edge::Branding;

use super::Report;
use crate::{config::Config, server};

pub async fn oauth(config: &Config, report: &mut Report) {
    let tokens = match server::validate_oauth(config) {
        Ok(tokens) => tokens,
        Err(error) => return report.error("oauth", error),
    };
    report.ok("oauth", "its settings can be used");
    let subject = "oauth.metadata_documents";
    let fetches = tokens.check_client_documents().await;
    match fetches.iter().find_map(|(url, outcome)| Some((url, outcome.as_ref().err()?))) {
        Some((url, cause)) => report.warn(
            subject,
            format!("{url} cannot be fetched from here: {cause}"),
            "Claude, Claude Code, Codex and VS Code connect with built-in copies. For other clients, allow outbound \
             HTTPS or set HTTPS_PROXY, add `copies`, or set `enabled = false` so that they register instead.",
        ),
        None if fetches.is_empty() => {}
        None => report.ok(subject, "clients' documents can be fetched"),
    }
}

pub async fn ways(config: &Config, report: &mut Report) {
    let sign_in = match server::sign_in(config) {
        Ok(sign_in) => sign_in,
        Err(error) => return report.error("sign_in", error),
    };
    report.ok("sign_in", "its settings can be used");
    for (id, answer) in sign_in.ask_providers().await {
        let subject = format!("sign_in.oidc.{id}");
        match answer {
            Ok(()) => report.ok(&subject, "the provider publishes its metadata and keys"),
            Err(cause) => {
                report.fail(&subject, cause, "Check `issuer`, and that it can be reached from here.")
            }
        }
    }
}

pub fn branding(config: &Config, report: &mut Report) {
    match Branding::load(&config.branding, &config.dir) {
        Ok(_) => report.ok("branding", "its logo and words can be used"),
        Err(problem) => report.error("branding", anyhow::Error::msg(problem)),
    }
}
