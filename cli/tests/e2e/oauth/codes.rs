use super::deployment::*;
use crate::harness::Site;

#[tokio::test]
async fn a_bad_request_goes_back_to_the_client_only_at_a_registered_address() {
    let deployment = Deployment::start(Site::new(), "").await;
    let client = deployment.oauth.client("https://app.example.com/callback?keep=1").await;
    for (field, error) in [
        (("code_challenge_method", "plain"), "invalid_request"),
        (("code_challenge_method", ""), "invalid_request"),
        (("code_challenge", "short"), "invalid_request"),
        (("response_type", "token"), "unsupported_response_type"),
        (("resource", "https://elsewhere.example.com/mcp"), "invalid_target"),
        (("resource", &format!("{}-other", deployment.server.url)), "invalid_target"),
    ] {
        let page = deployment.authorize(&client, &[field, ("state", "s")]).await;
        let answer =
            ["keep", "error", "state", "iss", "code"].map(|name| page.parameter(name).unwrap_or_default());
        assert_eq!(answer, ["1", error, "s", &deployment.oauth.base, ""]);
    }
    let local = deployment.oauth.client("http://127.0.0.1/callback").await;
    for (client, redirect) in [
        (&client, CALLBACK),
        (&client, "https://app.example.com:8443/callback?keep=1"),
        (&local, "http://127.0.0.1:1/callback/more"),
        (&local, "http://localhost:1/callback"),
        (&local, "http://127.0.0.1:1@app.example.com/callback"),
    ] {
        assert_eq!(
            deployment.authorize(client, &[("redirect_uri", redirect)]).await.status,
            400,
            "{redirect}"
        );
    }
}

on_each_database!(a_code_is_bound_to_its_client_redirect_verifier_and_minute);
async fn a_code_is_bound_to_its_client_redirect_verifier_and_minute(site: Site) {
    let deployment = Deployment::start(site, "").await;
    let oauth = &deployment.oauth;
    let (client, other) =
        (oauth.client("http://localhost/cb").await, oauth.client("http://localhost/cb").await);
    let redirect = ("redirect_uri", "http://localhost:5000/cb");
    let code = deployment.code(&client, &[redirect]).await;
    for (field, error) in [
        (("client_id", other.as_str()), "invalid_grant"),
        (("redirect_uri", "http://localhost:5001/cb"), "invalid_grant"),
        (("code_verifier", CHALLENGE), "invalid_grant"),
        (("code_verifier", ""), "invalid_request"),
        (("resource", "https://elsewhere.example.com/mcp"), "invalid_target"),
        (("grant_type", "password"), "unsupported_grant_type"),
    ] {
        oauth.redeem(&client, &code, &[field]).await.assert_error(400, error);
    }
    assert!(oauth.works(&oauth.redeem(&client, &code, &[redirect]).await).await);

    let code = deployment.code(&client, &[]).await;
    deployment.execute("UPDATE oauth_codes SET expires_at = expires_at - 60000000").await;
    oauth.redeem(&client, &code, &[]).await.assert_error(400, "invalid_grant");
}

#[tokio::test]
async fn a_code_that_comes_back_late_ends_its_grant() {
    let deployment = Deployment::start(Site::new(), "").await;
    let oauth = &deployment.oauth;
    let client = oauth.client(CALLBACK).await;
    let code = deployment.code(&client, &[]).await;
    let tokens = oauth.redeem(&client, &code, &[]).await;
    oauth.redeem(&client, &code, &[]).await.assert_error(400, "invalid_grant");
    assert_eq!(oauth.refresh(&client, &tokens, &[]).await.status, 200);

    deployment.execute("UPDATE oauth_codes SET redeemed_at = redeemed_at - 120000000").await;
    oauth.redeem(&client, &code, &[]).await.assert_error(400, "invalid_grant");
    assert_eq!(oauth.refusal(&tokens).await["reason"], "revoked");
    assert!(deployment.event("grant.revoked").await.contains("code_reused"));
}

#[tokio::test]
async fn a_pre_approved_client_gets_no_more_than_its_ceiling() {
    let deployment = Deployment::start(Site::new(), "").await;
    let (client, secret) =
        deployment.add_client(&["--redirect-uri", CALLBACK, "--pre-approved", "--scope", "mcp:read"]).await;
    assert_eq!(secret, "");
    for scope in ["", "mcp:write", "mcp:read mcp:write"] {
        let page = deployment.browser.clone().get(&authorize_path(&client, &[("scope", scope)])).await;
        let tokens =
            deployment.oauth.redeem(&client, &page.parameter("code").unwrap(), &[("scope", scope)]).await;
        assert_eq!(tokens.text("scope"), "mcp:read");
    }
}
