//! Prints a gate's findings: for a terminal, as JSON, or as GitHub annotations.

use std::{
    env,
    path::{self, Path, PathBuf},
};

use doorward_gates::{Finding, Level};

use crate::output::{self, List, printable};

#[derive(clap::Args, Clone, Copy)]
#[group(skip)]
pub struct Report {
    #[command(flatten)]
    list: List,
    /// Print GitHub Actions annotations [default: when GITHUB_ACTIONS is true]
    #[arg(long, conflicts_with = "json")]
    github: bool,
}

impl Report {
    /// Fails if the gate could not run, or if a finding is an error. `config` is the configuration's file.
    pub fn print(self, outcome: anyhow::Result<Vec<Finding>>, config: &Path) -> anyhow::Result<()> {
        let is_github = self.github || env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
        let (findings, failure) = match outcome {
            Ok(findings) => (findings, None),
            Err(error) if is_github || self.list.json => {
                (vec![Finding::error("invalid", format!("{error:#}"))], Some(error))
            }
            Err(error) => return Err(error),
        };
        let printed = if self.list.json {
            self.list.print(&[], &findings)
        } else if is_github {
            print_lines(findings.iter().map(|finding| annotation(finding, config)))
        } else {
            print_lines(
                findings.iter().filter(|finding| !is_verdict(finding)).map(|finding| line(finding, config)),
            )
        };
        // The verdict comes first: a closed pipe must not pass a gate.
        let errors = || findings.iter().filter(|finding| finding.level == Level::Error);
        let mut verdicts: Vec<_> =
            errors().filter(|one| is_verdict(one)).map(|one| printable(&one.message)).collect();
        match errors().count() - verdicts.len() {
            0 => {}
            1 => verdicts.push("the gate found 1 error".into()),
            count => verdicts.push(format!("the gate found {count} errors")),
        }
        match failure {
            Some(error) => Err(error),
            None if verdicts.is_empty() => printed,
            None => anyhow::bail!("{}", verdicts.join("\nerror: ")),
        }
    }
}

/// An error about the surface as a whole, which is the command's own last word.
fn is_verdict(finding: &Finding) -> bool {
    finding.level == Level::Error && matches!(finding.code, "version" | "drift" | "unusable")
}

fn print_lines(lines: impl Iterator<Item = String>) -> anyhow::Result<()> {
    let text = lines.collect::<Vec<_>>().join("\n");
    if text.is_empty() { Ok(()) } else { output::print(text) }
}

fn line(finding: &Finding, config: &Path) -> String {
    let label = match (finding.level, finding.code) {
        (_, class @ ("breaking" | "widening" | "compatible")) => format!("{class:<10}  "),
        (Level::Notice, _) => String::new(),
        (level, code) => format!("{level}[{code}] "),
    };
    let file = finding.file.as_deref().map(|file| config.with_file_name(file).display().to_string());
    let place = match (file, finding.line) {
        (Some(file), Some(line)) => format!(" ({file}:{line})"),
        (Some(file), None) => format!(" ({file})"),
        (None, _) => String::new(),
    };
    let fix = finding.fix.iter().flat_map(|fix| fix.lines()).map(|line| format!("\n    {}", printable(line)));
    printable(&format!("{label}{}{place}", sentence(finding))) + &fix.collect::<String>()
}

fn sentence(Finding { subject, message, .. }: &Finding) -> String {
    subject.as_ref().map_or_else(|| message.clone(), |subject| format!("{subject}: {message}"))
}

/// A workflow command. Others' text can neither end it nor add a property.
fn annotation(finding: &Finding, config: &Path) -> String {
    let data = |text: &str| printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"));
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let file = finding.file.as_deref().map_or_else(|| config.to_owned(), |file| config.with_file_name(file));
    let file =
        property(&in_repository(&file).unwrap_or(file).to_string_lossy().replace(path::MAIN_SEPARATOR, "/"));
    let message = sentence(finding) + &finding.fix.as_ref().map(|fix| format!("\n{fix}")).unwrap_or_default();
    let line = finding.line.map(|line| format!(",line={line}")).unwrap_or_default();
    format!("::{} file={file}{line},title={}::{}", finding.level, finding.code, data(&message))
}

/// GitHub places an annotation by its path from the repository's root, whatever the step's directory.
fn in_repository(file: &Path) -> Option<PathBuf> {
    let root = Path::new(&env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok()?;
    Some(file.canonicalize().or_else(|_| path::absolute(file)).ok()?.strip_prefix(root).ok()?.into())
}
