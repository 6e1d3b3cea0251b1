//! Rate limits, as clients meet them.

use std::{
    collections::{HashMap, HashSet},
    process::Stdio,
    time::Duration,
};

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use reqwest::RequestBuilder;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::{Client, PATIENCE, Process, Site, Stack, eventually};

/// Nothing refills while a test runs.
const FIVE: &str = "[limits]\nmcp = { per_hour = 1, burst = 5 }\n";

fn list(client: &Client) -> RequestBuilder {
    client.request("tools/list", json!({}))
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

async fn statuses(count: usize, request: impl Fn(usize) -> RequestBuilder) -> Vec<u16> {
    let mut statuses = Vec::new();
    for n in 0..count {
        statuses.push(status(request(n)).await);
    }
    statuses
}

#[tokio::test]
async fn over_the_limit_a_call_is_not_made_and_says_when_to_retry() {
    let stack = Stack::start(Site::new().limited(), FIVE).await;
    let call = |_| stack.client.call_request("get_thing", json!({"id": "a"}));
    assert_eq!(statuses(5, call).await, [200; 5]);
    let refusal = call(0).send().await.unwrap();
    assert_eq!(refusal.status(), 429);
    let seconds: u64 = refusal.headers()["retry-after"].to_str().unwrap().parse().unwrap();
    assert!((3_500..=3_600).contains(&seconds), "{seconds}");
    let body: Value = refusal.json().await.unwrap();
    assert_eq!((&body["id"], &body["error"]["code"]), (&json!(1), &json!(-31029)));
    assert_eq!(stack.api.received().len(), 5);
}

#[tokio::test]
async fn invented_tokens_count_against_the_address_and_lock_no_valid_one_out() {
    let stack = Stack::start(Site::new().limited(), FIVE).await;
    let invented = |n| {
        let request = list(&Client::new(&stack.server.url, &format!("dw_pat_{n}")));
        request.header("x-forwarded-for", format!("192.0.2.{n}"))
    };
    assert_eq!(statuses(7, invented).await, [401, 401, 401, 401, 401, 429, 429]);
    assert_eq!(status(list(&stack.client)).await, 200);
}

#[tokio::test]
async fn behind_a_trusted_proxy_each_address_has_its_own_allowance() {
    let stack = Stack::start(Site::new().limited(), &format!("{FIVE}trusted_proxies = ['127.0.0.1']")).await;
    let stranger = Client::new(&stack.server.url, "invented");
    let from = |n| list(&stranger).header("x-forwarded-for", format!("203.0.113.{n}, 192.0.2.{}", n / 6));
    assert_eq!(statuses(7, from).await, [401, 401, 401, 401, 401, 429, 401]);
}

#[tokio::test]
async fn each_message_of_a_batch_counts() {
    let stack = Stack::start(Site::new().limited(), FIVE).await;
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let batch = |n: usize| {
        let pings = (0..[6, 3, 3, 2, 1][n]).map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "ping"}));
        http.post(&stack.server.url).bearer_auth(&stack.client.token).json(&Vec::from_iter(pings))
    };
    assert_eq!(statuses(5, batch).await, [429, 200, 429, 200, 429]);
}

#[tokio::test]
async fn requests_pass_while_buckets_cannot_be_shared() {
    let stack = Stack::start(Site::new().limited(), FIVE).await;
    stack.site.database().await.execute_unprepared("DROP TABLE limit_buckets").await.unwrap();
    assert_eq!(statuses(6, |_| list(&stack.client)).await, [200, 200, 200, 200, 200, 429]);
}

#[tokio::test]
async fn mistaken_limits_are_named() {
    for (setting, problem) in [
        ("mcp = { per_minute = 1, per_hour = 1 }", "give only one of"),
        ("mcp = { burst = 0 }", "burst"),
        ("token = { per_minut = 1 }", "per_minute"),
        ("trusted_proxies = ['10.0.0.0/33']", "limits.trusted_proxies.0: expected an address or a range"),
    ] {
        let site = Site::new().limited();
        site.write("doorward.toml", format!("[limits]\n{setting}"));
        let error = site.fails(1, &["migrate"]).await;
        assert!(error.contains(problem) && error.contains("doorward.toml"), "{error}");
    }
}

/// Three servers on one database, and a client of each with the same token.
async fn three_edges(site: Site, limits: &str) -> (Stack, [Process; 2], [Client; 3]) {
    let stack = Stack::start(site.limited(), limits).await;
    let others = [stack.site.serve().await, stack.site.serve().await];
    let clients = [&stack.server, &others[0], &others[1]].map(|it| Client::new(&it.url, &stack.client.token));
    (stack, others, clients)
}

on_each_database!(what_one_edge_admits_the_others_learn);
async fn what_one_edge_admits_the_others_learn(site: Site) {
    let (_stack, _others, clients) = three_edges(site, "[limits]\nmcp = { per_hour = 1 }").await;
    let statuses = statuses(150, |n| list(&clients[n % 3])).await;
    let admitted = statuses.iter().filter(|status| **status == 200).count();
    // Unshared, all would pass. The exact figure depends on how promptly the database answers.
    assert!(statuses[..60] == [200; 60] && admitted < 120, "{statuses:?}");
}

on_each_database!(refusals_are_one_counted_row_for_each_credential_and_minute);
async fn refusals_are_one_counted_row_for_each_credential_and_minute(site: Site) {
    let (stack, _others, clients) = three_edges(site, FIVE).await;
    let refused = statuses(60, |n| list(&clients[n % 3])).await.into_iter().filter(|it| *it == 429).count();
    statuses(9, |_| list(&Client::new(&stack.server.url, "invented"))).await;
    let rows = eventually("every refusal is counted", async || {
        let rows = stack.site.list(&["audit", "list", "--event", "token.rate_limited"]).await;
        let counted: u64 = rows.iter().map(|row| row["detail"]["count"].as_u64().unwrap()).sum();
        (counted == refused as u64).then_some(rows)
    })
    .await;
    let minutes = HashSet::<_>::from_iter(rows.iter().map(|row| &row["time"].as_str().unwrap()[..16]));
    assert!(refused > 40 && minutes.len() == rows.len(), "{rows:?}");
    assert!(rows.iter().all(|row| row["email"] == "editor@example.com" && row["outcome"] == "denied"));
}

on_each_database!(whoever_follows_the_trail_gets_the_final_count_of_refusals);
async fn whoever_follows_the_trail_gets_the_final_count_of_refusals(site: Site) {
    let mut stack = Stack::start(site.limited(), FIVE).await;
    assert_eq!(statuses(6, |_| list(&stack.client)).await[5], 429);
    let follow = ["audit", "list", "-f", "--json", "--event", "token.rate_limited"];
    let mut follower = stack.site.command(&follow).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut counts = HashMap::new();
    let mut read_until = async |total: u64| {
        while counts.values().sum::<u64>() != total {
            let line = tokio::time::timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
            let row: Value = line.parse().unwrap();
            counts.insert(row["id"].to_string(), row["detail"]["count"].as_u64().unwrap());
        }
    };
    read_until(1).await;
    assert_eq!(statuses(7, |_| list(&stack.client)).await, [429; 7]);
    stack.server.stop(Signal::SIGTERM).await;
    read_until(8).await;
}

on_each_database!(raising_a_limit_shortens_the_wait_of_someone_who_has_hit_it);
async fn raising_a_limit_shortens_the_wait_of_someone_who_has_hit_it(site: Site) {
    let mut stack = Stack::start(site.limited(), FIVE).await;
    assert_eq!(statuses(6, |_| list(&stack.client)).await[5], 429);
    stack.server.stop(Signal::SIGTERM).await;
    stack.site.configure(&stack.api.url, "[limits]\nmcp = { per_hour = 60, burst = 5 }");
    let server = stack.site.serve().await;
    let client = Client::new(&server.url, &stack.client.token);
    let refusal =
        eventually("it is refused", async || list(&client).send().await.ok().filter(|it| it.status() == 429));
    let seconds: u64 = refusal.await.headers()["retry-after"].to_str().unwrap().parse().unwrap();
    // A new edge admits one request before it has heard of the others.
    assert!(seconds <= 2 * 60, "{seconds}");
}

mod slow {
    use super::*;

    #[tokio::test]
    #[ignore = "takes a minute, and needs PostgreSQL"]
    async fn over_a_minute_three_edges_admit_within_a_tenth_of_the_limit() {
        let flood = async |site| {
            let (_stack, _others, clients) = three_edges(site, "").await;
            let send = async |n: usize| {
                tokio::time::sleep(Duration::from_millis(50 * n as u64)).await;
                status(list(&clients[n % 3])).await
            };
            let admitted =
                join_all((0..1_200).map(send)).await.into_iter().filter(|status| *status == 200).count();
            println!("three edges admitted {admitted} of 1,200");
            assert!(admitted.abs_diff(60 + 120) <= 18, "{admitted}");
        };
        join_all([Site::new(), Site::on_postgres().await].map(flood)).await;
    }
}
