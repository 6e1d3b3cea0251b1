//! `doorward doctor`.

use nix::sys::signal::Signal;

use crate::harness::{Api, Site, Stack};

/// Its exit code, and the lines that report a failure.
async fn doctor(site: &Site, args: &[&str]) -> (Option<i32>, Vec<String>) {
    let output = site.run(&[&["doctor"], args].concat()).await;
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(!report.contains("hunter2"), "{report}");
    (output.status.code(), report.lines().filter(|line| line.starts_with("FAIL")).map(Into::into).collect())
}

#[tokio::test]
async fn a_new_site_passes_and_is_left_untouched() {
    let (api, site) = (Api::start().await, Site::new());
    site.configure(&api.url, "");
    assert_eq!(doctor(&site, &[]).await, (Some(0), vec![]));
    assert!(!site.path(".doorward").exists());
}

#[tokio::test]
async fn every_fault_is_named_in_one_run_and_no_secret_is() {
    let api = Api::start().await;
    let site = Site::new()
        .env("DOORWARD_SECRETS__KEY", "hunter2")
        .env("DOORWARD_DATABASE__URL", "postgres://doorward:hunter2@127.0.0.1:0/doorward")
        .env("DOORWARD_SERVER__PUBLIC_URL", &api.url);
    site.configure("http://127.0.0.1:0", "");
    let (code, failures) = doctor(&site, &[]).await;
    let subjects: Vec<_> = failures.iter().map(|line| line[6..].split(':').next().unwrap()).collect();
    assert_eq!((code, subjects), (Some(1), vec!["key", "database", "sources.test", "public URL"]));

    site.configure(&api.url, "auth = { kind = 'bearer', token.env = 'API_TOKEN' }");
    assert!(doctor(&site, &["--role", "tools"]).await.1.iter().any(|line| line.contains("API_TOKEN")));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_split_deployment_passes_until_a_token_is_wrong_or_a_role_is_down() {
    let site = Site::on_postgres().await;
    let (stack, mut backends) = Stack::start_split(site, "").await;
    let site = stack.site.env("DOORWARD_SECRETS__SERVICE_TOKEN", "hunter2");
    let (_, failures) = doctor(&site, &["--role", "edge"]).await;
    assert!(failures.len() == 3 && failures.iter().all(|line| line.contains("credentials")), "{failures:?}");

    let site = site.env("DOORWARD_SECRETS__SERVICE_TOKEN", "outsider");
    assert_eq!(doctor(&site, &[]).await, (Some(0), vec![]));
    backends.processes.get_mut("audit").unwrap().stop(Signal::SIGKILL).await;
    let (code, failures) = doctor(&site, &[]).await;
    assert!(code == Some(1) && failures.len() == 1 && failures[0].contains("grpc.audit"), "{failures:?}");
}

#[tokio::test]
async fn what_would_stop_oauth_or_the_pages_from_starting_is_named() {
    let (api, site) = (Api::start().await, Site::new());
    let tables = "[oauth]\nsigning_key = 'hunter2'\n[branding]\nlogo = 'missing.svg'\n\
                  [sign_in.oidc.corp]\nissuer = 'http://127.0.0.1:0'\nclient_id = 'doorward'";
    site.configure(&api.url, tables);
    let (code, failures) = doctor(&site, &[]).await;
    assert_eq!((code, failures.len()), (Some(1), 3), "{failures:?}");
    for (line, cause) in failures.iter().zip(["oauth.signing_key", "who may enter", "missing.svg"]) {
        assert!(line.contains(cause), "{line}");
    }
}
