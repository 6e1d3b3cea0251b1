//! Recognises the assistant behind a connection. What a client calls itself plays no part, since anyone can use any
//! name.

use std::collections::BTreeMap;

const BUILT_IN: [(&str, &[&str]); 6] = [
    ("Claude Code", &["claude.ai/oauth/claude-code-client-metadata"]),
    ("Claude", &["claude.ai", "claude.com"]),
    ("Codex", &["chatgpt.com/oauth/codex"]),
    ("ChatGPT", &["chatgpt.com"]),
    ("Cursor", &["cursor.com", "cursor:"]),
    ("VS Code", &["vscode.dev", "vscode:", "vscode-insiders:"]),
];

/// The first rule that matches decides.
pub struct Assistants(Vec<Rule>);

struct Rule {
    assistant: String,
    /// It stands for its subdomains too. An app's scheme ends with a colon.
    host: String,
    /// The segments with which the path of a metadata document must begin.
    path: String,
}

impl Assistants {
    pub fn new(configured: &BTreeMap<String, Vec<String>>) -> Self {
        let rule = |assistant: &str, pattern: &str| {
            let (host, path) = pattern.split_at(pattern.find('/').unwrap_or(pattern.len()));
            let path = path.trim_end_matches('/').to_owned();
            Rule { assistant: assistant.to_owned(), host: host.to_ascii_lowercase(), path }
        };
        let configured =
            configured.iter().flat_map(|(name, all)| all.iter().map(|pattern| rule(name, pattern)));
        let built_in = BUILT_IN.iter().flat_map(|(name, all)| all.iter().map(|pattern| rule(name, pattern)));
        Self(configured.chain(built_in).collect())
    }

    pub fn hosts(&self) -> Vec<String> {
        self.0.iter().map(|rule| rule.host.clone()).collect()
    }

    /// The addresses of the assistants whose name, in lower case, contains `part`.
    pub fn addresses(&self, part: &str) -> Vec<String> {
        let named = self.0.iter().filter(|rule| rule.assistant.to_lowercase().contains(part));
        named.map(|rule| format!("{}{}", rule.host, rule.path)).collect()
    }

    /// By the URL of the client's metadata document, or else by where its code was sent.
    pub fn recognise(&self, client_id: &str, destination: &str) -> Option<&str> {
        let document = url::Url::parse(client_id).ok();
        let document = document.as_ref().and_then(|url| Some((url.host_str()?, url.path())));
        let (host, path) = document.unwrap_or((destination, ""));
        let matches = |rule: &&Rule| {
            host.strip_suffix(&rule.host).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
                && path.strip_prefix(&rule.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.0.iter().find(matches).map(|rule| rule.assistant.as_str())
    }
}
