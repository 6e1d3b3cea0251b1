//! Paging and searching the lists of people, tokens, clients and connections.

use doorward_proto::{identity::v1::Role, tokens::v1::*};
use doorward_support::testing::TestDatabase;
use tonic::Code;

use crate::{
    harness::{Replica, assert_fails, ok},
    request,
};

/// `count` people in `acme`, each with a token, a client and two grants to it. Times tie in tens.
async fn populated(database: TestDatabase, count: u32) -> Replica {
    let replica = Replica::on(database).await;
    replica.add_workspace("acme").await;
    let is_postgres =
        sea_orm::ConnectionTrait::get_database_backend(&replica.db) == sea_orm::DbBackend::Postgres;
    let blob = format!("CAST('hash' || n AS {})", if is_postgres { "bytea" } else { "BLOB" });
    let grant = |name: &str, used: &str| {
        format!(
            "oauth_grants (id, connection_id, client_id, person_id, workspace_id, scopes, resource, destination,
               created_at, last_used_at, expires_at, generation, rotated_at, rotations)
             SELECT '{name}' || n, 'con_' || n, 'cli_' || n, 'usr_' || n, 'acme', 'mcp:read', '/{name}',
               CASE n WHEN 1007 THEN 'claude.ai' ELSE 'app.example.com' END, 1, {used}, 9000000000000000, 0, 0, {blob}"
        )
    };
    for insert in [
        "people (id, issuer, subject, email, folded_email, operator, disabled, created_at)
         SELECT 'usr_' || n, 'doorward', 'usr_' || n, n || '@example.com', n || '@example.com', FALSE, FALSE, 1"
            .to_owned(),
        "memberships (person_id, workspace_id, role) SELECT 'usr_' || n, 'acme', 'editor'".to_owned(),
        format!(
            "personal_tokens (id, hash, key_id, person_id, workspace_id, name, scopes, resource, created_at)
             SELECT 'tok_' || n, {blob}, {blob}, 'usr_' || n, 'acme', 'laptop', 'mcp:read', '/mcp', n / 10"
        ),
        "oauth_clients (id, kind, name, redirect_uris, public, pre_approved, created_at, document_due_at,
           jwks_fetched_at, withdrawn)
         SELECT 'cli_' || n, 'registered', CASE n WHEN 1003 THEN 'ÜBER 100%' ELSE 'App' END, '', TRUE, FALSE, n / 10,
           0, 0, FALSE"
            .to_owned(),
        grant("a", "n / 10"),
        grant("b", "50"),
    ] {
        let numbers = format!("SELECT 1000 UNION ALL SELECT n + 1 FROM numbers WHERE n < {}", 999 + count);
        replica.execute(&format!("WITH RECURSIVE numbers(n) AS ({numbers}) INSERT INTO {insert} FROM numbers")).await;
    }
    replica
}

/// The numbers in the ids of every page, and how many pages there were.
macro_rules! walk {
    ($service:expr, $method:ident($request:expr).$rows:ident) => {{
        let (mut request, mut numbers, mut pages) = ($request, Vec::new(), 0);
        loop {
            let page = ok($service.$method(request.clone()).await);
            numbers.extend(page.$rows.iter().map(|row| row.id[4..].parse::<u32>().unwrap()));
            pages += 1;
            if page.next_page_token.is_empty() {
                break (numbers, pages);
            }
            request.page_token = page.next_page_token;
        }
    }};
}

on_each_database!(pages_give_each_row_once_and_in_order_even_when_times_tie);
async fn pages_give_each_row_once_and_in_order_even_when_times_tie(database: TestDatabase) {
    let replica = populated(database, 28).await;
    let console = || replica.channel().for_console();
    let (rising, falling) = (Vec::from_iter(1000..1028), Vec::from_iter((1000..1028).rev()));
    for (size, pages) in [(7_u32, 4), (27, 2), (28, 1), (0, 1)] {
        let people = request!(ListPeopleRequest { page_size: size, workspace: "acme" });
        assert_eq!(walk!(console().directory(), list_people(people).people), (rising.clone(), pages));
        let tokens = request!(ListPersonalTokensRequest { page_size: size });
        let tokens = walk!(console().personal_tokens(), list_personal_tokens(tokens).personal_tokens);
        let clients = request!(ListClientsRequest { page_size: size });
        let clients = walk!(console().clients(), list_clients(clients).clients);
        let connections = request!(ListConnectionsRequest { page_size: size, workspace: "acme" });
        let connections = walk!(console().connections(), list_connections(connections).connections);
        for listed in [tokens, clients, connections] {
            assert_eq!(listed, (falling.clone(), pages));
        }
    }
    let third = request!(ListConnectionsRequest { page_size: 1_u32, skip: 2_u32 });
    let third = ok(console().connections().list_connections(third).await).connections.remove(0);
    assert_eq!((third.id.as_str(), third.resources.join(" ").as_str()), ("con_1025", "/a /b"));
    let junk = request!(ListClientsRequest { page_token: "junk" });
    assert_fails(console().clients().list_clients(junk).await, Code::InvalidArgument, "page token");
}

on_each_database!(a_search_finds_a_part_in_any_case_and_has_no_wildcards);
async fn a_search_finds_a_part_in_any_case_and_has_no_wildcards(database: TestDatabase) {
    let replica = populated(database, 10).await;
    let console = || replica.channel().for_console();
    for (query, expected) in [("über", vec![1003]), ("%", vec![1003]), ("a_p", vec![]), ("\0", vec![])] {
        let request = request!(ListClientsRequest { query: query });
        assert_eq!(walk!(console().clients(), list_clients(request).clients).0, expected, "{query}");
    }
    for (query, expected) in [("CLAUDE", 1007), ("Über", 1003), ("5@Example", 1005)] {
        let request = request!(ListConnectionsRequest { query: query });
        assert_eq!(walk!(console().connections(), list_connections(request).connections).0, [expected]);
    }
    let request = request!(ListPersonalTokensRequest { query: "4@" });
    assert_eq!(walk!(console().personal_tokens(), list_personal_tokens(request).personal_tokens).0, [1004]);
    let request =
        request!(ListPeopleRequest { users: vec!["1002@EXAMPLE.com".to_owned(), "usr_1001".to_owned()] });
    assert_eq!(walk!(console().directory(), list_people(request).people).0, [1001, 1002]);
}

on_each_database!(an_admin_finds_only_their_own_people_and_clients_however_large_the_workspace);
async fn an_admin_finds_only_their_own_people_and_clients_however_large_the_workspace(
    database: TestDatabase,
) {
    let replica = populated(database, 2_100).await;
    replica.add_workspace("other").await;
    for (email, workspace) in [("admin@acme.example", "acme"), ("admin@other.example", "other")] {
        replica.add_person(email, Role::Admin, workspace).await;
    }
    for (email, members, clients) in [("admin@acme.example", 2_101, 1), ("admin@other.example", 1, 0)] {
        let admin = replica.channel().for_browser(&replica.sign_in(email).await);
        let people = ok(admin.clone().directory().list_people(ListPeopleRequest::default()).await).people;
        assert_eq!((people.len(), people.last().unwrap().email.as_str()), (members, email));
        let found = ok(admin
            .clone()
            .clients()
            .get_client_names(request!(GetClientNamesRequest { query: "über" }))
            .await);
        assert_eq!((found.names.len(), found.incomplete), (clients, false));
        let users = admin.clients().list_client_users(ListClientUsersRequest::default()).await;
        assert_fails(users, Code::PermissionDenied, "");
    }

    let console = || replica.channel().for_console();
    let tokens = request!(ListPersonalTokensRequest { query: "@example", page_size: 2_u32 });
    assert_eq!(
        ok(console().personal_tokens().list_personal_tokens(tokens).await).personal_tokens[1].id,
        "tok_3098"
    );
    for query in ["@example", "app"] {
        let connections = request!(ListConnectionsRequest { query: query, page_size: 2_u32 });
        assert_eq!(
            ok(console().connections().list_connections(connections).await).connections[1].id,
            "con_3098"
        );
    }

    let mut clients = console().clients();
    assert!(ok(clients.get_client_names(request!(GetClientNamesRequest { query: "app" })).await).incomplete);
    replica.execute("UPDATE oauth_grants SET client_id = 'cli_1000' WHERE client_id <> 'cli_1001'").await;
    let ids = vec!["cli_1000".to_owned(), "cli_1001".to_owned()];
    let users = ok(clients.list_client_users(ListClientUsersRequest { ids }).await);
    assert_eq!((users.users.len(), users.incomplete), (102, vec!["cli_1000".to_owned()]));
}
