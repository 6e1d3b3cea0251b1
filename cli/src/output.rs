//! What commands print: results on stdout, messages on stderr.

use std::{
    io::{self, BufWriter, Write},
    process::ExitCode,
};

use doorward_proto::Timestamp;
use serde::{Serialize, Serializer as _};
use serde_json::Value;
use tabwriter::TabWriter;

/// How a command prints a list.
#[derive(clap::Args, Clone, Copy)]
#[group(skip)]
pub struct List {
    /// Print one JSON array
    #[arg(long)]
    pub json: bool,
}

impl List {
    /// Prints `rows` whole as JSON, or the fields that `columns` names as a table.
    pub fn print<Row: Serialize>(
        self,
        columns: &[&str],
        rows: impl IntoIterator<Item = Row>,
    ) -> anyhow::Result<()> {
        let mut stdout = BufWriter::new(io::stdout().lock());
        if self.json {
            serde_json::Serializer::pretty(&mut stdout).collect_seq(rows).map_err(io::Error::from)?;
            writeln!(stdout)?;
        } else {
            let mut table = TabWriter::new(&mut stdout).minwidth(0).padding(2);
            writeln!(table, "{}", columns.join("\t").to_uppercase())?;
            for row in rows {
                writeln!(table, "{}", cells(columns, &serde_json::to_value(row)?).join("\t"))?;
            }
            table.flush()?;
        }
        Ok(stdout.flush()?)
    }

    /// Prints one row of a list that has no end.
    pub fn print_line(self, columns: &[&str], row: &Value) -> anyhow::Result<()> {
        if self.json {
            return print(row);
        }
        print(cells(columns, row).join("  "))
    }
}

fn cells(columns: &[&str], row: &Value) -> Vec<String> {
    columns.iter().map(|name| cell(&row[name])).collect()
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::String(text) => printable(text),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// Someone else's text, with no way to move the cursor or start a line of its own.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for char in text.chars() {
        if char.is_control() { shown.extend(char.escape_default()) } else { shown.push(char) }
    }
    shown
}

/// RFC 3339, to the second.
pub fn time(time: Option<Timestamp>) -> Option<String> {
    time.map(|time| Timestamp { nanos: 0, ..time }.to_string())
}

/// Like `println!`, but a closed pipe is an error and not a panic.
pub fn print(result: impl std::fmt::Display) -> anyhow::Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    writeln!(stdout, "{result}")?;
    Ok(stdout.flush()?)
}

pub fn report(error: &anyhow::Error) -> ExitCode {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if let Some(misuse) = error.downcast_ref::<clap::Error>() {
        misuse.exit();
    }
    eprintln!("error: {}", explain(error));
    ExitCode::FAILURE
}

/// An error and its causes.
pub fn explain(error: &anyhow::Error) -> String {
    let mut parts = Vec::<String>::new();
    for cause in error.chain() {
        let text =
            cause.downcast_ref::<tonic::Status>().map_or_else(|| cause.to_string(), |it| it.message().into());
        // Many errors already quote their cause.
        if !parts.iter().any(|part| part.contains(&text)) {
            parts.push(text);
        }
    }
    parts.join(": ")
}
