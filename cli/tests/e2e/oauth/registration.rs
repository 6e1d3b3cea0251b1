use serde_json::json;

use super::deployment::*;
use crate::harness::Site;

#[tokio::test]
async fn a_bare_registration_gets_the_defaults_and_its_secret_works_in_either_place() {
    let deployment = Deployment::start(Site::new(), "").await;
    let oauth = &deployment.oauth;
    let registered =
        oauth.register(json!({"redirect_uris": [CALLBACK], "scope": null, "unheard_of": {}})).await;
    assert_eq!(
        (registered.status, registered.text("token_endpoint_auth_method")),
        (201, "client_secret_basic")
    );
    assert_eq!(registered.headers["cache-control"], "no-store");
    assert!(!registered.body.to_string().contains("null"), "{registered:?}");
    let (client, secret) = (registered.text("client_id"), registered.text("client_secret"));

    let code = deployment.code(client, &[]).await;
    for wrong in ["", "wrong"] {
        oauth.redeem(client, &code, &[("client_secret", wrong)]).await.assert_error(401, "invalid_client");
    }
    let tokens = oauth.redeem(client, &code, &[("client_secret", secret)]).await;
    let refresh = [
        ("grant_type", "refresh_token"),
        ("refresh_token", tokens.text("refresh_token")),
        ("client_secret", ""),
    ];
    let refused = Reply::to(oauth.form("token", &refresh).basic_auth(client, Some("wrong"))).await;
    refused.assert_error(401, "invalid_client");
    assert!(refused.headers["www-authenticate"].to_str().unwrap().starts_with("Basic"));
    let refreshed = Reply::to(oauth.form("token", &refresh).basic_auth(client, Some(secret))).await;
    assert!(oauth.works(&refreshed).await);

    let files =
        ["doorward.db", "doorward.db-wal"].map(|file| deployment.site.path(&format!(".doorward/{file}")));
    let stored: Vec<_> = files.iter().flat_map(|file| std::fs::read(file).unwrap()).collect();
    let stored = String::from_utf8_lossy(&stored).into_owned() + &deployment.server.output();
    assert!(stored.contains(client));
    for secret in
        refreshed.text("refresh_token").split('.').chain([secret, &code, refreshed.text("access_token")])
    {
        assert!(!stored.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn unsafe_redirects_and_unusable_metadata_are_refused() {
    let deployment = Deployment::start(Site::new(), "").await;
    let oauth = &deployment.oauth;
    for uri in [
        "JavaScript:alert(1)",
        "data:text/html,x",
        "file:///x",
        "http://app.example.com/",
        "http://localhost.example.com/",
        "https://app.example.com/#x",
        "https://claude.ai@app.example.com/",
        "https:callback",
        "https://app.example.com/\r\nx",
        "/callback",
    ] {
        oauth
            .register(json!({"redirect_uris": [CALLBACK, uri]}))
            .await
            .assert_error(400, "invalid_redirect_uri");
    }
    for metadata in [
        json!([]),
        json!({"redirect_uris": CALLBACK}),
        json!({"redirect_uris": [CALLBACK], "grant_types": ["client_credentials"]}),
        json!({"redirect_uris": [CALLBACK], "token_endpoint_auth_method": "private_key_jwt"}),
        json!({"redirect_uris": [CALLBACK], "jwks": {"keys": [{"kty": "oct", "k": "AAAA"}]}}),
    ] {
        oauth.register(metadata).await.assert_error(400, "invalid_client_metadata");
    }
    oauth.register(json!({"client_name": "x".repeat(70_000)})).await.assert_error(413, "invalid_request");
    let odd = oauth.register(json!({"redirect_uris": [CALLBACK], "client_name": "A\0\n\u{202e}pp"})).await;
    assert_eq!(odd.text("client_name"), "App");
}

on_each_database!(only_registrations_that_nobody_approved_make_room_for_new_ones);
async fn only_registrations_that_nobody_approved_make_room_for_new_ones(site: Site) {
    let deployment = Deployment::start(site, "[oauth.registration]\nmax_unused = 2").await;
    let oauth = &deployment.oauth;
    let (used, tokens) = deployment.connect().await;
    let mut unused = Vec::new();
    for _ in 0..4 {
        unused.push(oauth.client(CALLBACK).await);
    }
    let listed = deployment.site.list(&["client", "list"]).await;
    let listed: Vec<_> = listed.iter().map(|row| row["id"].as_str().unwrap()).collect();
    assert_eq!(listed, [&unused[3], &unused[2], &used]);
    assert_eq!(oauth.refresh(&used, &tokens, &[]).await.status, 200);
    for gone in [&unused[0], "a\0b"] {
        oauth.refresh(gone, &tokens, &[]).await.assert_error(401, "invalid_client");
    }
}

on_each_database!(housekeeping_removes_what_has_expired_and_keeps_used_clients);
async fn housekeeping_removes_what_has_expired_and_keeps_used_clients(site: Site) {
    let config = "[oauth]\nrefresh_grace = '1s'\n[housekeeping]\nexpired_every = '1s'";
    let deployment = Deployment::start(site, config).await;
    let (client, tokens) = deployment.connect().await;
    let tokens = deployment.oauth.refresh(&client, &tokens, &[]).await;
    let (lapsed, _) = deployment.connect().await;
    deployment.oauth.client(CALLBACK).await;
    deployment
        .execute("UPDATE oauth_clients SET created_at = 0; UPDATE oauth_codes SET expires_at = 0")
        .await;
    deployment.execute(&format!("UPDATE oauth_grants SET expires_at = 0 WHERE client_id = '{lapsed}'")).await;
    for (rows, left) in [
        ("oauth_clients", 2),
        ("oauth_codes", 0),
        ("oauth_grants", 1),
        ("oauth_grants WHERE seal IS NOT NULL", 0),
    ] {
        crate::harness::eventually(rows, async || (deployment.count(rows).await == left).then_some(())).await;
    }
    assert_eq!(deployment.oauth.refresh(&client, &tokens, &[]).await.status, 200);
}
