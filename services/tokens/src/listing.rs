//! Paging and searching, for the lists that grow with the number of people.

use std::{collections::BTreeSet, fmt::Display, str::FromStr};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_support::db::Database;
use sea_orm::{
    ColumnTrait, Condition, DbErr, EntityTrait, Order, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    Select, Value,
    sea_query::{Expr, ExprTrait, Func, LikeExpr},
};
use tonic::Status;

use crate::{entity::person, text};

/// How many ids one statement names.
pub const BATCH: usize = 1_000;
/// An email has at most 254.
const MAX_QUERY_CHARS: usize = 256;

/// The part of a list that a request asks for. Rows are sorted by a key, and then by id.
pub struct Page {
    /// Zero asks for all that remains.
    pub size: u32,
    pub token: String,
    pub skip: u32,
}

impl Page {
    /// Selects the page, and one more row if there is one. `K` is the type of `key`.
    pub fn select<K: FromStr + Into<Value>, E: EntityTrait>(
        &self,
        mut rows: Select<E>,
        [key, id]: [Expr; 2],
        order: Order,
    ) -> Result<Select<E>, Status> {
        if !self.token.is_empty() {
            let (last_key, last_id) =
                decode::<K>(&self.token).ok_or_else(|| Status::invalid_argument("bad page token"))?;
            let (key, id, last_key) = (key.clone(), id.clone(), Expr::val(last_key));
            let is_another_key = key.clone().ne(last_key.clone());
            rows = match order {
                Order::Asc => rows.filter(key.gte(last_key)).filter(is_another_key.or(id.gt(last_id))),
                _ => rows.filter(key.lte(last_key)).filter(is_another_key.or(id.lt(last_id))),
            };
        }
        // SQLite takes no offset without a limit.
        let limit = u64::from(if self.size == 0 { u32::MAX } else { self.size }) + 1;
        Ok(rows.order_by(key, order.clone()).order_by(id, order).limit(limit).offset(u64::from(self.skip)))
    }

    /// Drops the row that follows the page, and returns the next page's token. `place` gives a row's key and id.
    pub fn finish<T, K: Display>(&self, rows: &mut Vec<T>, place: impl Fn(&T) -> (K, String)) -> String {
        let size = self.size as usize;
        if size == 0 || rows.len() <= size {
            return String::new();
        }
        rows.truncate(size);
        rows.last()
            .map(place)
            .map(|(key, id)| BASE64_URL_SAFE_NO_PAD.encode(format!("{key}\0{id}")))
            .unwrap_or_default()
    }
}

fn decode<K: FromStr>(token: &str) -> Option<(K, String)> {
    let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
    let (key, id) = text.split_once('\0')?;
    Some((key.parse().ok()?, text::searchable(id)))
}

/// Matches the rows in which one of `texts` contains `query`, in any case. An empty query matches all.
pub fn containing(query: &str, texts: impl IntoIterator<Item = Expr>) -> Condition {
    let part: String = text::fold(query).chars().take(MAX_QUERY_CHARS).collect();
    if part.is_empty() {
        return Condition::all();
    }
    let pattern = format!("%{}%", part.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
    // A database's `lower` may know only ASCII, so the query's other letters are lowered one by one.
    let letters =
        BTreeSet::from_iter(part.chars().filter(|letter| !letter.is_ascii() && letter.is_lowercase()));
    let lower = |text: Expr, letter: &char| {
        let (capital, small) = (letter.to_uppercase().to_string(), letter.to_string());
        if capital.chars().count() > 1 {
            return text;
        }
        Expr::from(Func::cust("replace").args([text, Expr::val(capital), Expr::val(small)]))
    };
    let contains = |text: Expr| {
        let lowered = Expr::from(Func::lower(letters.iter().fold(text, lower)));
        lowered.like(LikeExpr::new(pattern.as_str()).escape('!'))
    };
    texts.into_iter().map(contains).fold(Condition::any(), Condition::add)
}

/// Matches the rows whose `column` has one of the values that `ids` selects. `correlation` says the same in SQL, of
/// the two tables. A few values are looked up by index, and many are met soon enough by testing rows in the list's
/// order. SQLite has no statistics by which to choose.
pub async fn among<E: EntityTrait>(
    db: &Database,
    column: Expr,
    ids: Select<E>,
    correlation: &'static str,
) -> Result<Expr, DbErr> {
    let first: Vec<String> = ids.clone().limit(BATCH as u64 + 1).into_tuple().all(db).await?;
    if first.len() <= BATCH {
        return Ok(column.is_in(first));
    }
    Ok(Expr::from(ids.filter(Expr::cust(correlation)).limit(1).into_query()).is_not_null())
}

/// Matches the rows of a person whose email contains `query`.
pub async fn owner_containing(
    db: &Database,
    query: &str,
    person_id: Expr,
    correlation: &'static str,
) -> Result<Expr, DbErr> {
    let people = person::Entity::find().select_only().column(person::Column::Id);
    among(db, person_id, people.filter(containing(query, [person::Column::Email.into_expr()])), correlation)
        .await
}

/// Lets a list use its table's index by workspace. The condition always holds. It keeps that index from other
/// statements, because a planner that prefers it to the index by person reads a whole workspace.
pub fn by_workspace(table: &str) -> Expr {
    Expr::cust(format!("{table}.created_at >= 0"))
}
