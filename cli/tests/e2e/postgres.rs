//! PostgreSQL's URLs, and its ways of failing. `tests/deployment` measures how long recovery takes.

use doorward_support::{
    db::{PostgresUrl, begin_write},
    testing::TestDatabase,
};
use futures_util::future::join_all;
use sea_orm::ConnectionTrait;
use serde_json::json;
use url::{Position, Url};

use crate::harness::{Client, Relay, Site, Stack, eventually};

const URL: &str = "DOORWARD_DATABASE__URL";

async fn new_site() -> (Site, Url) {
    let database = TestDatabase::postgres().await;
    let TestDatabase::Postgres(url) = &database else { unreachable!() };
    let url = url.clone();
    (database.into(), url)
}

fn server(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(5432))
}

async fn writes_work(client: &Client) -> Option<()> {
    let write = |_| Client::send(client.call_request("put_thing", json!({ "id": "a", "count": 1 })));
    join_all((0..12).map(write))
        .await
        .iter()
        .all(|it| it["result"]["structuredContent"].is_object())
        .then_some(())
}

async fn readiness(stack: &Stack) -> u16 {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    http.get(stack.server.url.replace("/mcp", "/readyz")).send().await.unwrap().status().as_u16()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn connections_that_go_silent_under_load_are_replaced() {
    let (site, url) = new_site().await;
    let relay = Relay::start("127.0.0.1:0", &server(&url)).await;
    let relayed =
        url.as_str().replace(&url[Position::BeforeHost..Position::AfterPort], &relay.address.to_string());
    let stack = Stack::start(site.env(URL, &relayed), "").await;
    for _ in 0..2 {
        eventually("calls work", async || writes_work(&stack.client).await).await;
        tokio::join!(writes_work(&stack.client), async { relay.silence_open_connections() });
    }
    eventually("calls work again", async || writes_work(&stack.client).await).await;
    assert!(stack.server.output().contains("reconnected to the database"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_read_only_server_is_not_ready_and_is_left_for_a_writable_one() {
    let (site, url) = new_site().await;
    let stack = Stack::start(site, "").await;
    let name = &url.path()[1..];
    let admin = TestDatabase::postgres().await.connect().await.unwrap();
    let set = async |value| {
        let alter = format!("ALTER DATABASE {name} SET default_transaction_read_only = {value}");
        admin.execute_unprepared(&alter).await.unwrap();
    };
    set("on").await;
    let restart = format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'");
    admin.execute_unprepared(&restart).await.unwrap();
    eventually("it is not ready", async || (readiness(&stack).await == 503).then_some(())).await;
    assert_eq!(stack.site.list(&["audit", "list", "--event", "user.added"]).await.len(), 1);

    // The connections that are open stay read-only.
    set("off").await;
    eventually("calls work again", async || writes_work(&stack.client).await).await;
    eventually("it is ready", async || (readiness(&stack).await == 200).then_some(())).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_transaction_that_idles_loses_its_locks() {
    let site = Site::on_postgres().await;
    let token = site.person("editor", "mcp:read").await;
    let frozen = begin_write(&site.database().await).await.unwrap();
    frozen.execute_unprepared("SELECT FROM revocation_counter FOR UPDATE").await.unwrap();
    site.ok(&["token", "revoke", &token]).await;
    frozen.commit().await.unwrap_err();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_server_ends_a_lone_statement_that_takes_too_long() {
    let db = Site::on_postgres().await.database().await;
    let error = db.execute_unprepared("SELECT pg_sleep(50)").await.unwrap_err();
    let running =
        "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    assert_eq!(db.execute_unprepared(running).await.unwrap().rows_affected(), 0, "{error}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn urls_that_psql_takes_work() {
    let (site, url) = new_site().await;
    let (user, name) =
        (format!("{}:{}", url.username(), url.password().unwrap_or("p%40+s")), &url.path()[1..]);
    let (host, port) = (url.host_str().unwrap(), url.port().unwrap_or(5432));
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let silent = silent.local_addr().unwrap();

    // What libpq expects in a socket's directory.
    let socket = tokio::net::UnixListener::bind(site.path(".s.PGSQL.5432")).unwrap();
    let target = server(&url);
    tokio::spawn(async move {
        while let Ok((mut client, _)) = socket.accept().await {
            let mut server = tokio::net::TcpStream::connect(&target).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    let dir = site.path("");
    for url in [
        format!("postgresql://{user}@/{name}?host={}&sslmode=require", dir.display()),
        format!("postgres://{user}@{}/{name}", dir.display().to_string().replace('/', "%2F")),
        format!("postgres://{user}@{silent},{host}:{port}/{name}?target_session_attrs=read-write"),
        format!("postgres://{user}@?host=127.0.0.1,{host}&port={},{port}&dbname={name}", silent.port()),
    ] {
        let output = site.command(&["migrate"]).env(URL, &url).output().await.unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "The database is up to date.\n", "{url}");
    }
}

#[tokio::test]
async fn a_url_is_refused_for_its_true_cause_and_is_never_quoted() {
    for (url, cause) in [
        ("host=localhost password=hunter2", "starts with postgres://"),
        ("postgres://me:hunter2/x@localhost/db", "percent-encode"),
        ("postgres://me:hunter2?x@localhost/db", "percent-encode"),
        ("postgres://me:hunter2@/db?host=a,b,c&port=1,2", "one for each host"),
        (
            "postgres://me:hunter2@localhost/db?sslrootcert=system&sslmode=require",
            "needs sslmode=verify-full",
        ),
        ("postgres://me:hunter2@/db?host=/nonexistent", "no socket for port 5432 in /nonexistent"),
        ("postgres://me@localhost/db?sslpassword=hunter2", "`sslpassword` is not supported"),
        ("postgres://me:hunter2@localhost/db?sslmode=sometimes", "`sslmode`"),
        ("postgres://me@localhost/db?sslmode=require;password=hunter2", "`sslmode`"),
    ] {
        let said = Site::new().env(URL, url).fails(1, &["migrate"]).await;
        assert!(said.contains("database.url") && said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
}

#[test]
fn any_url_is_read_or_refused_without_a_panic() {
    let urls = [
        "postgres://me:p%40ss@one:5433,[::1],three/db?sslmode=require&application_name=a%20b",
        "postgresql://me:pass@/db?host=/run/postgresql,two&port=1,2&options=-c%20a%3Db",
    ];
    let mut tally = doorward_fuzz::Tally::default();
    for mut case in doorward_fuzz::cases(2_000) {
        let original = *case.pick(&urls);
        let url = case.text(original);
        case.note(&url);
        tally.count(url.parse::<PostgresUrl>().is_ok());
    }
    tally.assert_mixed();
}
