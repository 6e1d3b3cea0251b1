//! The files that commands read: `doorward.toml`, and those of `import` and `apply`.

use std::fs;

use doorward::{ApplyFile, Config, Import};
use doorward_proto::tokens::v1::{ApplyAction, ApplyRequest, apply_service_client::ApplyServiceClient};
use serde_json::Value;
use tonic::Code;

use crate::{Target, server::Server};

/// In an input, a `~` in certain places stands for this.
const SECRET: &str = "k3y0f4ppl3s4ndp34rs";

/// Any value may be a secret, so no error quotes one.
pub fn config() -> Target {
    let dir = tempfile::tempdir().unwrap();
    Box::new(move |input| {
        let (text, path) = (str::from_utf8(input).ok()?, dir.path().join("doorward.toml"));
        let text = match text.trim_start_matches('\u{feff}').parse::<toml::Table>() {
            // It would read other files.
            Ok(table) if table.contains_key("include") => return None,
            Ok(mut table) => {
                table.iter_mut().for_each(|(_, value)| plant_in_toml(value));
                toml::to_string(&table).ok()?
            }
            Err(_) if text.contains("include") => return None,
            Err(_) => text.to_owned(),
        };
        fs::write(&path, text).unwrap();
        let error = Config::load(Some(&path)).err().map(|error| format!("{error:#}"));
        let Some(error) = error else { return Some(()) };
        assert!(error.contains("doorward.toml") && !error.contains(SECRET), "{error}");
        None
    })
}

fn plant_in_toml(value: &mut toml::Value) {
    match value {
        toml::Value::String(text) => *text = text.replace('~', SECRET),
        toml::Value::Array(items) => items.iter_mut().for_each(plant_in_toml),
        toml::Value::Table(table) => table.iter_mut().for_each(|(_, value)| plant_in_toml(value)),
        _ => {}
    }
}

/// What is imported can be loaded, and holds no secret. No server is asked anything.
pub fn import() -> Target {
    let (dir, config) = (tempfile::tempdir().unwrap(), Config::default());
    Box::new(move |input| {
        let text = match doorward_json::parse(input) {
            Ok(mut file) => {
                let servers = file.get_mut("mcpServers").and_then(Value::as_object_mut);
                servers.into_iter().flat_map(|servers| servers.values_mut()).for_each(plant_in_server);
                file.to_string()
            }
            Err(_) => str::from_utf8(input).ok()?.to_owned(),
        };
        let import = Import::read(&text, &config, dir.path());
        let sources = import.inspect_err(|error| assert!(!error.to_string().contains(SECRET))).ok()?.sources;
        let (tables, path) =
            (String::from_iter(sources.iter().map(ToString::to_string)), dir.path().join("a.toml"));
        assert!(!tables.contains(SECRET) || String::from_utf8_lossy(input).contains(SECRET), "{tables}");
        fs::write(&path, &tables).unwrap();
        let loaded = Config::load(Some(&path)).unwrap_or_else(|error| panic!("{error:#}\n{tables}"));
        assert_eq!(loaded.sources.len(), sources.len(), "{tables}");
        sources.first().map(drop)
    })
}

/// Where assistants' files hold secrets: variables, headers, arguments, and a URL outside its host.
fn plant_in_server(server: &mut Value) {
    let plant = |value: &mut Value| {
        // A placeholder holds the name of a variable.
        if let Some(text) = value.as_str().filter(|text| !text.contains("${")) {
            *value = text.replace('~', SECRET).into();
        }
    };
    let has_program = server["command"].is_string();
    for (key, value) in server.as_object_mut().into_iter().flatten() {
        let has_plain_host =
            |url: &str| url::Url::parse(url).is_ok_and(|it| it.host_str() == Some("a.example"));
        match (key.as_str(), value) {
            ("env" | "headers", Value::Object(fields)) => fields.values_mut().for_each(plant),
            ("args", Value::Array(words)) if has_program => {
                words.iter_mut().filter(|word| !word.to_string().contains("//")).for_each(plant);
            }
            ("url", url) if url.as_str().is_some_and(has_plain_host) => plant(url),
            _ => {}
        }
    }
}

/// A dry run says what the real one then does, after which there is nothing left to change.
pub fn apply() -> Target {
    let (server, dir) = (Server::start(), tempfile::tempdir().unwrap());
    Box::new(move |input| {
        let path = dir.path().join("team.toml");
        // It would read another file.
        fs::write(&path, str::from_utf8(input).ok().filter(|text| !text.contains("jwks_file"))?).unwrap();
        let request = ApplyFile::read(&path).and_then(|file| file.into_request(dir.path())).ok()?;
        let apply = |request: &ApplyRequest, dry_run| {
            let mut service = ApplyServiceClient::new(server.console.clone());
            let reply = server.runtime.block_on(service.apply(ApplyRequest {
                dry_run,
                prune: true,
                ..request.clone()
            }));
            let our_faults = [Code::Internal, Code::Unavailable, Code::Unknown];
            let reply =
                reply.inspect_err(|status| assert!(!our_faults.contains(&status.code()), "{status:?}"));
            let changes = reply
                .ok()?
                .into_inner()
                .differences
                .into_iter()
                .filter(|it| it.action() != ApplyAction::Skip);
            Some(Vec::from_iter(changes.map(|it| (it.action(), it.kind, it.name))))
        };
        let planned = apply(&request, true);
        assert_eq!(apply(&request, false), planned);
        planned?;
        assert_eq!(apply(&request, true), Some(Vec::new()));
        Some(())
    })
}
