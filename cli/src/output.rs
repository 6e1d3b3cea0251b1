//! What commands print: results on stdout, messages on stderr.

use std::{
    io::{self, BufWriter, Write},
    process::ExitCode,
};

use comfy_table::{Table, presets};
use doorward_proto::Timestamp;
use serde::Serialize;
use serde_json::Value;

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
        if self.json {
            return print(serde_json::to_string_pretty(&rows.into_iter().collect::<Vec<_>>())?);
        }
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(columns.iter().map(|name| name.to_uppercase()));
        for row in rows {
            let row = serde_json::to_value(row)?;
            table.add_row(columns.iter().map(|name| cell(&row[name])));
        }
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        print(table.trim_fmt())
    }

    /// Prints one row of a list that has no end.
    pub fn print_line(self, columns: &[&str], row: &Value) -> anyhow::Result<()> {
        if self.json {
            return print(row);
        }
        print(columns.iter().map(|name| cell(&row[name])).collect::<Vec<_>>().join("  "))
    }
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
    text.chars()
        .map(|char| if char.is_control() { char.escape_default().to_string() } else { char.into() })
        .collect()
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
