//! Reads the trail, newest first, a page at a time. One filter has an index to itself, and several follow the index of
//! the rarest: for an operator, for ever longer scans, up to a bound.

use std::cmp::Reverse;

use doorward_proto::audit::v1::{QueryRequest, QueryResponse, TextSearch};
use doorward_support::{
    db::{self, Database},
    time,
};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DbErr, EntityTrait, QueryFilter, QueryOrder, QuerySelect,
};
use tonic::Status;
use uuid::Uuid;

use crate::{
    filter::{Filter, Term},
    record::{Column, Entity, Model},
    roll_up, text_search,
    visibility::Reader,
};

/// How many records each attempt to fill a page may look at, for each one that the page has room for.
const SCAN_FACTORS: [u64; 4] = [20, 200, 2_000, 20_000];
/// Past this many searches by index, testing row by row costs less.
const MAX_SEARCHES: usize = 32;

pub async fn page(db: &Database, reader: &Reader, request: QueryRequest) -> Result<QueryResponse, Status> {
    let size = match request.page_size {
        0 => 100,
        size => size.min(1_000).into(),
    };
    let mut filter = Filter::new(db.get_database_backend(), reader, &request)?;
    let mut unseen = Condition::all();
    if !request.page_token.is_empty() {
        let (time, id) = place(&request.page_token).ok_or(Status::invalid_argument("bad page token"))?;
        filter.period = filter.period.add(Column::Time.lte(time));
        unseen = unseen.add(Condition::any().add(Column::Time.ne(time)).add(Column::Id.lt(id)));
    }
    let filters = split(db, filter, request.containing.unwrap_or_default()).await.map_err(db::unavailable)?;
    let mut page = QueryResponse::default();
    for factor in SCAN_FACTORS {
        page = read_page(db, &filters, &unseen, size, size * factor).await.map_err(db::unavailable)?;
        if page.searched_back_to.is_none() {
            break;
        }
    }
    Ok(page)
}

/// Filters that together match what `filter` does, each with exact values that an index can find.
async fn split(db: &Database, filter: Filter, parts: TextSearch) -> Result<Vec<Filter>, DbErr> {
    let mut any_of = filter.any_of.clone();
    // An email has no index, but each subject that has had it does.
    if let Some(email) = &filter.email {
        any_of.insert(0, (Column::Subject, roll_up::subjects_with(db, email).await?));
    }
    for (column, part) in [(Column::Tool, parts.tool), (Column::Event, parts.event)] {
        if !part.is_empty() {
            let unindexed = Term(column, String::new()).unindexed_value().unwrap_or_default();
            any_of.push((column, text_search::values(db, column, unindexed, &part).await?));
        }
    }
    let mut filters = vec![filter];
    for (column, mut values) in any_of {
        values.sort_unstable();
        values.dedup();
        if filters.len() * values.len() <= MAX_SEARCHES {
            let narrow = |value: &String| {
                Vec::from_iter(filters.iter().map(|it| it.with(Term(column, value.clone()))))
            };
            filters = values.iter().flat_map(narrow).collect();
        }
    }
    Ok(filters)
}

/// What a search found, newest first.
struct Matches {
    /// One more than the page has room for, if there are that many.
    rows: Vec<Model>,
    /// The time before which it did not look.
    floor: Option<i64>,
}

async fn read_page(
    db: &Database,
    filters: &[Filter],
    unseen: &Condition,
    size: u64,
    scan_limit: u64,
) -> Result<QueryResponse, DbErr> {
    let (mut rows, mut floor) = (Vec::new(), None);
    for filter in filters {
        let found = search(db, filter, unseen, size, scan_limit).await?;
        rows.extend(found.rows);
        floor = floor.max(found.floor);
    }
    rows.retain(|row| Some(row.time) >= floor);
    rows.sort_unstable_by_key(|row| Reverse((row.time, row.id)));

    let is_full = rows.len() as u64 > size;
    rows.truncate(size as usize);
    let floor = floor.filter(|_| !is_full);
    let last = rows.last().filter(|_| is_full).map(|last| (last.time, last.id));
    let next = last.or(floor.map(|floor| (floor, Uuid::nil())));
    Ok(QueryResponse {
        records: rows.into_iter().map(Into::into).collect(),
        next_page_token: next.map(|(time, id)| format!("{time}_{id}")).unwrap_or_default(),
        searched_back_to: floor.map(time::to_timestamp),
    })
}

async fn search(
    db: &Database,
    filter: &Filter,
    unseen: &Condition,
    size: u64,
    scan_limit: u64,
) -> Result<Matches, DbErr> {
    let (leader, floor) = plan(db, filter, unseen, scan_limit).await?;
    // Indexes span workspaces, so where a page stopped would tell others when someone else's record was made.
    let floor = floor.filter(|_| filter.sees_everything);
    let window = unseen.clone().add_option(floor.map(|floor| Column::Time.gte(floor)));
    let select = Entity::find().filter(filter.along(leader)).filter(filter.besides(leader)).filter(window);
    let rows = select.order_by_desc(Column::Time).order_by_desc(Column::Id).limit(size + 1).all(db).await?;
    Ok(Matches { rows, floor })
}

/// The term whose index reaches furthest back in `scan_limit` records, and the time that it reaches if that is not
/// the beginning.
async fn plan(
    db: &Database,
    filter: &Filter,
    unseen: &Condition,
    scan_limit: u64,
) -> Result<(Option<usize>, Option<i64>), DbErr> {
    let indexed = (0..filter.terms.len()).filter(|index| filter.terms[*index].has_index());
    let mut leaders: Vec<_> = indexed.map(Some).collect();
    if filter.others.is_empty() && filter.terms.len() == leaders.len() && leaders.len() <= 1 {
        return Ok((leaders.pop().flatten(), None));
    }
    if leaders.is_empty() {
        leaders.push(None);
    }
    let mut best = (None, i64::MAX);
    for leader in leaders {
        let along = filter.along(leader);
        let times = Entity::find().select_only().column(Column::Time).filter(along).filter(unseen.clone());
        let reach = times.order_by_desc(Column::Time).offset(scan_limit).into_tuple::<i64>().one(db).await?;
        match reach {
            None => return Ok((leader, None)),
            Some(floor) if floor <= best.1 => best = (leader, floor),
            Some(_) => {}
        }
    }
    Ok((best.0, Some(best.1)))
}

fn place(page_token: &str) -> Option<(i64, Uuid)> {
    let (time, id) = page_token.split_once('_')?;
    Some((time.parse().ok()?, id.parse().ok()?))
}
