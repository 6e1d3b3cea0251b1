//! A directory with its own configuration and database.

use std::{
    fs,
    path::PathBuf,
    process::{Output, Stdio},
};

use doorward_support::{
    db::{self, Database},
    testing::TestDatabase,
};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use super::{Api, Client, Process};

pub struct Site {
    dir: TempDir,
    env: Vec<(String, String)>,
    postgres: Option<TestDatabase>,
    /// A command that runs the binary.
    wrapper: &'static [&'static str],
}

impl Site {
    /// On SQLite, with no files.
    pub fn new() -> Self {
        let site = Self { dir: TempDir::new().unwrap(), env: Vec::new(), postgres: None, wrapper: &[] };
        site.env("DOORWARD_SERVER__LISTEN", "127.0.0.1:0")
            .env("DOORWARD_LIMITS__MCP__BURST", "1000000000")
            .env("DOORWARD_LIMITS__TOKEN__BURST", "1000000000")
            .env("DOORWARD_LIMITS__REGISTER__BURST", "1000000")
    }

    /// With the rate limits that a user gets, which are otherwise out of reach.
    pub fn limited(mut self) -> Self {
        self.env.retain(|(name, _)| !name.starts_with("DOORWARD_LIMITS__"));
        self
    }

    /// For a test that is marked `#[ignore = "needs PostgreSQL"]`.
    pub async fn on_postgres() -> Self {
        TestDatabase::postgres().await.into()
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn under(self, wrapper: &'static [&'static str]) -> Self {
        Self { wrapper, ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Writes a `doorward.toml` for the test API. `more` continues its `[sources.test]` table.
    pub fn configure(&self, api_url: &str, more: &str) {
        self.write("api.yaml", Api::DOCUMENT);
        self.write(
            "doorward.toml",
            format!("[sources.test]\nopenapi = 'api.yaml'\nbase_url = '{api_url}'\n{more}"),
        );
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let words = [self.wrapper, &[env!("CARGO_BIN_EXE_doorward")], args].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(&self.dir).env_clear().envs(self.env.clone());
        if args.contains(&"doctor") && self.env.iter().all(|(name, _)| name != "HTTPS_PROXY") {
            // It would fetch clients' documents from the internet. Nothing listens on port 0.
            command.env("HTTPS_PROXY", "http://127.0.0.1:0").env("NO_PROXY", "localhost,127.0.0.1");
        }
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    pub async fn run(&self, args: &[&str]) -> Output {
        tokio::time::timeout(super::PATIENCE, self.command(args).output())
            .await
            .expect("the command ends")
            .unwrap()
    }

    /// The stdout of a command that must succeed.
    pub async fn ok(&self, args: &[&str]) -> String {
        let output = self.run(args).await;
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The stderr of a command that must exit with `code`.
    pub async fn fails(&self, code: i32, args: &[&str]) -> String {
        let output = self.run(args).await;
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "{args:?}: {stderr}");
        stderr
    }

    /// What a command prints with `--json`.
    pub async fn list(&self, args: &[&str]) -> Vec<Value> {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat()).await).unwrap()
    }

    /// The audit rows of tool calls, oldest first.
    pub async fn calls(&self) -> Vec<Value> {
        let rows = self.list(&["audit", "list", "--limit", "1000000"]).await;
        rows.into_iter().rev().filter(|row| row["event"] == "tool.call").collect()
    }

    /// Adds `{role}@example.com`, and returns a token of theirs.
    pub async fn person(&self, role: &str, scope: &str) -> String {
        let email = format!("{role}@example.com");
        self.ok(&["user", "add", &email, "--role", role]).await;
        self.token(&email, scope).await
    }

    pub async fn token(&self, email: &str, scope: &str) -> String {
        self.ok(&["token", "create", "--user", email, "--scope", scope]).await.trim().to_owned()
    }

    pub async fn serve(&self) -> Process {
        Process::start(self.command(&["serve"]), None).await
    }

    pub async fn database(&self) -> Database {
        match &self.postgres {
            Some(postgres) => postgres.connect().await.unwrap(),
            None => db::connect_sqlite(&self.path(".doorward/doorward.db"), 1).await.unwrap(),
        }
    }
}

impl From<TestDatabase> for Site {
    fn from(database: TestDatabase) -> Self {
        let TestDatabase::Postgres(url) = &database else { return Self::new() };
        let site = Self::new().env("DOORWARD_DATABASE__URL", url.as_str());
        Self { postgres: Some(database), ..site.env("DOORWARD_SECRETS__KEY", &"k".repeat(32)) }
    }
}

/// A server in front of the test API, and an editor who may write.
pub struct Stack {
    pub server: Process,
    pub site: Site,
    pub api: Api,
    pub client: Client,
}

impl Stack {
    /// `more` is as for [`Site::configure`].
    pub async fn start(site: Site, more: &str) -> Self {
        let api = Api::start().await;
        site.configure(&api.url, more);
        let token = site.person("editor", "mcp:write").await;
        let server = site.serve().await;
        Self { client: Client::new(&server.url, &token), server, site, api }
    }

    /// The result of `get_thing`.
    pub async fn get(&self, id: &str) -> Value {
        self.client.call("get_thing", serde_json::json!({ "id": id })).await
    }

    /// The result of `put_thing`.
    pub async fn put(&self, id: &str) -> Value {
        self.client.call("put_thing", serde_json::json!({ "id": id, "count": 1 })).await
    }
}
