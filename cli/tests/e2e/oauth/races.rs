use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::deployment::*;
use crate::harness::Site;

const RACERS: usize = 32;

async fn race(site: Site, rounds: usize) {
    let deployment = Deployment::start(site, "").await;
    let (_server, second) = deployment.replica("").await;
    let replicas = || [&deployment.oauth, &second].into_iter().cycle().take(RACERS);
    let client = second.client(CALLBACK).await;
    for round in 0..rounds {
        let code = deployment.code(&client, &[]).await;
        let replies = join_all(replicas().map(|replica| replica.redeem(&client, &code, &[]))).await;
        let (won, lost): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 200);
        assert_eq!(won.len(), 1, "round {round}");
        lost.iter().for_each(|reply| reply.assert_error(400, "invalid_grant"));

        let replies = join_all(replicas().map(|replica| replica.refresh(&client, won[0], &[]))).await;
        let successors: BTreeSet<_> = replies.iter().map(|reply| reply.text("refresh_token")).collect();
        assert_eq!(successors.len(), 1, "round {round}");
        assert!(second.works(&replies[round % RACERS]).await);
        assert_eq!(second.refresh(&client, &replies[0], &[]).await.status, 200);
    }
    assert_eq!(deployment.count("oauth_grants WHERE generation = 2").await, rounds as i64);
    assert_eq!(deployment.count("signing_keys").await, 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_on_postgres_redeem_each_code_once_and_mint_one_successor() {
    race(Site::on_postgres().await, 100).await;
}

#[tokio::test]
async fn processes_on_sqlite_redeem_each_code_once_and_mint_one_successor() {
    race(Site::new(), 5).await;
}
