//! Clients with metadata documents, at a server that has no internet access.

use super::internet;
use crate::{
    harness::{Api, Site},
    oauth::deployment::Deployment,
};

async fn offline_site() -> Site {
    internet::serve(Site::new(), axum::Router::new()).await
}

#[tokio::test]
async fn the_known_assistants_connect_and_others_are_not_blamed() {
    let deployment = Deployment::start(offline_site().await, "").await;
    for (client, redirect) in [
        ("https://claude.ai/oauth/claude-code-client-metadata", "http://localhost:40123/callback"),
        ("https://chatgpt.com/oauth/codex/client.json", "http://127.0.0.1:40123/callback"),
        ("https://chatgpt.com/oauth/codex/Ab-9_z/client.json", "http://127.0.0.1:40123/callback/Ab-9_z"),
        ("https://vscode.dev/oauth/client-metadata.json", "http://127.0.0.1:33418/"),
    ] {
        let elsewhere = [("redirect_uri", "https://app.example.com/callback")];
        deployment.authorize(client, &elsewhere).await.assert(400, "not registered");
        let tokens = deployment.grant(client, &[("redirect_uri", redirect)]).await;
        assert!(
            deployment.oauth.works(&deployment.oauth.refresh(client, &tokens, &[]).await).await,
            "{client}"
        );
    }
    deployment
        .authorize("https://chatgpt.com/oauth/client.json", &[])
        .await
        .assert(400, "no internet access");
}

#[tokio::test]
async fn doctor_says_that_documents_cannot_be_fetched() {
    let (api, site) = (Api::start().await, offline_site().await);
    site.configure(&api.url, "");
    assert!(site.ok(&["doctor"]).await.contains("warn  oauth.metadata_documents: https://claude.ai/"));
    site.configure(&api.url, "[oauth.metadata_documents]\nenabled = false");
    assert!(!site.ok(&["doctor"]).await.contains("metadata_documents"));
}
