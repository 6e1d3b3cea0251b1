use serde_json::json;

use super::deployment::*;
use crate::harness::{Site, eventually, text};

async fn ask(oauth: &Endpoints, (id, secret): &(String, String), fields: Fields<'_>) -> Reply {
    let fields = [&[("grant_type", "client_credentials")], fields].concat();
    Reply::to(oauth.form("token", &fields).basic_auth(id, Some(secret))).await
}

async fn introspect(oauth: &Endpoints, (id, secret): &(String, String), token: &str) -> Reply {
    oauth.post("introspect", &[("client_id", id), ("client_secret", secret), ("token", token)]).await
}

async fn registered(oauth: &Endpoints) -> (String, String) {
    let reply = oauth.register(json!({"redirect_uris": [CALLBACK]})).await;
    (reply.text("client_id").to_owned(), reply.text("client_secret").to_owned())
}

on_each_database!(a_machine_acts_with_its_own_role_and_ceiling_until_it_is_removed);
async fn a_machine_acts_with_its_own_role_and_ceiling_until_it_is_removed(site: Site) {
    let deployment = Deployment::start(site, "").await;
    let oauth = &deployment.oauth;
    let viewer = deployment.add_client(&["--role", "viewer"]).await;
    let tokens = ask(oauth, &viewer, &[("resource", &deployment.server.url)]).await;
    assert_eq!(tokens.body.get("refresh_token"), None);
    assert!(!oauth.mcp(&tokens).tool_names().await.contains(&"put_thing".to_owned()));
    oauth.mcp(&tokens).call("get_thing", json!({"id": "1"})).await;
    assert_eq!(deployment.site.calls().await[0]["subject"], viewer.0);
    assert_eq!(jwt_part(&ask(oauth, &viewer, &[]).await, 1)["grant_id"], jwt_part(&tokens, 1)["grant_id"]);

    let reader = deployment.add_client(&["--scope", "mcp:read"]).await;
    ask(oauth, &reader, &[("scope", "mcp:write")]).await.assert_error(400, "invalid_scope");
    ask(oauth, &registered(oauth).await, &[]).await.assert_error(400, "unauthorized_client");
    ask(oauth, &(viewer.0.clone(), reader.1), &[]).await.assert_error(401, "invalid_client");

    deployment.site.ok(&["client", "remove", &viewer.0]).await;
    assert_eq!(oauth.refusal(&tokens).await["reason"], "revoked");
}

#[tokio::test]
async fn introspection_answers_only_those_who_may_know_and_follows_revocation() {
    let deployment = Deployment::start(Site::new(), "").await;
    let (site, oauth) = (&deployment.site, &deployment.oauth);
    let (client, tokens) = deployment.connect().await;
    let token = tokens.text("access_token");
    let (api, machine) =
        (deployment.add_client(&["--introspect-only"]).await, deployment.add_client(&[]).await);
    for asker in [&api, &machine] {
        let answer = introspect(oauth, asker, token).await;
        assert_eq!(
            ["client_id", "username", "aud"].map(|name| answer.text(name)),
            [&client, EDITOR, &deployment.server.url]
        );
        assert_eq!(
            (&answer.body["active"], &answer.body["exp"]),
            (&json!(true), &jwt_part(&tokens, 1)["exp"])
        );
    }
    assert_eq!(
        introspect(oauth, &api, &site.token(EDITOR, "mcp:read").await).await.text("scope"),
        "mcp:read"
    );
    ask(oauth, &api, &[]).await.assert_error(400, "unauthorized_client");

    for asker in [(client.clone(), String::new()), (api.0.clone(), "wrong".to_owned()), Default::default()] {
        introspect(oauth, &asker, token).await.assert_error(401, "invalid_client");
    }
    site.ok(&["workspace", "add", "other"]).await;
    let (tenant, stranger) =
        (deployment.add_client(&["--workspace", "other"]).await, registered(oauth).await);
    let inactive = json!({"active": false});
    for (asker, token) in
        [(&tenant, token), (&stranger, token), (&api, "junk"), (&api, tokens.text("refresh_token"))]
    {
        assert_eq!(introspect(oauth, asker, token).await.body, inactive);
    }

    site.ok(&["client", "remove", &machine.0]).await;
    eventually("the asker is refused", async || {
        (introspect(oauth, &machine, token).await.status == 401).then_some(())
    })
    .await;
    oauth.post("revoke", &[("client_id", &client), ("token", token)]).await;
    eventually("it is inactive", async || {
        (introspect(oauth, &api, token).await.body == inactive).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_machine_is_not_left_waiting_for_an_approval_that_nobody_may_give() {
    let deployment = Deployment::start(Site::new(), "[tools.get_thing]\napproval = true").await;
    let tokens = ask(&deployment.oauth, &deployment.add_client(&["--role", "viewer"]).await, &[]).await;
    let result = deployment.oauth.mcp(&tokens).call("get_thing", json!({"id": "1"})).await;
    assert!(text(&result).contains("no approver role"), "{result}");
}
