//! `doorward import`, and `doorward init` for an MCP server.

use axum::http::StatusCode;
use toml::Table;

use crate::harness::{Api, Site};

/// What the command printed, and the file's sources.
async fn run(site: &Site, args: &[&str]) -> (String, Table) {
    let output = site.run(args).await;
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{said}");
    let text = std::fs::read_to_string(site.path("doorward.toml")).unwrap();
    assert!(!format!("{said}{text}").contains("hunter"), "{said}{text}");
    (said, text.parse::<Table>().unwrap()["sources"].as_table().unwrap().clone())
}

#[tokio::test]
async fn the_files_of_four_assistants_become_sources_without_their_secrets() {
    let (site, api) = (Site::new(), Api::start().await);
    api.reply("guarded", StatusCode::UNAUTHORIZED);
    let claude = r#"{"mcpServers": {
        "My DB": {"command": "npx", "args": ["-y", "pg", "postgres://me:hunter@db/x", "--api-key", "hunter"],
                  "env": {"TZ": "UTC", "PORT": 80, "API_KEY": "hunter", "OWN": "${MINE:-x}"}},
        "other": {"command": "uvx tool", "env": {"API_KEY": "hunter2"}},
        "hosted": {"command": "npx", "args": ["mcp-remote", "URL/guarded"]},
        "off": {"command": "x", "disabled": true}}}"#;
    let code = "\u{feff}{ // Comments, and a final comma\r\n\"servers\": { /* \" */ \"web\": {\"type\": \"http\", \"url\": \"URL/open\",\r\n\"headers\": {\"Authorization\": \"Bearer ${input:web-token}\", \"X-Team\": \"a//b\"},},},}";
    let codex =
        "model = 'x'\n[mcp_servers.docs]\nurl = 'URL/open?api_key=hunter&v=2'\ndisabled_tools = ['drop']";
    let mut said = String::new();
    for (name, text) in [("claude.json", claude), (".vscode/mcp.json", code), ("config.toml", codex)] {
        site.write(name, text.replace("URL", &api.url));
        said += &run(&site, &["import", name]).await.0;
    }
    let (again, sources) = run(&site, &["import", "claude.json"]).await;
    let expected = r#"
        [my_db]
        command = ["npx", "-y", "pg", { env = "MY_DB_ARGUMENT" }, "--api-key", { env = "MY_DB_API_KEY" }]
        env = { TZ = "UTC", PORT = "80", API_KEY = { env = "API_KEY" }, OWN = { env = "MINE" } }
        prefix = "my_db"
        [other]
        command = ["uvx", "tool"]
        env.API_KEY = { env = "OTHER_API_KEY" }
        prefix = "other"
        [hosted]
        mcp = "URL/guarded"
        auth.kind = "oauth"
        prefix = "hosted"
        [web]
        mcp = "URL/open"
        headers.X-Team = "a//b"
        auth = { kind = "bearer", token = { env = "WEB_TOKEN" } }
        prefix = "web"
        [docs]
        mcp = "URL/open?v=2"
        auth = { kind = "api_key", query = "api_key", key = { env = "DOCS_API_KEY" } }
        exclude = [{ path = "drop" }]
        prefix = "docs""#;
    assert_eq!(sources, expected.replace("URL", &api.url).parse().unwrap());
    assert!(
        said.contains("OTHER_API_KEY: the value of API_KEY in `other`") && said.contains("switched off"),
        "{said}"
    );
    assert!(again.contains("Nothing was added"), "{again}");

    site.write("broken.json", "{\n\"mcpServers\": hunter }");
    let said = site.fails(1, &["import", "broken.json"]).await;
    assert!(said.contains("line 2") && !said.contains("hunter"), "{said}");
}

#[tokio::test]
async fn odd_servers_give_a_file_that_loads_and_holds_no_password() {
    let site = Site::new();
    let servers = r#"{"mcpServers": {
        "twice": {"command": "tool", "env_vars": ["A", "A"], "tool_timeout_sec": 1e30},
        "nameless": {"url": "http://:hunter@127.0.0.1:0/mcp"}}}"#;
    site.write("servers.json", servers);
    let (said, sources) = run(&site, &["import", "servers.json"]).await;
    let expected = "[twice]\ncommand = ['tool']\nenv.A.env = 'A'\ntimeout = '86400s'";
    assert_eq!(sources, expected.parse().unwrap());
    assert!(said.contains("`nameless` was not imported: its URL seems to hold a secret"), "{said}");
}

#[tokio::test]
async fn init_takes_a_command_or_a_url() {
    let site = Site::new();
    site.write("mcp-server-clock.py", include_str!("server.py"));
    let (_, sources) = run(&site, &["init", "--", "python3", "-IS", "mcp-server-clock.py", "legacy"]).await;
    assert!(sources.contains_key("clock"), "{sources}");
    assert_eq!(site.list(&["tools", "list"]).await.len(), 2);

    let (site, api) = (Site::new(), Api::start().await);
    api.reply("mcp", StatusCode::UNAUTHORIZED);
    let (_, sources) = run(&site, &["init", "--mcp", &format!("{}/mcp", api.url)]).await;
    assert_eq!(sources["server"]["auth"]["kind"].as_str(), Some("oauth"));
}
