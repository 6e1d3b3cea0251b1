//! The manual and the examples stay true to the product.

mod promises;
mod reference;

use std::{
    fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TextMergeStream};
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::harness::Site;

const REGENERATE: &str = "DOORWARD_REGENERATE=1 cargo test --workspace --test e2e manual";

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The project's own files whose names end so.
fn files(ending: &str) -> Vec<PathBuf> {
    let is_ours = |name: &str| !name.starts_with('.') && !["target", "node_modules", "seed"].contains(&name);
    let entries = WalkDir::new(root()).min_depth(1).into_iter();
    let entries = entries.filter_entry(|entry| is_ours(&entry.file_name().to_string_lossy()));
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.to_string_lossy().ends_with(ending)).collect()
}

fn events(page: &Path) -> Vec<Event<'static>> {
    let text = fs::read_to_string(page).unwrap();
    TextMergeStream::new(Parser::new(&text)).map(Event::into_static).collect()
}

fn toml_blocks(page: &Path) -> Vec<String> {
    let block = |pair: &[Event]| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(text)] => {
            (&**language == "toml").then(|| text.to_string())
        }
        _ => None,
    };
    events(page).windows(2).filter_map(block).collect()
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let is_kept = |char: &char| char.is_alphanumeric() || " -_".contains(*char);
    heading.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")
}

async fn validator(site: &Site) -> jsonschema::Validator {
    jsonschema::validator_for(&serde_json::from_str(&site.ok(&["config", "schema"]).await).unwrap()).unwrap()
}

fn as_json(config: &str) -> Value {
    json!(config.parse::<toml::Table>().unwrap())
}

#[tokio::test]
async fn the_schema_and_the_reference_are_those_of_the_types() {
    let schema = Site::new().ok(&["config", "schema"]).await;
    let reference = reference::page(&serde_json::from_str(&schema).unwrap());
    for (name, expected) in [("docs/doorward.schema.json", schema), ("docs/reference.md", reference)] {
        let path = root().join(name);
        if std::env::var_os("DOORWARD_REGENERATE").is_some() {
            fs::write(&path, &expected).unwrap();
        }
        let is_current = fs::read_to_string(path).unwrap().lines().eq(expected.lines());
        assert!(is_current, "{name} is out of date; run `{REGENERATE}`");
    }
}

#[tokio::test]
async fn every_documented_configuration_loads_and_meets_the_schema() {
    let site = Site::new().limited();
    let validator = validator(&site).await;
    site.write("teams/billing.toml", "");
    let mut configs = Vec::new();
    for page in files(".md") {
        configs.extend(toml_blocks(&page).into_iter().map(|block| (page.clone(), block)));
    }
    for file in files("doorward.toml") {
        configs.push((file.clone(), fs::read_to_string(file).unwrap()));
    }
    assert!(configs.len() > 30, "the search has missed some");
    for (origin, config) in configs {
        site.write("doorward.toml", &config);
        let output = site.run(&["config", "validate"]).await;
        assert!(output.status.success(), "{origin:?}\n{config}\n{}", String::from_utf8_lossy(&output.stderr));
        if let Err(fault) = validator.validate(&as_json(&config)) {
            panic!("{origin:?}\n{config}\n{}: {fault}", fault.instance_path());
        }
    }
}

#[tokio::test]
async fn the_schema_refuses_what_loading_refuses() {
    let site = Site::new();
    let validator = validator(&site).await;
    for config in [
        "[serve]",
        "server.max_requests = 0",
        "surface.mode = 'all'",
        "oauth.refresh_grace = 60",
        "mcp.revisions = ['2024-11-05']",
        "secrets.key = { evn = 'X' }",
        "secrets.key = { env = 'X', file = 'x' }",
        "limits.ranges.a.mcp.burst = 1",
        "sources.a.auth = { kind = 'bearer' }",
        "sources.a.auth = { kind = 'login', token = 'x' }",
        "sources.a.include = [{ tags = 'x' }]",
        "tools.a.role = 'owner'",
    ] {
        site.write("doorward.toml", config);
        site.fails(1, &["config", "validate"]).await;
        assert!(!validator.is_valid(&as_json(config)), "{config}");
    }
}

#[test]
fn every_link_within_the_project_leads_somewhere() {
    let mut broken = Vec::new();
    for page in files(".md") {
        for event in events(&page) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else {
                continue;
            };
            let (file, fragment) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                headings.any(|line| anchor(line.trim_start_matches('#').trim()) == fragment)
            };
            if !(file.contains("://") || target.exists() && (fragment.is_empty() || has_heading())) {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
