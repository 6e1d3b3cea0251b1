//! Invitations from the pages, and what keeps a workspace's admin from gaining more through one.

use futures_util::future::join_all;

use crate::{
    administration::post,
    approvals::signed_in,
    harness::{Browser, PASSWORD, Page, Site, Stack},
};

async fn invite(browser: &mut Browser, name: &str, workspace: &str) -> Page {
    let email = format!("{name}@example.com");
    let form = [("action", "invite"), ("email", &email), ("role", "viewer"), ("workspace", workspace)];
    post(browser, "/admin/people", &form).await
}

fn link(page: &Page) -> String {
    let (_, code) =
        page.html.split_once("/sign-in/link?code=").unwrap_or_else(|| panic!("no link: {page:?}"));
    format!("/sign-in/link?code={}", code.split('<').next().unwrap())
}

async fn accept(stack: &Stack, link: &str) -> Browser {
    let mut browser = Browser::new(&stack.server);
    let form = browser.get(link).await;
    assert_eq!(browser.submit(&form, &[("password", PASSWORD)]).await.status, 303);
    browser
}

on_each_database!(an_admin_never_holds_a_link_that_opens_more_than_they_administer);
async fn an_admin_never_holds_a_link_that_opens_more_than_they_administer(site: Site) {
    let stack = Stack::start(site, "").await;
    let site = &stack.site;
    site.ok(&["workspace", "add", "other"]).await;
    let mut admin = signed_in(site, &stack.server, "admin", &["--role", "admin"]).await;
    let flags = ["--role", "admin", "--workspace", "other"];
    let mut neighbour = signed_in(site, &stack.server, "neighbour", &flags).await;
    let works = async |link: &str| Browser::new(&stack.server).get(link).await.status == 200;

    let first = link(&invite(&mut admin, "new", "default").await);
    let second = link(&invite(&mut admin, "new", "default").await);
    assert!(!works(&first).await && works(&second).await);
    assert_eq!(invite(&mut admin, "new", "other").await.status, 403);

    // Each of these gives the account more, or the admin less, after the link was made.
    for (name, change) in [
        ("wider", &["user", "set", "wider@example.com", "--workspace", "other"][..]),
        ("raised", &["user", "set", "raised@example.com", "--operator"]),
        ("in-use", &["token", "create", "--user", "in-use@example.com"]),
    ] {
        let held = link(&invite(&mut admin, name, "default").await);
        site.ok(change).await;
        assert!(!works(&held).await, "{name}");
        invite(&mut admin, name, "default").await.assert(409, "An operator must do this");
    }

    // Accounts from elsewhere are added, with no link.
    site.ok(&["user", "invite", "theirs@example.com", "--workspace", "other"]).await;
    for name in ["theirs", "neighbour"] {
        assert_eq!(invite(&mut admin, name, "default").await.status, 303, "{name}");
    }
    invite(&mut admin, "neighbour", "default").await.assert(409, "already a member");
    let reset = [("action", "reset-password"), ("id", "editor@example.com")];
    assert_eq!(post(&mut admin, "/admin/people", &reset).await.status, 403);

    // The admin may have used the link themselves, so the account goes no further until an operator resets it.
    let mut kept_by_admin = accept(&stack, &second).await;
    invite(&mut neighbour, "new", "other").await.assert(409, "An operator must do this");
    let add = [("action", "add-member"), ("id", "new@example.com"), ("workspace", "other")];
    assert_eq!(post(&mut neighbour, "/admin/people", &add).await.status, 409);
    site.write("team.toml", "[people.'new@example.com']\noperator = true\nmemberships.other = 'viewer'");
    for widening in [
        &["apply", "team.toml"][..],
        &["user", "set", "new@example.com", "--operator"],
        &["user", "set", "new@example.com", "--workspace", "other"],
        &["user", "invite", "new@example.com", "--workspace", "other"],
    ] {
        let refusal = site.fails(1, widening).await;
        assert!(refusal.contains("doorward user reset new@example.com"), "{widening:?}: {refusal}");
    }
    let mut operator = signed_in(site, &stack.server, "operator", &["--operator"]).await;
    post(&mut operator, "/admin/people", &add).await.assert(409, "Reset the password first");
    site.ok(&["user", "set", "new@example.com", "--role", "admin"]).await;
    site.token("new@example.com", "admin").await;
    site.token("new@example.com", "mcp:read").await;
    accept(&stack, &link(&invite(&mut kept_by_admin, "joined", "default").await)).await;
    let pending = link(&invite(&mut kept_by_admin, "pending", "default").await);
    for command in ["reset", "set"] {
        let help = site.ok(&["user", command, "--help"]).await;
        assert!(help.contains("connections"), "{help}");
    }
    let url = site.ok(&["user", "reset", "new@example.com"]).await;
    accept(&stack, &url.trim()[url.find("/sign-in").unwrap()..]).await;
    let kept = site.list(&["token", "list", "--user", "new@example.com"]).await;
    assert!(kept.is_empty(), "{kept:?}");
    assert_eq!(invite(&mut neighbour, "new", "other").await.status, 303);

    // Those whom the account invited before its reset do not gain what it gains.
    site.ok(&["user", "set", "new@example.com", "--operator"]).await;
    accept(&stack, &pending).await;
    for email in ["joined@example.com", "pending@example.com"] {
        let refusal = site.fails(1, &["user", "set", email, "--operator"]).await;
        assert!(refusal.contains("doorward user reset"), "{email}: {refusal}");
    }

    let held = link(&invite(&mut admin, "late", "default").await);
    site.ok(&["user", "set", "admin@example.com", "--role", "editor"]).await;
    assert!(!works(&held).await);
}

on_each_database!(of_racing_copies_of_one_form_one_makes_a_token);
async fn of_racing_copies_of_one_form_one_makes_a_token(site: Site) {
    let stack = Stack::start(site, "").await;
    let mut browser = signed_in(&stack.site, &stack.server, "owner", &[]).await;
    let form = browser.get("/tokens").await;
    let send =
        async |_| browser.clone().submit_to(&form, "/tokens", &[("name", "one")]).await.status.as_u16();
    let mut statuses = join_all((0..6).map(&send)).await;
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409]);
    assert_eq!(stack.site.list(&["token", "list", "--user", "owner@example.com"]).await.len(), 1);
}
