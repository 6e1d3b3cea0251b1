//! Filters that match a part of a field, in any case.

use doorward_proto::audit::v1::TextSearch;
use doorward_protocol::actor::{ANONYMOUS_EVENT, CALL_EVENTS};
use sea_orm::{
    ConnectionTrait, DbBackend, DbErr, IdenStatic, Statement,
    sea_query::{Expr, ExprTrait, Func},
};

use crate::record::{self, Column};

/// What a record must pass, tested row by row.
pub fn conditions(backend: DbBackend, search: &TextSearch) -> Vec<Expr> {
    let fields = [
        (&search.tool, vec!["tool".to_owned()]),
        (&search.event, vec!["event".to_owned()]),
        (&search.person, vec!["email".to_owned(), "subject".to_owned()]),
        (&search.actor, actor(backend).into()),
    ];
    let condition = |(part, texts): (&String, Vec<String>)| {
        let pattern = Some(part).filter(|part| !part.is_empty()).map(|part| pattern(part))?;
        let contains = |text| {
            let pattern = Expr::from(Func::lower(Expr::val(pattern.clone())));
            Expr::cust_with_expr(format!("lower({text}) LIKE {} ESCAPE '!'", placeholder(backend)), pattern)
        };
        texts.into_iter().map(contains).reduce(ExprTrait::or)
    };
    fields.into_iter().filter_map(condition).collect()
}

/// The values of an indexed column that contain `part`. It takes one step in the index for each distinct value.
/// `unindexed` is the value that the index leaves out.
pub async fn values(
    db: &impl ConnectionTrait,
    column: Column,
    unindexed: &str,
    part: &str,
) -> Result<Vec<String>, DbErr> {
    let column = column.as_str();
    let least = format!("SELECT min({column}) FROM audit_records WHERE {column} <> '{unindexed}'");
    let select = format!(
        "WITH RECURSIVE seen (name) AS (
           SELECT ({least})
           UNION ALL SELECT ({least} AND {column} > seen.name) FROM seen WHERE seen.name IS NOT NULL)
         SELECT name FROM (SELECT name FROM seen UNION ALL SELECT '{unindexed}') AS names
         WHERE lower(name) LIKE lower($1) ESCAPE '!'"
    );
    let select = Statement::from_sql_and_values(db.get_database_backend(), select, [pattern(part).into()]);
    db.query_all_raw(select).await?.iter().map(|row| row.try_get_by_index(0)).collect()
}

fn pattern(part: &str) -> String {
    let escaped = record::name(part.to_owned()).replace('!', "!!").replace('%', "!%").replace('_', "!_");
    format!("%{escaped}%")
}

fn placeholder(backend: DbBackend) -> &'static str {
    if backend == DbBackend::Postgres { "$1" } else { "?" }
}

/// The id and the email of [`doorward_protocol::actor::AuditActor::of`], in SQL.
fn actor(backend: DbBackend) -> [String; 2] {
    // PostgreSQL reads no member of a document that has a NUL anywhere.
    let detail = match backend {
        DbBackend::Postgres => r"CAST(replace(detail, '\u0000', '\ufffd') AS json)",
        _ => "detail",
    };
    let calls = CALL_EVENTS.join("', '");
    [("actor", "subject"), ("actor_email", "email")].map(|(key, column)| {
        format!(
            r#"CASE WHEN event = '{ANONYMOUS_EVENT}' THEN ''
                 WHEN event IN ('{calls}') OR detail NOT LIKE '%"actor":%' THEN {column}
                 WHEN {detail} ->> 'actor' <> subject THEN {detail} ->> '{key}'
                 ELSE {column} END"#
        )
    })
}
