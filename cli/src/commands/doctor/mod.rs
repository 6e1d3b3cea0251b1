//! `doorward doctor`: checks a deployment from where it is run, changes nothing, and says what to fix.

mod reach;
mod scripts;
mod sign_in;
mod storage;
mod webhooks;

use std::fmt::Display;

use crate::{
    config::Config,
    output::{self, print},
    server::split::Role,
};

#[derive(clap::Args)]
pub struct Command {
    /// Check only what this role needs, since its process may lack the secrets of the others
    #[arg(long)]
    role: Option<Role>,
}

impl Command {
    pub async fn run(self, config: &Config) -> anyhow::Result<()> {
        let runs = |role| self.role.is_none_or(|chosen| chosen == role);
        let mut report = Report::default();
        report.ok("config", "every key is known");
        if runs(Role::Tokens) || runs(Role::Tools) {
            storage::key(config, &mut report);
            sign_in::oauth(config, &mut report).await;
            sign_in::ways(config, &mut report).await;
        }
        if self.role != Some(Role::Edge) {
            storage::database(config, self.role.is_some(), &mut report).await;
        }
        if runs(Role::Audit) {
            webhooks::check(config, &mut report).await;
        }
        reach::services(config, self.role, &mut report).await;
        if runs(Role::Tools) {
            reach::sources(config, &mut report).await;
            scripts::workers(config, &mut report).await;
        }
        if runs(Role::Edge) {
            sign_in::branding(config, &mut report);
            reach::tls(config, &mut report);
            reach::public_url(config, &mut report).await;
        }
        print(report.lines.join("\n"))?;
        anyhow::ensure!(report.failures == 0, "{} of the checks failed", report.failures);
        Ok(())
    }
}

#[derive(Default)]
struct Report {
    lines: Vec<String>,
    failures: usize,
}

impl Report {
    fn ok(&mut self, subject: &str, finding: impl Display) {
        self.add("ok", subject, finding);
    }

    fn warn(&mut self, subject: &str, finding: impl Display, advice: &str) {
        self.add("warn", subject, finding);
        self.lines.push(format!("      {advice}"));
    }

    fn fail(&mut self, subject: &str, finding: impl Display, advice: &str) {
        self.failures += 1;
        self.add("FAIL", subject, finding);
        self.lines.push(format!("      {advice}"));
    }

    /// For an error whose own text says what to change.
    fn error(&mut self, subject: &str, error: impl Into<anyhow::Error>) {
        self.failures += 1;
        self.add("FAIL", subject, output::explain(&error.into()));
    }

    fn add(&mut self, verdict: &str, subject: &str, finding: impl Display) {
        self.lines.push(output::printable(&format!("{verdict:<5} {subject}: {finding}")));
    }
}
