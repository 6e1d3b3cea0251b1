//! `doorward init`: a short, commented configuration for one API.

use std::{fmt::Write as _, fs, io::Write as _, path::Path};

use anyhow::{Context, ensure};
use doorward_gates::StartingPolicy;
use doorward_support::Secret;
use toml::Value;

use super::{
    init_mcp::McpFlags,
    source_flags::{SOURCE, SourceFlags, is_url},
};
use crate::{
    catalog,
    config::{Config, DEFAULT_FILE, SCHEMA_FILE, schema},
    output::printable,
};

#[derive(clap::Args)]
#[command(mut_arg("openapi", |openapi| openapi.required_unless_present_any(["mcp", "command"])))]
pub struct Command {
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    server: McpFlags,
}

impl Command {
    pub async fn run(self, file: Option<&Path>) -> anyhow::Result<()> {
        let path = file.unwrap_or(Path::new(DEFAULT_FILE));
        ensure!(
            !path.exists(),
            "{} already exists; edit it, or name another file with --config",
            path.display()
        );
        if let Some((text, variables)) = self.server.configuration().await? {
            create_with_schema(path, &text)?;
            eprintln!("Wrote {}, and {SCHEMA_FILE} for your editor.", path.display());
            variables.report();
            eprintln!("Next, see its tools with `doorward tools list`, and run `doorward serve`.");
            return Ok(());
        }
        let config = self.source.apply(Config::without_file()?)?;
        let catalog = catalog::whole(&config)?;
        let api = catalog.sources().first().context("no document was given")?;

        let document = self.source.openapi.clone().unwrap_or_default();
        let remote = is_url(&document);
        let document = if remote { document } else { relative_to(path, document.as_ref())? };
        let base_url = match (&self.source.base_url, &api.base_url) {
            (Some(url), _) => format!("base_url = {}", Value::from(url.as_str())),
            (None, Some(url)) => {
                format!("# base_url = {}  # where the document says the API is", Value::from(url.as_str()))
            }
            (None, None) => {
                "# base_url = \"http://127.0.0.1:9000\"  # required: the document does not say".to_owned()
            }
        };
        let mut text = format!(
            concat!(include_str!("init_head.toml.in"), include_str!("init.toml.in")),
            name = Value::from(printable(&api.title)),
            schema_file = SCHEMA_FILE,
            source = SOURCE,
            openapi = Value::from(document),
            base_url = base_url,
        );
        for (name, secret) in self.source.headers()? {
            let value = match secret {
                Secret::Env(variable) => format!("{{ env = {} }}", Value::from(variable)),
                Secret::File(file) => format!("{{ file = {} }}", Value::from(relative_to(path, &file)?)),
                Secret::Literal(_) => {
                    let variable = format!("API_{}", name.to_uppercase().replace('-', "_"));
                    eprintln!(
                        "The {name} header is not written to the file: put it in the variable {variable}."
                    );
                    format!("{{ env = {} }}", Value::from(variable))
                }
            };
            for table in ["headers", "document_headers"].into_iter().take(if remote { 2 } else { 1 }) {
                writeln!(text, "{table}.{} = {value}", Value::from(name.as_str()))?;
            }
        }
        let policy = StartingPolicy::of(&catalog);
        write_policy(&mut text, &policy)?;
        create_with_schema(path, &text)?;

        eprintln!(
            "Wrote {} with {} tools, and {SCHEMA_FILE} for your editor.",
            path.display(),
            catalog.tools().len()
        );
        let redacted: usize = policy.redact.values().map(|paths| paths.len()).sum();
        if redacted + policy.admin_only.len() > 0 {
            eprintln!(
                "Read its starting policy, which is guessed from names (admin-only tools: {}; redacted fields: {redacted}).",
                policy.admin_only.len()
            );
        }
        let first = if api.base_url.is_none() { "Set base_url in it, then run" } else { "Next, run" };
        eprintln!("{first} `doorward serve`.");
        Ok(())
    }
}

/// `text` ends in the source's table.
fn write_policy(
    text: &mut String,
    StartingPolicy { admin_only, reads, redact }: &StartingPolicy,
) -> std::fmt::Result {
    if !redact.is_empty() {
        writeln!(
            text,
            "\n# Fields that are removed from every reply, at any depth. Take out those that models should see."
        )?;
        writeln!(text, "redact = [")?;
        for (kind, paths) in redact {
            writeln!(text, "  # Each of these looks like {kind}:")?;
            paths.iter().try_for_each(|path| writeln!(text, "  {},", Value::from(path.as_str())))?;
        }
        writeln!(text, "]")?;
    }
    if reads.is_empty() {
        writeln!(text, "# reads = [\"search_*\"]  # operations that use POST but change nothing")?;
    } else {
        writeln!(
            text,
            "\n# These use POST, so they count as writes, but look like reads. List those that change nothing."
        )?;
        writeln!(text, "# reads = [")?;
        reads.iter().try_for_each(|name| writeln!(text, "#   \"{name}\","))?;
        writeln!(text, "# ]")?;
    }
    admin_only
        .iter()
        .try_for_each(|(name, reason)| writeln!(text, "\n[tools.{name}]\nrole = \"admin\"  # {reason}"))
}

fn create_with_schema(path: &Path, text: &str) -> anyhow::Result<()> {
    create(path, text)?;
    let schema_path = path.with_file_name(SCHEMA_FILE);
    if schema_path.exists() { Ok(()) } else { create(&schema_path, &(schema() + "\n")) }
}

fn create(path: &Path, text: &str) -> anyhow::Result<()> {
    let write = || fs::File::create_new(path)?.write_all(text.as_bytes());
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// `target` as the configuration file at `file` must write it.
fn relative_to(file: &Path, target: &Path) -> anyhow::Result<String> {
    let file = std::path::absolute(file)?;
    let dir = file.parent().unwrap_or(&file);
    let dir = dir.canonicalize().with_context(|| format!("cannot write in {}", dir.display()))?;
    let relative =
        if target.is_absolute() { None } else { pathdiff::diff_paths(target.canonicalize()?, dir) };
    Ok(relative.as_deref().unwrap_or(target).display().to_string())
}
