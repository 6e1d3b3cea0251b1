//! Filters that match parts, and several values.

use doorward_proto::audit::v1::{Outcome, QueryRequest, Record, TextSearch};
use doorward_protocol::actor::AuditActor;
use doorward_support::testing::TestDatabase;

use crate::{Trail, record};

fn containing(field: &str, part: &str) -> QueryRequest {
    let of = |name| if field == name { part.to_owned() } else { String::new() };
    let search =
        TextSearch { tool: of("tool"), event: of("event"), person: of("person"), actor: of("actor") };
    QueryRequest { containing: Some(search), ..Default::default() }
}

on_each_database!(parts_match_in_any_case_and_the_actor_is_whoever_acted);
async fn parts_match_in_any_case_and_the_actor_is_whoever_acted(database: TestDatabase) {
    let mut trail = Trail::on(&database).await;
    let by_admin = r#"{"name":"\u0000","actor":"usr_2","actor_email":"Admin@example.com"}"#;
    let rows = [
        ("tool.call", "list_Notes", Outcome::Denied, r#"{"arguments":{"actor":"usr_2"}}"#),
        ("tool.call", "listxnotes%", Outcome::Invalid, ""),
        ("token.revoked", "", Outcome::Ok, by_admin),
        ("token.created", "", Outcome::Ok, r#"{"actor":"usr_1"}"#),
        ("user.disabled", "", Outcome::Ok, r#"{"actor":"console"}"#),
        ("user.sign_in_refused", "", Outcome::Denied, "{}"),
    ];
    let records =
        Vec::from_iter(rows.into_iter().zip(0..).map(|((event, tool, outcome, detail), n)| Record {
            event: event.into(),
            tool: tool.into(),
            detail: detail.into(),
            subject: "usr_1".into(),
            email: "editor@example.com".into(),
            client_id: format!("c{n}"),
            ..record(9 - n, outcome)
        }));
    trail.append(records.clone()).await;

    let refused = [Outcome::Denied, Outcome::Invalid, Outcome::Denied].map(i32::from).into();
    let cases: [(_, &[usize]); 14] = [
        (containing("tool", "NOTES"), &[0, 1]),
        (containing("tool", "t_n"), &[0]),
        (containing("tool", "%"), &[1]),
        (containing("tool", "!\0'?"), &[]),
        (containing("event", "TO"), &[0, 1, 2, 3]),
        (containing("event", "revoked"), &[2]),
        (containing("person", "EDIT"), &[0, 1, 2, 3, 4, 5]),
        (containing("person", "admin"), &[]),
        (containing("actor", "admin@"), &[2]),
        (containing("actor", "usr_2"), &[2]),
        (containing("actor", "editor"), &[0, 1, 3]),
        (containing("actor", "console"), &[4]),
        (QueryRequest { outcomes: refused, ..Default::default() }, &[0, 1, 5]),
        (QueryRequest { client_ids: vec!["c1".into(), "c2".into()], ..containing("event", "token") }, &[2]),
    ];
    for (request, expected) in cases {
        let expected = Vec::from_iter(expected.iter().map(|n| records[*n].clone()));
        assert_eq!(trail.find(request.clone()).await, expected, "{request:?}");
    }
    let actors = Vec::from_iter(records.iter().map(|record| AuditActor::of(record).name().to_owned()));
    let editor = "editor@example.com";
    assert_eq!(actors, [editor, editor, "Admin@example.com", editor, "console", ""]);
}

#[tokio::test]
async fn a_search_that_reaches_its_bound_says_so_and_goes_on_from_there() {
    let database = TestDatabase::sqlite();
    let mut trail = Trail::on(&database).await;
    let wanted = Record { email: "rare@example.com".into(), ..record(0, Outcome::Ok) };
    trail.append([wanted.clone()]).await;
    for start in (1..21_000).step_by(1_000) {
        trail.append((start..start + 1_000).map(|seconds| record(seconds, Outcome::Ok))).await;
    }
    let request = QueryRequest { page_size: 1, ..containing("person", "rare") };
    assert!(trail.0.query(request.clone()).await.unwrap().into_inner().searched_back_to.is_some());
    assert_eq!(trail.find(request).await, [wanted]);
}
