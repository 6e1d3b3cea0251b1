//! Built-in accounts: passwords, sessions, throttling, and one-time links.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::future::join_all;
use sea_orm::ConnectionTrait;

use super::{EDITOR, event, serve};
use crate::harness::{Browser, PASSWORD, Process, Site, eventually};

const BEHIND_PROXY: &str = "[limits]\ntrusted_proxies = ['127.0.0.1']";

/// The path and query of the link that a command prints. Its port is not the test server's.
async fn link(site: &Site, args: &[&str]) -> String {
    let url = site.ok(args).await;
    url[url.find("/sign-in/link").unwrap()..].trim().to_owned()
}

on_each_database!(a_password_signs_in_under_a_new_cookie_until_signing_out);
async fn a_password_signs_in_under_a_new_cookie_until_signing_out(site: Site) {
    let server = serve(&site, "").await;
    site.account(EDITOR, &[]).await;
    let mut browser = Browser::new(&server);
    assert!(!browser.is_signed_in().await);
    let mut planted = browser.clone();

    let answer = browser.sign_in(" Editor@Example.com ", PASSWORD).await;
    assert!(answer.header("set-cookie").ends_with("HttpOnly; SameSite=Lax"));
    let home = browser.follow(answer).await;
    home.assert(200, EDITOR);
    assert!(!planted.is_signed_in().await);
    assert_eq!(event(&site, "user.signed_in").await["email"], EDITOR);

    let mut copy = browser.clone();
    browser.submit(&home, &[("csrf_token", "")]).await.assert(403, "expired");
    assert!(copy.is_signed_in().await);
    assert_eq!(browser.submit(&home, &[]).await.status, 303);
    assert!(!copy.is_signed_in().await);
    assert!(!server.output().contains(PASSWORD) && !server.output().contains(&copy.cookies["doorward"]));
}

on_each_database!(every_refusal_reads_the_same);
async fn every_refusal_reads_the_same(site: Site) {
    let server = serve(&site, "").await;
    site.account(EDITOR, &[]).await;
    site.account("disabled@example.com", &[]).await;
    site.ok(&["user", "disable", "disabled@example.com"]).await;
    site.ok(&["user", "add", "invited@example.com"]).await;
    let mut browser = Browser::new(&server);
    for (email, password) in [
        (EDITOR, "wrong horse"),
        ("disabled@example.com", PASSWORD),
        ("invited@example.com", ""),
        ("\"><script>\0@example.com", PASSWORD),
    ] {
        let page = browser.sign_in(email, password).await;
        page.assert(403, "The email or password is not right.");
        assert!(!page.html.contains("<script>") && !browser.is_signed_in().await);
    }
    assert_eq!(event(&site, "user.sign_in_refused").await["outcome"], "denied");
}

#[tokio::test]
async fn only_a_form_served_to_this_browser_signs_it_in() {
    let site = Site::new();
    let server = serve(&site, "").await;
    site.account(EDITOR, &[]).await;
    let fields = [("email", EDITOR), ("password", PASSWORD)];
    let mut owner = Browser::new(&server);
    let form = owner.get("/sign-in").await;

    let mut other = Browser::new(&server);
    other.submit(&form, &fields).await.assert(403, "expired");
    owner.clone().with("sec-fetch-site", "same-site").submit(&form, &fields).await.assert(403, "expired");
    other
        .get(&format!("/?email={EDITOR}&password=correct+horse&user={EDITOR}"))
        .await
        .assert(200, "Password");
    assert_eq!(owner.with("sec-fetch-site", "same-origin").submit(&form, &fields).await.status, 303);
}

#[tokio::test]
async fn signing_in_never_leads_to_another_site() {
    let site = Site::new();
    let server = serve(&site, "").await;
    site.account(EDITOR, &[]).await;
    let mut browser = Browser::new(&server);
    for next in
        ["//other.example", "/\\other.example", "https://other.example", "/\t/other.example", "/\r\nx: y"]
    {
        let form = browser.get(&format!("/sign-in?next={}", BASE64_URL_SAFE_NO_PAD.encode(next))).await;
        let answer = browser.submit(&form, &[("email", EDITOR), ("password", PASSWORD)]).await;
        assert_eq!(answer.header("location"), "/", "{next:?}");
    }
}

#[tokio::test]
async fn a_session_ends_with_its_lifetime_or_when_its_person_is_disabled() {
    let site = Site::new();
    let server = serve(&site, "").await;
    site.account(EDITOR, &[]).await;
    let mut browser = Browser::new(&server);
    assert_eq!(browser.sign_in(EDITOR, PASSWORD).await.status, 303);
    site.ok(&["user", "disable", EDITOR]).await;
    site.ok(&["user", "enable", EDITOR]).await;
    assert!(!browser.is_signed_in().await);

    let server = serve(&site, "[sign_in]\nsession_lifetime = '200ms'").await;
    let mut browser = Browser::new(&server);
    assert_eq!(browser.sign_in(EDITOR, PASSWORD).await.status, 303);
    eventually("the session is over", async || (!browser.is_signed_in().await).then_some(())).await;
}

on_each_database!(strangers_get_few_guesses_on_any_replica_and_cannot_lock_a_person_out);
async fn strangers_get_few_guesses_on_any_replica_and_cannot_lock_a_person_out(site: Site) {
    let replicas = [serve(&site, BEHIND_PROXY).await, site.serve().await];
    site.account(EDITOR, &[]).await;
    let from = |n: usize, host: usize| {
        Browser::new(&replicas[n % 2]).with("x-forwarded-for", &format!("192.0.2.{host}"))
    };
    let guesses = async |host| {
        let pages = join_all((0..14).map(async |n| from(n, host).sign_in(EDITOR, "a guess").await)).await;
        assert!(pages.iter().all(|page| page.status == 403 || page.status == 429), "{pages:?}");
        pages.iter().filter(|page| page.status == 403).count()
    };

    assert_eq!(guesses(1).await, 10);
    from(0, 1).sign_in(EDITOR, PASSWORD).await.assert(429, "Too many attempts");
    let mut own = from(0, 100);
    assert_eq!(own.sign_in(EDITOR, PASSWORD).await.status, 303);

    for host in 2..=5 {
        assert_eq!(guesses(host).await, 10);
    }
    assert_eq!(guesses(6).await, 0);
    assert_eq!(own.sign_in(EDITOR, PASSWORD).await.status, 303);

    let later = "UPDATE sign_in_attempts SET expires_at = expires_at - 900000000";
    site.database().await.execute_unprepared(later).await.unwrap();
    assert_eq!(from(1, 1).sign_in(EDITOR, PASSWORD).await.status, 303);
}

#[tokio::test]
async fn honest_sign_ins_are_not_throttled() {
    let site = Site::new();
    let server = serve(&site, "").await;
    site.account(EDITOR, &[]).await;
    let pages = join_all((0..24).map(async |_| Browser::new(&server).sign_in(EDITOR, PASSWORD).await)).await;
    assert!(pages.iter().all(|page| page.status == 303), "{pages:?}");
}

on_each_database!(an_invitation_survives_being_looked_at_and_works_for_one_of_many_racers);
async fn an_invitation_survives_being_looked_at_and_works_for_one_of_many_racers(site: Site) {
    let replicas = [serve(&site, "").await, site.serve().await];
    let link = link(&site, &["user", "invite", EDITOR, "--role", "admin"]).await;
    let mut racers = Vec::new();
    for n in 0..8 {
        let mut browser = Browser::new(&replicas[n % 2]);
        let form = browser.get(&link).await;
        form.assert(200, "Welcome to Doorward");
        browser.submit(&form, &[("password", "short")]).await.assert(400, "Choose another password");
        racers.push((browser, form, format!("password {n}")));
    }
    let race = racers.iter_mut().map(async |(browser, form, password)| {
        (browser.submit(form, &[("password", password)]).await.status == 303).then_some(password.clone())
    });
    let winners: Vec<_> = join_all(race).await.into_iter().flatten().collect();
    assert_eq!(winners.len(), 1);

    let mut browser = Browser::new(&replicas[0]);
    browser.get(&link).await.assert(400, "no longer works");
    assert_eq!(browser.sign_in(EDITOR, &winners[0]).await.status, 303);
    assert!(!replicas[0].output().contains(link.split_once('=').unwrap().1));
}

#[tokio::test]
async fn a_reset_voids_earlier_links_the_old_password_and_other_sessions() {
    let site = Site::new();
    let server = serve(&site, "").await;
    site.account(EDITOR, &[]).await;
    let (mut old, mut new) = (Browser::new(&server), Browser::new(&server));
    old.sign_in(EDITOR, PASSWORD).await;

    let expired = link(&site, &["user", "reset", EDITOR, "--expires", "1us"]).await;
    new.get(&expired).await.assert(400, "no longer works");
    let earlier = link(&site, &["user", "reset", EDITOR]).await;
    let form = new.get(&link(&site, &["user", "reset", EDITOR]).await).await;
    new.get(&earlier).await.assert(400, "no longer works");
    assert!(old.is_signed_in().await);

    new.submit(&form, &[("password", "battery staple")]).await;
    assert!(new.is_signed_in().await && !old.is_signed_in().await);
    assert_eq!(old.sign_in(EDITOR, PASSWORD).await.status, 403);
}

#[tokio::test]
async fn the_demo_prints_an_unlogged_link_for_an_operator_who_ends_with_it() {
    let site = Site::new();
    let screen = std::fs::File::create(site.path("screen")).unwrap();
    let mut demo = Process::start(site.command(&["demo"]), Some(screen.into())).await;
    let shown = std::fs::read_to_string(site.path("screen")).unwrap();
    let link = shown.split_whitespace().find(|word| word.contains("/sign-in/link")).unwrap();

    let mut browser = Browser::new(&demo);
    let form = browser.get(link).await;
    let answer = browser.submit(&form, &[("password", PASSWORD)]).await;
    browser.follow(answer).await.assert(200, "Operator");
    assert!(!demo.output().contains(link.split_once('=').unwrap().1));

    demo.stop(nix::sys::signal::Signal::SIGINT).await;
    let real = serve(&site, "").await;
    assert_eq!(Browser::new(&real).sign_in("demo@localhost", PASSWORD).await.status, 403);
}

#[tokio::test]
async fn a_destination_that_is_not_ascii_is_encoded() {
    let site = Site::new();
    site.configure("http://127.0.0.1:9", "");
    site.account(EDITOR, &[]).await;
    let server = site.serve().await;
    let mut browser = Browser::new(&server);
    // `/?q=é`
    let form = browser.get("/sign-in?next=Lz9xPcOp").await;
    let answer = browser.submit(&form, &[("email", EDITOR), ("password", PASSWORD)]).await;
    assert_eq!(answer.header("location"), "/?q=%C3%A9");
}
