use std::{collections::BTreeSet, time::Duration};

use doorward_proto::{identity::v1::Role, tokens::v1::*};
use doorward_support::testing::TestDatabase;
use futures_util::future::join_all;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tonic::Streaming;

use crate::{harness::*, request};

/// Several polls long.
const SILENCE: Duration = Duration::from_millis(700);

struct Watcher(Streaming<WatchRevocationsResponse>);

impl Watcher {
    async fn start(replica: &Replica) -> Self {
        let mut watcher = Self(ok(replica.resolver().watch_revocations(WatchRevocationsRequest {}).await));
        assert!(watcher.next().await.reset);
        watcher
    }

    async fn next(&mut self) -> WatchRevocationsResponse {
        timeout(PATIENCE, self.0.message()).await.unwrap().unwrap().unwrap()
    }

    /// The next message that is more than a heartbeat.
    async fn news(&mut self) -> WatchRevocationsResponse {
        let news = async {
            loop {
                let message = self.next().await;
                if message.reset || !message.ids.is_empty() {
                    return message;
                }
            }
        };
        timeout(PATIENCE, news).await.unwrap()
    }

    /// Reads while `change` runs, as the edge does, so that no message is missed.
    async fn expect<T>(&mut self, id: &str, change: impl Future<Output = T>) -> u64 {
        let (news, _) = tokio::join!(self.news(), change);
        assert_eq!((news.ids, news.reset), (vec![id.to_owned()], false));
        news.revision
    }
}

on_each_database!(every_loss_of_access_reaches_a_watcher_on_another_replica);
async fn every_loss_of_access_reaches_a_watcher_on_another_replica(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let token = replica.editor_token().await;
    let caller = replica.caller(&token).await;
    let session = replica.open_session(&caller).await;
    let other = replica.another(KEY).await;
    let mut watcher = Watcher::start(&other).await;
    let (mut directory, mut sessions) = (replica.directory(), replica.sessions());

    let end = request!(EndSessionRequest { id: &session.id, credential_id: &caller.credential_id });
    watcher.expect(&session.id, sessions.end_session(end)).await;
    watcher.expect(&caller.credential_id, replica.revoke(&caller.credential_id)).await;
    let demote = request!(UpdatePersonRequest { user: EDITOR, role: Role::Viewer });
    watcher.expect(&caller.subject, directory.update_person(demote)).await;
    let disable = request!(UpdatePersonRequest { user: EDITOR, disabled: true });
    watcher.expect(&caller.subject, directory.update_person(disable)).await;
    let disable = request!(UpdateWorkspaceRequest { workspace: "default", disabled: true });
    watcher.expect(&caller.workspace_id, directory.update_workspace(disable)).await;
    let leave = request!(RemovePersonRequest { user: EDITOR, workspace: "default" });
    watcher.expect(&caller.subject, directory.remove_person(leave)).await;
    let remove = request!(RemovePersonRequest { user: EDITOR });
    let revision = watcher.expect(&caller.subject, directory.remove_person(remove)).await;

    assert_eq!(watcher.next().await, WatchRevocationsResponse { revision, ids: Vec::new(), reset: false });
    assert_eq!(other.resolve(&token).await.revision, revision);
}

on_each_database!(racing_revocations_are_each_announced_once_and_later_than_any_answer_that_admitted_them);
async fn racing_revocations_are_each_announced_once_and_later_than_any_answer_that_admitted_them(
    database: TestDatabase,
) {
    let first = Replica::on(database).await;
    let second = first.another(KEY).await;
    first.add_person(EDITOR, Role::Editor, "").await;
    let mut tokens = Vec::new();
    for _ in 0..8 {
        let token = first.create_token(EDITOR, "").await;
        tokens.push((first.caller(&token).await.credential_id, token));
    }
    let mut watcher = Watcher::start(&second).await;
    let start = first.resolve(&tokens[0].1).await.revision;

    let race = join_all(tokens.iter().map(async |(id, token)| {
        let (answer, ..) = tokio::join!(second.resolve(token), first.revoke(id), second.revoke(id));
        (id, answer)
    }));
    let listen = async {
        let mut announced = Vec::new();
        while announced.len() < tokens.len() {
            let news = watcher.news().await;
            announced.extend(news.ids);
            assert_eq!((news.reset, news.revision), (false, start + announced.len() as u64));
        }
        announced
    };
    let (answers, announced) = tokio::join!(race, listen);

    assert_eq!(BTreeSet::from_iter(&announced), tokens.iter().map(|(id, _)| id).collect());
    for (id, answer) in answers {
        let revoked_at = start + 1 + announced.iter().position(|other| other == id).unwrap() as u64;
        let admitted = matches!(answer.verdict, Some(resolve_token_response::Verdict::Caller(_)));
        assert!(!admitted || answer.revision < revoked_at);
    }
    assert_eq!(first.events().await.iter().filter(|record| record.event == "token.revoked").count(), 8);
}

on_each_database!(a_gap_in_the_log_or_a_restored_backup_resets_the_watcher);
async fn a_gap_in_the_log_or_a_restored_backup_resets_the_watcher(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let token = replica.editor_token().await;
    let mut watcher = Watcher::start(&replica).await;
    for revision in [5_000, 4_000] {
        replica.execute(&format!("UPDATE revocation_counter SET revision = {revision}")).await;
        assert_eq!(watcher.news().await, WatchRevocationsResponse { revision, ids: Vec::new(), reset: true });
    }

    replica.revoke(&token).await;
    for job in replica.tokens.housekeeping(&Default::default()) {
        job.run_if_due(&replica.db, &replica.clock, 100).await.unwrap();
    }
    assert_eq!(replica.select::<i64>("SELECT min(revision) FROM revocations").await, 4_001);
}

on_each_database!(a_watcher_that_falls_behind_is_reset);
async fn a_watcher_that_falls_behind_is_reset(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let token = replica.editor_token().await;
    let mut slow = Watcher::start(&replica).await;
    let mut prompt = Watcher::start(&replica).await;
    let (news, ()) = tokio::join!(prompt.news(), replica.revoke(&token));
    prompt.next().await;
    assert_eq!(slow.news().await, WatchRevocationsResponse { ids: Vec::new(), reset: true, ..news });
}

on_each_database!(heartbeats_stop_while_the_log_cannot_be_read);
async fn heartbeats_stop_while_the_log_cannot_be_read(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let mut watcher = Watcher::start(&replica).await;
    replica.execute("ALTER TABLE revocations RENAME TO away").await;
    // A poll from before the fault may still be on its way.
    eventually(async || timeout(SILENCE, watcher.0.message()).await.is_err()).await;

    replica.execute("ALTER TABLE away RENAME TO revocations").await;
    assert!(!watcher.next().await.reset);
}

#[tokio::test]
async fn watchers_share_one_poller_that_stops_with_the_last_of_them() {
    let replica = Replica::on(TestDatabase::sqlite()).await;
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    tokio::time::sleep(SILENCE).await;
    let idle = tasks();

    let watchers = join_all((0..5).map(|_| Watcher::start(&replica))).await;
    eventually(async || tasks() == idle + 1).await;
    drop(watchers);
    eventually(async || tasks() == idle).await;
    Watcher::start(&replica).await;
}

on_each_database!(shutdown_ends_open_streams);
async fn shutdown_ends_open_streams(database: TestDatabase) {
    let replica = Replica::on(database).await;
    let mut watcher = Watcher::start(&replica).await;
    let shutdown = CancellationToken::new();
    shutdown.cancel();
    replica.tokens.run(shutdown).await;
    assert_eq!(watcher.0.message().await.unwrap(), None);
}
