//! The checks of what people meet when they connect: OAuth, the ways to sign in, and the pages.

use doorward_edge::Branding;

use super::Report;
use crate::{config::Config, server};

pub fn oauth(config: &Config, report: &mut Report) {
    match server::validate_oauth(config) {
        Ok(()) => report.ok("oauth", "its settings can be used"),
        Err(error) => report.error("oauth", error),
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
