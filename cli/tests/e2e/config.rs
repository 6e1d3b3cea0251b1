//! Reading `doorward.toml`, and saying what is wrong with it.

use crate::harness::{Api, Site};

#[tokio::test]
async fn a_mistake_is_named_with_its_file_and_line_and_quotes_no_secret() {
    let cases = [
        (
            "\n[server]\nlisten_ = 'x'",
            "doorward.toml:3: server.listen_: unknown key `listen_`; did you mean `listen`?",
        ),
        ("[serve]\nlisten = 'x'", "doorward.toml:1: serve: unknown key `serve`; did you mean `server`?"),
        (
            "[sources.a]\nopenapi = 'x'\nbase_ur = 'y'",
            "doorward.toml:3: sources.a.base_ur: unknown key `base_ur`; did you mean `base_url`?",
        ),
        (
            "[sources.a.auth]\nkind = 'bearer'\ntokn = 'hunter2'",
            "doorward.toml:3: sources.a.auth.tokn: unknown key `tokn`; did you mean `token`?",
        ),
        (
            "[sources.a]\nauth = { kind = 'baerer' }",
            "doorward.toml:2: sources.a.auth.kind: unknown value; did you mean `bearer`?",
        ),
        ("[sources.a]\nauth = 'Bearer hunter2'", "doorward.toml:2: sources.a.auth: expected a table"),
        (
            "[sources.a]\nauth = { kind = 'bearer' }",
            "doorward.toml:2: sources.a.auth: the key `token` is missing",
        ),
        (
            "[sources.a]\nmcp = 'https://a.example:x/?key=hunter2'",
            "doorward.toml:2: sources.a.mcp: invalid port number",
        ),
        ("[secrets]\nkey = { evn = 'X' }", "doorward.toml:2: secrets.key.evn: unknown key `evn`"),
        ("[secrets]\nkey =\u{a0}'hunter2'", "the line has a no-break space"),
        ("```toml\n[server]\n```", "remove the Markdown fence"),
        ("[secrets]\nkey = hunter2", "doorward.toml:2: "),
        ("[surface]\nversion = -1", "doorward.toml:2: surface.version: expected a whole number"),
        (
            "[server]\nlisten = '8080'",
            "doorward.toml:2: server.listen: expected an address such as 127.0.0.1:8080",
        ),
    ];
    let site = Site::new();
    for (config, expected) in cases {
        site.write("doorward.toml", config);
        let output = site.command(&["serve"]).env_clear().output().await.unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(message.contains(expected) && !message.contains("hunter2"), "{config}\n{message}");
    }
}

#[tokio::test]
async fn a_server_that_could_not_work_safely_does_not_start() {
    let cases = [
        ("DOORWARD_SERVER__PUBLIC_URL", "http://mcp.example.com", "must be https"),
        ("DOORWARD_SECRETS__KEY", "short", "at least 32 characters"),
        (
            "DOORWARD_SECRETS__KEY",
            "{ env = 'UNSET' }",
            "secrets.key: the environment variable UNSET is not set",
        ),
        ("DOORWARD_DATABASE__URL", "postgres://127.0.0.1/x", "secrets.key is required"),
        ("DOORWARD_SOURCES__TEST__OPENAPI", "absent.yaml", "absent.yaml"),
        (
            "DOORWARD_SOURCES__TEST__BASE_URL",
            "http://u:hunter2@127.0.0.1",
            "put the user name and password in `auth`",
        ),
        ("DOORWARD_SIGN_IN__MAX_AGE", "999999999years", r#"to "100years""#),
        (
            "DOORWARD_TOOLS__GET_THING__REDACT",
            "['a..b']",
            "the environment variable DOORWARD_TOOLS__GET_THING__REDACT: tools.get_thing.redact",
        ),
        (
            "DOORWARD_TOOLS__NONE__TITLE",
            "x",
            "the environment variable DOORWARD_TOOLS__NONE__TITLE: tools.none",
        ),
        (
            "DOORWARD_SURFACE__VERSOIN",
            "2",
            "the environment variable DOORWARD_SURFACE__VERSOIN: surface.versoin: unknown key",
        ),
    ];
    for (variable, value, expected) in cases {
        let site = Site::new().env(variable, value);
        site.configure("http://127.0.0.1:9", "");
        let message = site.fails(1, &["serve"]).await;
        assert!(message.contains(expected) && !message.contains("hunter2"), "{variable}: {message}");
    }
}

#[tokio::test]
async fn a_variable_is_not_blamed_for_the_rest_of_a_table_in_the_file() {
    let site = Site::new().env("DOORWARD_PROMPTS__A__TITLE", "A");
    site.write("doorward.toml", "[prompts.a]");
    let message = site.fails(1, &["config", "validate"]).await;
    assert!(message.contains("doorward.toml:1: prompts.a: the key `template` is missing"), "{message}");
}

#[tokio::test]
async fn line_ends_change_no_text() {
    let site = Site::new();
    site.configure("http://127.0.0.1:9", "[tools.get_thing]\r\ndescription = '''\r\nOne\r\ntwo'''\r\n");
    assert_eq!(site.list(&["tools", "list"]).await[0]["description"], "One\ntwo");
}

#[tokio::test]
async fn paths_are_relative_to_the_file_and_variables_override_it() {
    let site = Site::new().env("DOORWARD_SOURCES__MY_API__PREFIX", "2").env("DOORWARD_SURFACE__VERSION", "7");
    site.write("conf/api.yaml", Api::DOCUMENT);
    site.write("conf/gateway.toml", "\u{feff}[sources.My-Api]\r\nopenapi = 'api.yaml'\r\nprefix = 'x'\r\n");

    let tools = site.list(&["tools", "list", "--config", "conf/gateway.toml"]).await;
    assert_eq!(tools[0]["name"], "2_get_thing");
    assert!(!site.path("conf/.doorward").exists(), "listing tools needs no database");
    site.ok(&["--config", "conf/gateway.toml", "migrate"]).await;
    assert!(site.path("conf/.doorward/doorward.db").exists());
}
