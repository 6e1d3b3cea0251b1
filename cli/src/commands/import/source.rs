//! Turns one server of an assistant into a `[sources.NAME]` table.

use std::{fmt, path::Path, time::Duration};

use reqwest::{StatusCode, header};
use serde_json::json;
use toml::{Table, Value};
use url::Url;

use super::{
    file::Server,
    secrets::{Place, Variables, looks_secret, names_a_secret},
};
use crate::config::Config;

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
/// People write a huge number to mean "no limit", which a duration cannot hold.
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

pub struct Source {
    pub name: String,
    /// Dotted keys and their values, in the order in which they are written.
    keys: Vec<(String, Value)>,
    /// What its person must decide. They are printed, and written as comments.
    pub notes: Vec<String>,
    /// Its URL, if the file gave no credential for it.
    unauthenticated: Option<Url>,
}

/// A name that also serves as a prefix.
pub fn source_name(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_").to_ascii_lowercase();
    if name.is_empty() { "server".to_owned() } else { name }
}

impl Source {
    /// `project` is what `${workspaceFolder}` stands for.
    pub fn new(
        name: String,
        mut server: Server,
        project: &Path,
        variables: &mut Variables,
    ) -> Result<Self, &'static str> {
        let mut source = Self { name, keys: Vec::new(), notes: Vec::new(), unauthenticated: None };
        let home = std::env::home_dir().unwrap_or_default();
        let text = |value: &serde_json::Value| {
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            text.replace("${workspaceFolder}", &project.to_string_lossy())
                .replace("${userHome}", &home.to_string_lossy())
        };
        let mut words = Vec::from_iter(
            server.command.iter().map(|it| text(&json!(it))).chain(server.args.iter().map(text)),
        );
        if let [line] = &words[..]
            && !Path::new(line).exists()
            && !line.contains(['"', '\''])
        {
            // Cursor allows the whole command line in `command`.
            words = line.split_whitespace().map(String::from).collect();
        }
        if let Some(url) = bridged_url(&words) {
            server.url = Some(url.to_owned());
        }
        match &server.url {
            Some(url) => {
                let headers = server.headers.iter().map(|(name, value)| (name.as_str(), text(value)));
                source.add_remote(url, headers, &server, variables)?;
            }
            None if words.is_empty() => return Err("it has neither `command` nor `url`"),
            None => {
                let env = server.env.iter().filter(|(_, value)| !value.is_null());
                source.add_program(
                    &words,
                    env.map(|(name, value)| (name.as_str(), text(value))),
                    &server,
                    variables,
                );
            }
        }
        for (key, tools) in [("include", &server.enabled_tools), ("exclude", &server.disabled_tools)] {
            let selectors = tools.iter().map(|tool| table([("path", tool.as_str().into())]));
            source.keys.extend(tools.first().map(|_| (key.to_owned(), Value::Array(selectors.collect()))));
        }
        source.keys.extend(server.tool_timeout_sec.map(|it| {
            ("timeout".to_owned(), format!("{}s", it.ceil().clamp(1.0, MAX_TIMEOUT_SECONDS)).into())
        }));
        Ok(source)
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.keys.retain(|(earlier, _)| earlier != key);
        self.keys.push((key.to_owned(), value.into()));
    }

    fn set_in(&mut self, table: &str, name: &str, value: Value) {
        let is_bare = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        // TOML would give a value with a line break three quotes, which no key may have. JSON's escapes are TOML's too.
        let quoted = || json!(name).to_string().replace('\u{7f}', "\\u007f");
        let name = if is_bare && !name.is_empty() { name.to_owned() } else { quoted() };
        self.set(&format!("{table}.{name}"), value);
    }

    fn add_program<'a>(
        &mut self,
        words: &[String],
        env: impl Iterator<Item = (&'a str, String)>,
        server: &Server,
        variables: &mut Variables,
    ) {
        let source = &self.name.clone();
        let arguments = words.windows(2).map(|pair| {
            let is_value = pair[0].starts_with('-') && !pair[0].contains('=') && !pair[1].starts_with('-');
            variables.value(Place { source, name: if is_value { &pair[0] } else { "argument" } }, &pair[1])
        });
        let command = Vec::from_iter([Value::from(words[0].as_str())].into_iter().chain(arguments));
        self.set("command", command);
        for (name, value) in env {
            self.set_in("env", name, variables.value(Place { source, name }, &value));
        }
        for name in server.env_vars.iter().filter(|name| !server.env.contains_key(*name)) {
            self.set_in("env", name, variables.existing(name, source));
        }
        let is_docker = Path::new(&words[0]).file_stem().is_some_and(|it| it == "docker" || it == "podman");
        let notes = [
            (
                is_docker,
                "A confined program cannot start containers. If you trust it, add `unconfined = true`.",
            ),
            (
                server.cwd.is_some(),
                "It had a `cwd`, and will run in this file's folder. Check its relative paths.",
            ),
            (server.env_file.is_some(), "It had an `envFile`. Add those variables to `env`."),
        ];
        self.notes.extend(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()));
    }

    fn add_remote<'a>(
        &mut self,
        url: &str,
        headers: impl Iterator<Item = (&'a str, String)>,
        server: &Server,
        variables: &mut Variables,
    ) -> Result<(), &'static str> {
        let source = &self.name.clone();
        let mut url =
            Some(url).filter(|url| !url.contains("${")).and_then(|url| crate::config::parse_url(url).ok());
        let url = url.as_mut().ok_or("its URL is not a plain http or https one")?;
        let is_key = |(name, value): &(String, String)| names_a_secret(name) || looks_secret(value);
        let (keys, rest): (Vec<_>, Vec<_>) = url.query_pairs().into_owned().partition(is_key);
        if !keys.is_empty() {
            url.set_query(None);
            rest.iter().for_each(|(name, value)| _ = url.query_pairs_mut().append_pair(name, value));
        }
        let has_user = !url.username().is_empty() || url.password().is_some();
        // In `?TOKEN`, the secret is a name.
        let is_one_named_key = keys.len() <= 1 && !keys.iter().any(|(name, _)| looks_secret(name));
        if !is_one_named_key || looks_secret(&url[url::Position::BeforePath..]) || has_user {
            return Err(
                "its URL seems to hold a secret; add it yourself, with the URL in DOORWARD_SOURCES__NAME__MCP",
            );
        }
        self.set("mcp", url.as_str());
        let mut auth = keys.first().map(|(name, value)| {
            let key = variables.secret(Place { source, name }, value);
            table([("kind", "api_key".into()), ("query", name.as_str().into()), ("key", key)])
        });
        let bearer = |token| table([("kind", "bearer".into()), ("token", token)]);
        auth =
            auth.or_else(|| Some(bearer(variables.existing(server.bearer_token_env_var.as_ref()?, source))));
        for (name, value) in headers {
            match value
                .strip_prefix("Bearer ")
                .filter(|_| name.eq_ignore_ascii_case("authorization") && auth.is_none())
            {
                Some(token) => {
                    auth = Some(bearer(variables.secret(Place { source, name: "token" }, token.trim())))
                }
                None => self.set_in("headers", name, variables.value(Place { source, name }, &value)),
            }
        }
        for (name, variable) in &server.env_http_headers {
            self.set_in("headers", name, variables.existing(variable, source));
        }
        let has_credential = auth.is_some() || self.keys.iter().any(|(_, value)| value.is_table());
        self.unauthenticated = (!has_credential).then(|| url.clone());
        self.keys.extend(auth.map(|auth| ("auth".to_owned(), auth)));
        Ok(())
    }

    /// An assistant's file does not say whether a server wants OAuth, so the server is asked.
    pub async fn detect_oauth(&mut self, config: &Config) -> anyhow::Result<()> {
        let Some(url) = self.unauthenticated.take() else { return Ok(()) };
        let client = config.outbound.client(&config.dir)?.timeout(PROBE_TIMEOUT).build()?;
        let list = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
        for request in [client.post(url.clone()).json(&list), client.get(url)] {
            match request
                .header(header::ACCEPT, "application/json, text/event-stream")
                .send()
                .await
                .map(|it| it.status())
            {
                Ok(StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED) => continue,
                Ok(StatusCode::UNAUTHORIZED) => self.set("auth", table([("kind", "oauth".into())])),
                Ok(_) => {}
                Err(_) => self.notes.push(
                    "It did not answer. If people sign in to it, add `auth = { kind = \"oauth\" }`.".into(),
                ),
            }
            break;
        }
        Ok(())
    }
}

/// `mcp-remote` only stands in for a client that lacks HTTP. One with options is left as the program that it is.
fn bridged_url(words: &[String]) -> Option<&str> {
    let [.., bridge, url] = words else { return None };
    (bridge.split('@').next() == Some("mcp-remote")).then_some(url)
}

fn table<const N: usize>(keys: [(&str, Value); N]) -> Value {
    Table::from_iter(keys.map(|(key, value)| (key.to_owned(), value))).into()
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n[sources.{}]", self.name)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "# {note}"))?;
        self.keys.iter().try_for_each(|(key, value)| writeln!(f, "{key} = {value}"))
    }
}
