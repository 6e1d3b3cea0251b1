//! Reads the trail, newest first, a page at a time. One filter has an index to itself, and several follow the index of
//! the rarest, for ever longer scans, up to a bound.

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
/// A value is rare if under one record in this many has it.
const RARE: u64 = 100;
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
    let mut filters = match filter.visible_term() {
        None if (1..=MAX_SEARCHES).contains(&filter.visible.len()) => {
            filter.visible.iter().map(|term| filter.with(term.clone())).collect()
        }
        _ => vec![filter],
    };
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
    // An admin's own records in their own workspace are found twice.
    rows.dedup_by_key(|row| row.id);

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
    let floor =
        if filter.sees_everything { floor } else { visible_floor(db, filter, unseen, scan_limit).await? };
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
    let mut leaders: Vec<_> = filter.indexed().into_iter().map(Some).collect();
    if filter.others.is_empty() && filter.terms.len() == leaders.len() && leaders.len() <= 1 {
        return Ok((leaders.pop().flatten(), None));
    }
    if leaders.is_empty() {
        leaders.push(None);
    }
    let mut best = (None, i64::MAX);
    for leader in leaders {
        match reach(db, filter.along(leader), unseen, scan_limit).await? {
            None => return Ok((leader, None)),
            Some(floor) if floor <= best.1 => best = (leader, floor),
            Some(_) => {}
        }
    }
    Ok((best.0, Some(best.1)))
}

/// Where to stop a search for someone who may not see everything. Indexes span workspaces, so whether and where it
/// stops must follow from their own records alone, or it would tell them when others' were made. It goes to the end
/// if one of its terms is rare among those, since that term's index is then likely to be short.
async fn visible_floor(
    db: &Database,
    filter: &Filter,
    unseen: &Condition,
    scan_limit: u64,
) -> Result<Option<i64>, DbErr> {
    let Some(own) = filter.visible_term() else { return Ok(None) };
    let Some(floor) = reach(db, filter.along(Some(own)), unseen, scan_limit).await? else { return Ok(None) };
    for other in filter.indexed().into_iter().filter(|other| *other != own) {
        let is_shorter = reach(db, filter.along(Some(other)), unseen, scan_limit).await? < Some(floor);
        let (leader, tested) = if is_shorter { (other, own) } else { (own, other) };
        let both =
            filter.along(Some(leader)).add(filter.terms[tested].row_by_row()).add(Column::Time.gte(floor));
        if reach(db, both, unseen, scan_limit / RARE).await?.is_none() {
            return Ok(None);
        }
    }
    Ok(Some(floor))
}

/// The time of the newest record after `count` others that match, if there are so many.
async fn reach(
    db: &Database,
    matches: Condition,
    unseen: &Condition,
    count: u64,
) -> Result<Option<i64>, DbErr> {
    let times = Entity::find().select_only().column(Column::Time).filter(matches).filter(unseen.clone());
    times.order_by_desc(Column::Time).offset(count).into_tuple::<i64>().one(db).await
}

fn place(page_token: &str) -> Option<(i64, Uuid)> {
    let (time, id) = page_token.split_once('_')?;
    Some((time.parse().ok()?, id.parse().ok()?))
}
