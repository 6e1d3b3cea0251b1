//! Whether this machine can run scripts.

use super::Report;
use crate::config::Config;

const ADVICE: &str = "Run on Linux 5.13 or later, where Landlock and seccomp filters are allowed.";

pub async fn workers(config: &Config, report: &mut Report) {
    let is_asked_for = config.surface.scripts == Some(true) || !config.scripts.is_empty();
    if config.surface.scripts == Some(false) && !is_asked_for {
        return;
    }
    match doorward_tools::check_workers().await {
        Ok(()) => report.ok("scripts", "they run in confined workers"),
        Err(why) if is_asked_for => report.fail("scripts", format!("they are off: {why}"), ADVICE),
        Err(why) => report.warn("scripts", format!("they are off: {why}"), ADVICE),
    }
}
