//! Budgets for costly tools.

use futures_util::future::join_all;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};

use crate::harness::{Client, Site, Stack, text};

const SHARED: &str = "[budgets.costly]\nper_day = 5\n[tools.get_thing]\nbudget = 'costly'\n\
                      [tools.put_thing]\nbudget = 'costly'\nover_budget = { count = 2 }";

on_each_database!(a_person_has_one_budget_across_tools_tokens_and_replicas);
async fn a_person_has_one_budget_across_tools_tokens_and_replicas(site: Site) {
    let stack = Stack::start(site, SHARED).await;
    let replica = stack.site.serve().await;
    let second = Client::new(&replica.url, &stack.site.token("editor@example.com", "mcp:read").await);
    assert_eq!(stack.client.call("get_thing", json!({})).await["isError"], true, "invalid, and free");
    stack.put("a").await;

    let clients = [&stack.client, &second];
    let results = join_all((0..12).map(|n| clients[n % 2].call("get_thing", json!({ "id": "a" })))).await;
    let refused: Vec<_> = results.iter().filter(|result| result["isError"] == true).collect();
    assert_eq!((refused.len(), stack.api.received().len()), (8, 5));
    assert!(text(refused[0]).contains("Retry in 17"), "{}", refused[0]);

    assert_eq!(stack.put("a").await["isError"], false);
    assert_eq!(serde_json::from_slice::<Value>(stack.api.last().body()).unwrap()["count"], 2);
    assert!(stack.site.calls().await.last().unwrap().to_string().contains("over_budget"));

    let other = Client::new(&replica.url, &stack.site.person("viewer", "mcp:read").await);
    assert_eq!(other.call("get_thing", json!({ "id": "a" })).await["isError"], false);
}

on_each_database!(while_nothing_can_be_counted_calls_go_ahead_the_cheap_way);
async fn while_nothing_can_be_counted_calls_go_ahead_the_cheap_way(site: Site) {
    let stack = Stack::start(site, SHARED).await;
    stack.site.database().await.execute_unprepared("DROP TABLE limit_buckets").await.unwrap();
    for _ in 0..6 {
        assert_eq!(stack.get("a").await["isError"], false);
    }
    assert_eq!(stack.put("a").await["isError"], false);
    assert_eq!(serde_json::from_slice::<Value>(stack.api.last().body()).unwrap()["count"], 2);
    assert!(stack.server.output().contains("a budget could not be checked"));
}

#[tokio::test]
async fn a_mistaken_budget_stops_the_server_from_starting() {
    for (mistake, message) in [
        (SHARED.replace("budgets.costly", "budgets.other"), "there is no `[budgets.costly]`"),
        (SHARED.replace("count", "cont"), "no argument `cont`"),
        (SHARED.replace("count = 2", "count = 'two'"), "does not accept"),
        (SHARED.replace("per_day", "burst"), "give one of"),
    ] {
        let site = Site::new();
        site.configure("http://127.0.0.1:1", &mistake);
        let complaint = site.fails(1, &["serve"]).await;
        assert!(complaint.contains(message), "{complaint}");
    }
}
