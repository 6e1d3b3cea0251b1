//! A replica is killed at each point of a script that writes and waits for approvals.

use std::{collections::BTreeSet, time::Duration};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{
    ON,
    approvals::{GATED, pages},
    note, requests,
};
use crate::{
    approvals::{decide, signed_in},
    harness::{Browser, Client, PASSWORD, Site, Stack},
};

const CODE: &str = "await tools.get_thing({ id: 'read-ROUND' });
    await tools.put_thing({ id: 'first-ROUND' });
    await Promise.all([1, 2].map((n) => tools.put_thing({ id: `gated${n}-ROUND` })));
    await tools.put_thing({ id: 'between-ROUND' });
    await tools.put_thing({ id: 'gated3-ROUND' });
    await tools.put_thing({ id: 'last-ROUND' });";
const REQUESTS: usize = 7;
/// After a request reaches the API: before its reply is read, while its outcome is recorded, and at the next step.
const DELAYS: [Duration; 3] = [Duration::ZERO, Duration::from_millis(4), Duration::from_millis(25)];

on_each_database!(no_kill_repeats_a_write_or_leaves_one_without_its_row);
async fn no_kill_repeats_a_write_or_leaves_one_without_its_row(site: Site) {
    let Stack { mut server, site, api, .. } =
        Stack::start(site, &format!("audit_arguments = true\n{ON}{GATED}")).await;
    signed_in(&site, &server, "owner", &[]).await;
    let token = site.token("owner@example.com", "mcp:write").await;
    let survivor = site.serve().await;
    let mut browser = Browser::new(&survivor);
    browser.sign_in("owner@example.com", PASSWORD).await;

    for (round, (after, delay)) in
        (1..=REQUESTS).flat_map(|after| DELAYS.map(|delay| (after, delay))).enumerate()
    {
        let (doomed, before) = (Client::new(&server.url, &token), api.received().len());
        let kill = async {
            while api.received().len() < before + after {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            tokio::time::sleep(delay).await;
            server.stop(Signal::SIGKILL).await;
        };
        // As a client would, it tries a handle again elsewhere, but never the code.
        let model = async {
            let (mut client, mut arguments) =
                (doomed, json!({ "code": CODE.replace("ROUND", &round.to_string()) }));
            loop {
                let reply = async {
                    client.call_request("run_script", arguments.clone()).send().await?.json::<Value>().await
                };
                match reply.await.map(|mut reply| reply["result"].take()) {
                    Ok(result) if result.to_string().contains("stopped to wait") => {
                        for page in pages(&result) {
                            decide(&mut browser, &page, "allow").await;
                        }
                        arguments = json!({ "handle": note(&result)["handle"] });
                    }
                    Err(_) if arguments.get("handle").is_some() => {
                        client = Client::new(&survivor.url, &token)
                    }
                    _ => break,
                }
            }
        };
        tokio::join!(kill, model);
        server = site.serve().await;
    }

    let (rows, sent) = (site.calls().await, requests(&api));
    assert_eq!(BTreeSet::from_iter(&sent).len(), sent.len(), "a request was sent twice: {sent:?}");
    for (round, id) in
        sent.iter().filter_map(|it| it.strip_prefix("PUT ")).map(|id| (id.rsplit('-').next().unwrap(), id))
    {
        for id in [id, &format!("read-{round}")] {
            let row =
                rows.iter().find(|row| row["detail"]["arguments"]["id"] == id && row["outcome"] != "denied");
            let parent = &row.unwrap_or_else(|| panic!("{id} has no row"))["parent_id"];
            assert!(
                rows.iter().any(|row| row["id"] == *parent && row["tool"] == "run_script"),
                "{id} has no script"
            );
        }
    }
    assert!(rows.iter().any(|row| row["outcome"] == "unknown"), "no kill came in time");
}
