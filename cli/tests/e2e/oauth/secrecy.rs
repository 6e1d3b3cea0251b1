//! What a copy of the database, the logs or the audit trail gives away.

use serde_json::json;

use super::deployment::*;
use crate::harness::{Browser, PASSWORD, Site};

#[tokio::test]
async fn no_credential_is_stored_or_logged_as_it_was_issued() {
    let deployment = Deployment::start(Site::new(), "").await;
    let (site, oauth) = (&deployment.site, &deployment.oauth);
    let registered = oauth.register(json!({ "redirect_uris": [CALLBACK] })).await;
    let (client, secret) =
        (registered.text("client_id"), [("client_secret", registered.text("client_secret"))]);
    let code = deployment.code(client, &[]).await;
    let first = oauth.redeem(client, &code, &secret).await;
    let second = oauth.refresh(client, &first, &secret).await;
    assert!(oauth.works(&second).await);
    let (_, machine_secret) = deployment.add_client(&[]).await;
    let personal = site.token(EDITOR, "mcp:read").await;
    let link = site.ok(&["user", "reset", EDITOR]).await;
    let link_code = link.split_once("code=").unwrap().1.split_whitespace().next().unwrap();
    deployment.event("grant.created").await;

    let files =
        ["db", "db-wal"].map(|end| std::fs::read(site.path(&format!(".doorward/doorward.{end}"))).unwrap());
    let kept = String::from_utf8_lossy(&files.concat()).into_owned() + &deployment.server.output();
    assert!(kept.contains(client) && kept.contains(EDITOR));
    let issued = [&first, &second].map(|tokens| [tokens.text("refresh_token"), tokens.text("access_token")]);
    let others = [
        secret[0].1,
        &code,
        VERIFIER,
        &machine_secret,
        &personal,
        link_code,
        &deployment.browser.cookies["doorward"],
    ];
    for credential in issued.concat().into_iter().chain(others) {
        assert!(!kept.contains(&credential[credential.len() - 20..]), "{credential}");
    }
    assert!(!kept.contains(PASSWORD) && !kept.contains("PRIVATE KEY"));
}

#[tokio::test]
async fn a_query_cannot_say_who_is_there_or_that_they_agree() {
    let deployment = Deployment::start(Site::new(), "").await;
    let client = deployment.oauth.client(CALLBACK).await;
    let claims = [
        ("email", EDITOR),
        ("password", PASSWORD),
        ("login_hint", EDITOR),
        ("doorward", &deployment.browser.cookies["doorward"]),
        ("decision", "allow"),
        ("prompt", "none"),
    ];
    let path = authorize_path(&client, &claims);
    Browser::new(&deployment.server).get(&path).await.assert(200, r#"name="password""#);
    deployment.browser.clone().get(&path).await.assert(200, r#"name="decision""#);
    assert_eq!(deployment.count("oauth_codes").await, 0);
}
