use super::deployment::*;
use crate::harness::Site;

on_each_database!(within_the_grace_a_parent_gets_its_successor_and_an_older_token_ends_nothing);
async fn within_the_grace_a_parent_gets_its_successor_and_an_older_token_ends_nothing(site: Site) {
    let deployment = Deployment::start(site, "").await;
    let oauth = &deployment.oauth;
    let (client, first) = deployment.connect().await;
    let second = oauth.refresh(&client, &first, &[]).await;
    let again = oauth.refresh(&client, &first, &[]).await;
    assert_ne!(second.text("refresh_token"), first.text("refresh_token"));
    assert_eq!(again.text("refresh_token"), second.text("refresh_token"));
    assert!(oauth.works(&again).await);

    let mut latest = second.clone();
    for _ in 0..100 {
        latest = oauth.refresh(&client, &latest, &[]).await;
    }
    for stale in [&first, &second] {
        oauth.refresh(&client, stale, &[]).await.assert_error(400, "invalid_grant");
    }
    assert!(oauth.works(&oauth.refresh(&client, &latest, &[]).await).await);
    assert_eq!(deployment.count("oauth_grants WHERE length(rotations) <= 18 * 16").await, 1);
}

#[tokio::test]
async fn without_a_grace_period_reuse_ends_the_grant_and_no_other() {
    let deployment = Deployment::start(Site::new(), "[oauth]\nrefresh_grace = 0").await;
    let oauth = &deployment.oauth;
    let (client, first) = deployment.connect().await;
    let unrelated = deployment.grant(&client, &[]).await;
    let second = oauth.refresh(&client, &first, &[]).await;
    let third = oauth.refresh(&client, &second, &[]).await;
    assert!(oauth.works(&third).await);

    oauth.refresh(&client, &first, &[]).await.assert_error(400, "invalid_grant");
    assert_eq!(oauth.refusal(&third).await["action"], "reconnect");
    oauth.refresh(&client, &third, &[]).await.assert_error(400, "invalid_grant");
    assert!(oauth.works(&unrelated).await);
    let event = deployment.event("grant.revoked").await;
    assert!(["refresh_token_reused", EDITOR, &client].iter().all(|words| event.contains(words)), "{event}");
}

#[tokio::test]
async fn a_mangled_token_or_another_client_spends_and_ends_nothing() {
    let deployment = Deployment::start(Site::new(), "[oauth]\nrefresh_grace = 0").await;
    let oauth = &deployment.oauth;
    let (client, spent) = deployment.connect().await;
    let live = oauth.refresh(&client, &spent, &[]).await;
    let other = oauth.client(CALLBACK).await;
    for tokens in [&spent, &live] {
        oauth.refresh(&other, tokens, &[]).await.assert_error(400, "invalid_grant");
    }
    let token = live.text("refresh_token");
    for (at, old) in token.char_indices() {
        let mangled = format!("{}{}{}", &token[..at], if old == 'A' { 'B' } else { 'A' }, &token[at + 1..]);
        oauth
            .refresh(&client, &live, &[("refresh_token", &mangled)])
            .await
            .assert_error(400, "invalid_grant");
    }
    assert_eq!(oauth.refresh(&client, &live, &[]).await.status, 200);
}

#[tokio::test]
async fn a_refresh_can_narrow_the_scope_and_never_widen_it() {
    let deployment = Deployment::start(Site::new(), "[oauth]\nrefresh_grace = 0").await;
    let oauth = &deployment.oauth;
    let (client, both) = deployment.connect().await;
    let narrowed = oauth.refresh(&client, &both, &[("scope", "mcp:read")]).await;
    assert!(oauth.mcp(&both).tool_names().await.contains(&"put_thing".to_owned()));
    assert!(!oauth.mcp(&narrowed).tool_names().await.contains(&"put_thing".to_owned()));
    assert_eq!(oauth.refresh(&client, &narrowed, &[]).await.text("scope"), "mcp:read mcp:write");

    let read = deployment.grant(&client, &[("scope", "mcp:read")]).await;
    oauth.refresh(&client, &read, &[("scope", "mcp:write")]).await.assert_error(400, "invalid_scope");
    let resent = oauth.refresh(&client, &read, &[("scope", "mcp:read mcp:write offline_access")]).await;
    assert_eq!(resent.text("scope"), "mcp:read");
}

#[tokio::test]
async fn an_expired_access_token_is_told_to_refresh_until_the_refresh_token_expires_too() {
    let deployment = Deployment::start(Site::new(), "[oauth]\naccess_token_lifetime = '1s'").await;
    let oauth = &deployment.oauth;
    let (client, tokens) = deployment.connect().await;
    assert_eq!(oauth.refusal(&tokens).await["action"], "refresh");
    let tokens = oauth.refresh(&client, &tokens, &[]).await;
    deployment.execute("UPDATE oauth_grants SET expires_at = expires_at - 30 * 86400000000").await;
    oauth.refresh(&client, &tokens, &[]).await.assert_error(400, "invalid_grant");
}

#[tokio::test]
async fn a_refresh_counts_against_its_grant_and_made_up_ones_against_the_address() {
    let config = "[limits]\ntoken = { per_hour = 1, burst = 3 }";
    let deployment = Deployment::start(Site::new().limited(), config).await;
    let oauth = &deployment.oauth;
    let (client, mut busy) = deployment.connect().await;
    let quiet = deployment.grant(&client, &[]).await;
    for _ in 0..3 {
        busy = oauth.refresh(&client, &busy, &[]).await;
    }
    oauth.refresh(&client, &busy, &[]).await.assert_error(429, "temporarily_unavailable");
    for (guess, status) in [("a", 400), ("b", 400), ("c", 400), ("d", 429)] {
        assert_eq!(oauth.refresh(&client, &busy, &[("refresh_token", guess)]).await.status, status);
    }
    assert_eq!(oauth.refresh(&client, &quiet, &[]).await.status, 200);
}
