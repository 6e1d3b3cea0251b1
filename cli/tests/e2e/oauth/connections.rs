use serde_json::json;

use super::deployment::*;
use crate::harness::Site;

on_each_database!(disconnecting_ends_every_token_and_code_of_a_connection_on_every_replica);
async fn disconnecting_ends_every_token_and_code_of_a_connection_on_every_replica(site: Site) {
    let deployment = Deployment::start(site, "[oauth.assistants]\nConcierge = ['example.com']").await;
    let (site, oauth) = (&deployment.site, &deployment.oauth);
    let (client, first) = deployment.connect().await;
    let second = deployment.grant(&client, &[("scope", "mcp:read")]).await;
    let on_its_way = deployment.code(&client, &[]).await;
    assert_eq!(site.list(&["connection", "list"]).await[0]["last_used"], json!(null));
    assert!(oauth.works(&first).await);

    let [connection] = &site.list(&["connection", "list", "--user", EDITOR]).await[..] else {
        panic!("not one")
    };
    assert_eq!(
        (&connection["assistant"], &connection["scopes"]),
        (&json!("Concierge"), &json!(["mcp:read", "mcp:write"]))
    );
    let used = async || site.list(&["connection", "list"]).await[0]["last_used"].is_string().then_some(());
    crate::harness::eventually("its use shows", used).await;

    let (_server, replica) = deployment.replica("").await;
    assert!(replica.works(&second).await);
    site.ok(&["connection", "disconnect", connection["id"].as_str().unwrap()]).await;
    for (oauth, tokens) in [(oauth, &first), (&replica, &second)] {
        assert_eq!(oauth.refusal(tokens).await["reason"], "revoked");
        oauth.refresh(&client, tokens, &[]).await.assert_error(400, "invalid_grant");
    }
    oauth.redeem(&client, &on_its_way, &[]).await.assert_error(400, "invalid_grant");
    assert!(site.list(&["connection", "list"]).await.is_empty());
    assert!(deployment.event("grant.created").await.contains(&client));
}

#[tokio::test]
async fn disconnecting_an_assistant_covers_all_its_client_ids_and_no_other() {
    let deployment = Deployment::start(Site::new(), "").await;
    let (_, other) = deployment.connect().await;
    let mut claude = Vec::new();
    for host in ["claude.ai", "claude.com"] {
        let client = deployment.oauth.client(&format!("https://{host}/api/mcp/auth_callback")).await;
        claude.push(deployment.grant(&client, &[]).await);
    }
    deployment.site.ok(&["connection", "disconnect", "--user", EDITOR, "--assistant", "claude"]).await;
    for tokens in &claude {
        deployment.oauth.refusal(tokens).await;
    }
    assert!(deployment.oauth.works(&other).await);
}

#[tokio::test]
async fn a_client_revokes_its_own_grant_with_either_token() {
    let deployment = Deployment::start(Site::new(), "").await;
    let oauth = &deployment.oauth;
    let stranger = oauth.client(CALLBACK).await;
    for kind in ["access_token", "refresh_token"] {
        let (client, tokens) = deployment.connect().await;
        let revoke = async |client: &str, token: &str| {
            oauth.post("revoke", &[("client_id", client), ("token", token)]).await
        };
        revoke(&stranger, tokens.text(kind)).await.assert_error(400, "unauthorized_client");
        assert!(oauth.works(&tokens).await);
        for token in [tokens.text(kind), tokens.text(kind), "junk"] {
            assert_eq!(revoke(&client, token).await.status, 200);
        }
        oauth.refusal(&tokens).await;
        oauth.refresh(&client, &tokens, &[]).await.assert_error(400, "invalid_grant");
    }
}

on_each_database!(disabling_suspends_a_grant_and_removing_ends_it_for_good);
async fn disabling_suspends_a_grant_and_removing_ends_it_for_good(site: Site) {
    let deployment = Deployment::start(site, "").await;
    let (site, oauth) = (&deployment.site, &deployment.oauth);
    let (removed, theirs) = deployment.connect().await;
    let (client, tokens) = deployment.connect().await;
    assert!(oauth.works(&theirs).await);
    site.ok(&["client", "remove", &removed]).await;
    oauth.refusal(&theirs).await;
    oauth.refresh(&removed, &theirs, &[]).await.assert_error(401, "invalid_client");

    site.ok(&["user", "disable", EDITOR]).await;
    assert_eq!(oauth.refusal(&tokens).await["action"], "contact_operator");
    oauth.refresh(&client, &tokens, &[]).await.assert_error(400, "invalid_grant");
    site.ok(&["user", "enable", EDITOR]).await;
    let tokens = oauth.refresh(&client, &tokens, &[]).await;
    assert!(oauth.works(&tokens).await);

    site.ok(&["user", "remove", EDITOR, "--workspace", "default"]).await;
    site.ok(&["user", "set", EDITOR, "--workspace", "default"]).await;
    assert_eq!(oauth.refusal(&tokens).await["reason"], "revoked");
}

#[tokio::test]
async fn choosing_read_only_takes_writing_from_the_whole_connection_and_no_other() {
    let deployment = Deployment::start(Site::new(), "").await;
    let oauth = &deployment.oauth;
    let can_write =
        async |tokens: &Reply| oauth.mcp(tokens).tool_names().await.contains(&"put_thing".to_owned());
    let ((client, earlier), (_, unrelated)) = (deployment.connect().await, deployment.connect().await);
    let on_its_way = deployment.code(&client, &[]).await;
    assert!(can_write(&earlier).await);

    let mut browser = deployment.browser.clone();
    let page = browser.get(&authorize_path(&client, &[])).await;
    page.assert(200, "earlier sign-ins");
    browser.submit(&page, &[("decision", "allow"), ("access", "read")]).await;
    crate::harness::eventually("it only reads", async || (!can_write(&earlier).await).then_some(())).await;
    assert_eq!(
        oauth.refresh(&client, &earlier, &[("scope", "mcp:read mcp:write")]).await.text("scope"),
        "mcp:read"
    );
    assert_eq!(oauth.redeem(&client, &on_its_way, &[]).await.text("scope"), "mcp:read");
    assert!(can_write(&unrelated).await);
    deployment.event("grant.narrowed").await;
}
