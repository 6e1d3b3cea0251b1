//! Scripts that stop for a person, and go on.

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};

use super::{ON, failure, note, requests, resume, run, value};
use crate::{
    approvals::{decide, link, owner},
    harness::{Client, Site, Stack, text},
};

pub const GATED: &str = "[[rules]]\ntools = ['put_thing']\napproval = \"args.id.startsWith('gated')\"\n";

/// The page of each approval that a script waits for.
pub fn pages(stopped: &Value) -> Vec<String> {
    let url = link(stopped);
    assert_eq!(note(stopped)["url"], url);
    url.rsplit(['/', '=']).next().unwrap().split(',').map(|id| format!("/approvals/{id}")).collect()
}

on_each_database!(a_script_resumes_once_on_another_replica_and_sends_nothing_twice);
async fn a_script_resumes_once_on_another_replica_and_sends_nothing_twice(site: Site) {
    let mut stack = Stack::start(site, &format!("{ON}{GATED}")).await;
    let (mut browser, client) = owner(&stack).await;
    let code = "const before = [Date.now(), Math.floor(Math.random() * 1e9)].join('-');
        console.log('began');
        await Promise.race([tools.get_thing({ id: 'read' }), sleep(20000)]);
        await sleep(1);
        await tools.put_thing({ id: before });
        await tools.put_thing({ id: 'gated' });
        await tools.put_thing({ id: 'after' });
        return before";
    let stopped = run(&client, code).await;
    assert_eq!((stack.api.received().len(), &note(&stopped)["write_count"]), (2, &json!(1)));
    let again = resume(&client, &stopped).await;
    assert_eq!(note(&again), note(&stopped));
    decide(&mut browser, &pages(&stopped)[0], "allow").await;

    let handle = json!({ "handle": note(&stopped)["handle"] });
    assert!(failure(&client.call("run_read_script", handle).await).contains("Resume it with run_script"));
    let other_token = stack.site.token("owner@example.com", "mcp:write").await;
    for stranger in [&stack.client, &Client::new(&client.url, &other_token)] {
        assert!(failure(&resume(stranger, &stopped).await).contains("is not yours"));
    }
    stack.server.stop(Signal::SIGKILL).await;
    let replicas = [stack.site.serve().await, stack.site.serve().await];
    let clients = replicas.each_ref().map(|replica| Client::new(&replica.url, &client.token));
    let raced = join_all((0..4).map(|n| resume(&clients[n % 2], &stopped))).await;
    let (ran, lost): (Vec<_>, Vec<_>) = raced.iter().partition(|result| result["isError"] == false);
    assert!(
        ran.len() == 1 && lost.iter().all(|result| text(result).contains("resumed already")),
        "{raced:?}"
    );
    let before = format!("PUT {}", value(ran[0]).as_str().unwrap());
    assert_eq!(requests(&stack.api), ["GET read", &before, "PUT gated", "PUT after"]);
    assert!(ran[0]["content"][1]["text"].as_str().unwrap().starts_with("Log:\nbegan"));
    assert!(failure(&resume(&clients[0], &stopped).await).contains("has ended"));
}

#[tokio::test]
async fn calls_that_start_together_share_a_page_and_are_decided_singly() {
    let stack = Stack::start(Site::new(), &format!("{ON}{GATED}")).await;
    let (mut browser, client) = owner(&stack).await;
    let code = "const close = async (n) => { await tools.get_thing({ id: 'read' }); return tools.put_thing({ id: `gated${n}` }) };
        const all = await Promise.allSettled(Array.from({ length: 10 }, (_, n) => close(n)));
        return all.map((it) => it.reason?.reason ?? 'done').sort()";
    let stopped = run(&client, code).await;
    let waiting = pages(&stopped);
    assert_eq!((waiting.len(), stack.api.received().len()), (10, 10));
    link(&client.call("put_thing", json!({ "id": "gated apart" })).await);
    let page = browser.get(&link(&stopped)).await;
    assert!((0..10).all(|n| page.html.contains(&format!("gated{n}"))) && !page.html.contains("gated apart"));
    decide(&mut browser, &waiting[0], "deny").await;
    for page in &waiting[1..9] {
        decide(&mut browser, page, "allow").await;
    }
    let stopped = resume(&client, &stopped).await;
    assert_eq!((pages(&stopped), stack.api.received().len()), (waiting[9..].to_vec(), 18));
    decide(&mut browser, &waiting[9], "allow").await;
    assert_eq!(
        value(&resume(&client, &stopped).await),
        json!([vec!["approval_denied"], vec!["done"; 9]].concat())
    );
    assert_eq!(stack.api.received().len(), 19);
}

#[tokio::test]
async fn a_resumed_script_replays_nothing_that_its_caller_may_no_longer_see() {
    let stack = Stack::start(Site::new(), &format!("{ON}{GATED}")).await;
    let (mut browser, client) = owner(&stack).await;
    let code = "const it = await tools.get_thing({ id: 'a' }); console.log(it);
        await tools.put_thing({ id: 'made' }); await tools.put_thing({ id: 'gated' }); return it";
    let stopped = run(&client, code).await;
    decide(&mut browser, &pages(&stopped)[0], "allow").await;
    stack.site.configure(&stack.api.url, &format!("{ON}{GATED}[tools.get_thing]\nredact = ['ok']"));
    let server = stack.site.serve().await;
    let said = failure(&resume(&Client::new(&server.url, &client.token), &stopped).await);
    assert!(said.contains("get_thing, or your right to it, has changed") && said.contains("made"), "{said}");
    assert!(!said.contains("Log:"));
    assert_eq!(requests(&stack.api), ["GET a", "PUT made"]);
}

#[tokio::test]
async fn a_script_that_only_reads_stops_for_a_key_and_goes_on() {
    let stack = Stack::start(Site::new(), &format!("auth = {{ kind = 'user_key' }}\n{ON}")).await;
    let (mut browser, client) = owner(&stack).await;
    let stopped =
        client.call("run_read_script", json!({ "code": "return tools.get_thing({ id: 'a' })" })).await;
    let form = browser.get(&link(&stopped)).await;
    browser.submit(&form, &[("key", "a-key")]).await;
    let resumed = client.call("run_read_script", json!({ "handle": note(&stopped)["handle"] })).await;
    assert_eq!(value(&resumed), json!({ "ok": true }));
}

#[tokio::test]
async fn a_persons_oldest_paused_script_gives_way_when_their_journals_are_too_large() {
    let stack = Stack::start(Site::new(), &format!("{ON}{GATED}")).await;
    let pause = async || run(&stack.client, "await tools.put_thing({ id: 'gated' })").await;
    let oldest = pause().await;
    let grow = "UPDATE script_journals SET sealed = zeroblob(64 << 20)";
    stack.site.database().await.execute_unprepared(grow).await.unwrap();
    let newest = pause().await;
    assert_eq!(note(&resume(&stack.client, &newest).await), note(&newest));
    assert!(failure(&resume(&stack.client, &oldest).await).contains("has expired"));
    let holding = "UPDATE script_journals SET turn = turn WHERE length(sealed) > 0";
    assert_eq!(stack.site.database().await.execute_unprepared(holding).await.unwrap().rows_affected(), 1);
}
