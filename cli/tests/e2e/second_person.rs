//! Calls that their caller may not decide, and decisions that race.

use serde_json::{Value, json};

use crate::{
    administration::post,
    approvals::{owner, signed_in},
    harness::{Client, Site, Stack, eventually},
};

/// The path of the approval that the call waits for.
async fn held(client: &Client, count: u32) -> Option<String> {
    let result = client.call("put_thing", json!({ "id": "a", "count": count })).await.to_string();
    Some(result[result.find("/approvals/")?..][..47].to_owned())
}

on_each_database!(nobody_decides_their_own_call_where_a_rule_asks_for_a_second_person);
async fn nobody_decides_their_own_call_where_a_rule_asks_for_a_second_person(site: Site) {
    let policy = "[approvals]\napprover = 'editor'\n[tools.put_thing]\napproval = true\n\
                  [[rules]]\ntools = ['put_thing']\napproval = 'args.count > 5'\nsecond_person = true";
    let stack = Stack::start(site, policy).await;
    let (mut own, client) = owner(&stack).await;
    let mut other = signed_in(&stack.site, &stack.server, "other", &[]).await;
    let (small, large) = (held(&client, 1).await.unwrap(), held(&client, 9).await.unwrap());
    own.get("/").await.assert(200, "count\">1<");
    other.get("/").await.assert(200, "count\">2<");

    assert_eq!(post(&mut own, &large, &[("decision", "allow")]).await.status, 403);
    for path in [&small, &large] {
        let id = path.rsplit('/').next().unwrap();
        assert_eq!(post(&mut own, "/approvals", &[("id", id), ("decision", "allow")]).await.status, 303);
    }
    assert_eq!((held(&client, 1).await, held(&client, 9).await), (None, Some(large.clone())));
    post(&mut other, &large, &[("decision", "allow")]).await;
    assert_eq!((held(&client, 9).await, stack.api.received().len()), (None, 2));
    let has_ended =
        async || other.clone().get(&large).await.html.contains("How it ended: Done").then_some(());
    eventually("the page says how it ended", has_ended).await;
}

on_each_database!(turning_second_person_on_voids_a_callers_own_approval_whatever_their_email);
async fn turning_second_person_on_voids_a_callers_own_approval_whatever_their_email(site: Site) {
    let policy = "[tools.put_thing]\napproval = true\n[approvals]\napprover = 'editor'";
    let stack = Stack::start(site, policy).await;
    let (mut own, client) = owner(&stack).await;
    let mut other = signed_in(&stack.site, &stack.server, "other", &[]).await;
    let (first, second) = (held(&client, 1).await.unwrap(), held(&client, 2).await.unwrap());
    stack.site.ok(&["user", "set", "owner@example.com", "--email", "renamed@example.com"]).await;
    for (browser, path) in [(&mut own, &first), (&mut other, &second)] {
        assert_eq!(post(browser, path, &[("decision", "allow")]).await.status, 303);
    }

    stack.site.configure(&stack.api.url, &format!("{policy}\nsecond_person = true"));
    let stricter = stack.site.serve().await;
    let client = Client::new(&stricter.url, &client.token);
    assert!(held(&client, 1).await.is_some_and(|anew| anew != first));
    assert_eq!((held(&client, 2).await, stack.api.received().len()), (None, 1));
}

on_each_database!(a_denial_that_races_the_call_either_stops_it_or_is_recorded_as_too_late);
async fn a_denial_that_races_the_call_either_stops_it_or_is_recorded_as_too_late(site: Site) {
    let stack = Stack::start(site, "[tools.put_thing]\napproval = true").await;
    let (mut browser, client) = owner(&stack).await;
    let mut stopped = 0;
    for count in 0..8 {
        let path = held(&client, count).await.unwrap();
        post(&mut browser, &path, &[("decision", "allow")]).await;
        let (form, sent) = (browser.get(&path).await, stack.api.received().len());
        let (answer, _) = tokio::join!(browser.submit(&form, &[("decision", "deny")]), held(&client, count));
        let is_too_late = answer.parameter("done").is_some();
        assert_eq!(stack.api.received().len() - sent, usize::from(is_too_late));
        stopped += usize::from(!is_too_late);
    }
    let are_recorded = async || {
        let rows = stack.site.list(&["audit", "list", "--event", "approval.denied"]).await;
        let count = |outcome| rows.iter().filter(|row: &&Value| row["outcome"] == outcome).count();
        ((count("ok"), count("error")) == (stopped, 8 - stopped)).then_some(())
    };
    eventually("each denial has its outcome", are_recorded).await;
}

#[tokio::test]
async fn a_second_person_that_cannot_apply_stops_the_start() {
    let site = Site::new();
    for (policy, expected) in [
        ("[approvals]\nsecond_person = true", "set approvals.approver"),
        ("[tools.put_thing]\napproval = true\nsecond_person = true", "set approvals.approver"),
        ("[[rules]]\napproval = 'true'\nsecond_person = true", "set approvals.approver"),
        ("[[rules]]\ndeny = 'false'\nsecond_person = true", "only with `approval`"),
        ("[approvals]\napprover = 'admin'\n[tools.put_thing]\nsecond_person = true", "add `approval = true`"),
    ] {
        site.configure("http://127.0.0.1:1", policy);
        let said = site.fails(1, &["serve"]).await;
        assert!(said.contains("second_person") && said.contains(expected), "{said}");
    }
}
