//! `doorward generate`, `check`, `lint` and `coverage`.

mod app;
mod report;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use doorward_catalog::Catalog;
use doorward_catalog::Snapshots;
use doorward_gates::{
    self as gates, CommittedFiles, Finding, LOCK_FILE, Level, Lock, MANIFEST_FILE, Manifest,
};
use doorward_proto::tokens::v1::FindCallerRequest;
use doorward_tools::Settings;

use self::report::Report;
use super::source_flags::SourceFlags;
use crate::{config::Config, lock, server::Stores};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write doorward.manifest.json and doorward.lock beside the configuration
    ///
    /// Prints each change, classed as breaking, compatible or widening. A changed surface is refused until
    /// `surface.version` goes up. Documents at URLs are fetched and copied into the manifest, so that the other
    /// gates need no network. Commit both files: `serve` shows models only what they hold.
    Generate {
        /// Use the manifest's copies of remote documents, and fetch nothing
        #[arg(long)]
        offline: bool,
        /// Ask the MCP servers that list tools only to a linked account with this person's accounts
        #[arg(long, value_name = "EMAIL", conflicts_with = "offline")]
        user: Option<String>,
        #[command(flatten)]
        report: Report,
    },
    /// Fail if the surface differs from the manifest and the lock
    ///
    /// Prints each change, classed as breaking, compatible or widening, and says what to edit. A missing or
    /// broken manifest or lock fails too. Documents at URLs are read from the manifest.
    Check {
        /// Fetch remote documents, to learn whether they have changed
        #[arg(long)]
        fetch: bool,
        #[command(flatten)]
        report: Report,
    },
    /// Fail on what clients refuse, and on secrets that are not redacted
    ///
    /// Looks at names, titles, descriptions, hints and schema sizes, at operations that look like reads or
    /// as if only admins should have them, and at reply fields that look like secrets or personal identifiers.
    /// Prints the TOML that fixes a finding, the constraints that examples lift, and the list's size in tokens.
    /// To accept a finding, name its rule and its tool (or tool:field) in the configuration:
    ///
    ///   [lint.allow]
    ///   secret-field = ["create_key:token"]
    #[command(verbatim_doc_comment)]
    Lint {
        /// Fail on warnings too
        #[arg(long)]
        strict: bool,
        #[command(flatten)]
        source: SourceFlags,
        #[command(flatten)]
        report: Report,
    },
    /// Fail unless every route is a tool or excluded with a reason, and every tool has a route
    ///
    /// Routes come from the OpenAPI documents, unless a list or a Next.js app is named:
    ///
    ///   [coverage]
    ///   routes = "routes.txt"   # METHOD /path on each line
    ///   next = "app"
    ///   exclude = { "GET /healthz" = "for the load balancer" }
    ///   actions = { "app/actions.ts#save" = "save_document" }
    ///   exclude_actions = { "app/actions.ts#signOut" = "only for browsers" }
    #[command(verbatim_doc_comment)]
    Coverage {
        /// A list of routes, or - for standard input [default: coverage.routes]
        #[arg(long, value_name = "FILE")]
        routes: Option<PathBuf>,
        /// The app folder of a Next.js project [default: coverage.next]
        #[arg(long, value_name = "FOLDER")]
        next: Option<PathBuf>,
        #[command(flatten)]
        report: Report,
    },
}

impl Command {
    pub async fn run(self, config: anyhow::Result<Config>, file: &Path) -> anyhow::Result<()> {
        let config = match (&self, config) {
            (Self::Generate { user: Some(user), .. }, Ok(config)) => with_accounts_of(user, config).await,
            (_, config) => config,
        };
        let (Self::Generate { report, .. }
        | Self::Check { report, .. }
        | Self::Lint { report, .. }
        | Self::Coverage { report, .. }) = self;
        report.print(config.and_then(|config| self.findings(config)), file)
    }

    fn findings(self, config: Config) -> anyhow::Result<Vec<Finding>> {
        let config = &match &self {
            Self::Lint { source, .. } => source.apply(config)?,
            _ => config,
        };
        anyhow::ensure!(
            !config.sources.is_empty(),
            "there is no API to look at: run `doorward init --openapi FILE`"
        );
        let committed = CommittedFiles {
            manifest: lock::read(&config.dir.join(MANIFEST_FILE)).and_then(|bytes| Manifest::parse(&bytes)),
            lock: lock::read(&config.dir.join(LOCK_FILE)).and_then(|bytes| Lock::parse(&bytes)),
        };
        match self {
            Self::Generate { offline, .. } => {
                let current = manifest(config, &committed, !offline)?;
                let mut findings = committed.review(&current);
                if findings.iter().all(|finding| finding.level != Level::Error) {
                    write(config, MANIFEST_FILE, &current.render())?;
                    write(config, LOCK_FILE, &Lock::of(&current).render())?;
                    findings.push(summary(config, "are written for"));
                }
                Ok(findings)
            }
            Self::Check { fetch, .. } => {
                let mut findings = committed.check(&manifest(config, &committed, fetch)?);
                if findings.is_empty() {
                    findings.push(summary(config, "are up to date at"));
                }
                Ok(findings)
            }
            Self::Lint { strict, .. } => {
                let mut findings = gates::lint(&catalog(config, &committed)?, &config.lint);
                let warnings =
                    findings.iter_mut().filter(|finding| strict && finding.level == Level::Warning);
                warnings.for_each(|finding| finding.level = Level::Error);
                Ok(findings)
            }
            Self::Coverage { routes, next, .. } => {
                let app = app::read(config, routes, next)?;
                Ok(gates::coverage(&catalog(config, &committed)?, &config.coverage, app.as_ref()))
            }
        }
    }
}

/// Has each source that takes a person's own account asked with that of `user`.
async fn with_accounts_of(user: &str, mut config: Config) -> anyhow::Result<Config> {
    let tokens = Stores::open(&config).await?.able_to_refresh_logins(&config)?.console();
    let person = FindCallerRequest { user: user.to_owned(), ..Default::default() };
    let caller =
        tokens.clone().directory().find_caller(person).await?.into_inner().caller.unwrap_or_default();
    for (source, table) in config.tool_settings()?.sources.values().zip(config.sources.values_mut()) {
        let lent = doorward_tools::linked_credential(source, &tokens, &caller).await?;
        if table.command.is_some() { &mut table.env } else { &mut table.document_headers }.extend(lent);
    }
    Ok(config)
}

/// Before the first `generate` there is no snapshot to run against. Even then, no program is run.
fn catalog(config: &Config, committed: &CommittedFiles) -> anyhow::Result<Catalog> {
    let is_first = matches!(committed.manifest, Err(gates::FileError::Missing));
    let fetch =
        config.sources_are_given || (is_first && config.sources.values().all(|it| it.command.is_none()));
    Ok(load(config, &config.tool_settings()?, committed, fetch)?.0)
}

fn manifest(config: &Config, committed: &CommittedFiles, fetch: bool) -> anyhow::Result<Manifest> {
    let (catalog, snapshots) = load(config, &config.tool_settings()?, committed, fetch)?;
    let surface = &config.surface;
    let mut manifest =
        Manifest::new(&catalog, surface.version, &surface.name, surface.instructions.as_deref());
    manifest.snapshots = snapshots;
    Ok(manifest)
}

/// The catalogue, and a snapshot of each remote document that went into it.
fn load(
    config: &Config,
    settings: &Settings,
    committed: &CommittedFiles,
    fetch: bool,
) -> anyhow::Result<(Catalog, Snapshots)> {
    let none = Snapshots::default();
    let stored = committed.manifest.as_ref().map_or(&none, |manifest| &manifest.snapshots);
    doorward_tools::load_with_snapshots(settings, stored, fetch).map_err(|error| config.locate(error))
}

fn summary(config: &Config, state: &str) -> Finding {
    let message = format!("{MANIFEST_FILE} and {LOCK_FILE} {state} version {}", config.surface.version);
    Finding::new(Level::Notice, "summary", message)
}

/// In one step, since a running server may be reading the file.
fn write(config: &Config, name: &str, text: &str) -> anyhow::Result<()> {
    let path = config.dir.join(name);
    let draft = path.with_added_extension("new");
    let written = fs::write(&draft, text);
    written
        .and_then(|()| fs::rename(&draft, &path))
        .with_context(|| format!("cannot write {}", path.display()))
}
