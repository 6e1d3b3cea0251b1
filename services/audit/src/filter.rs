//! Which records a reader asks for and may see, in a form that shows which indexes could find them.

use doorward_proto::audit::v1::{Outcome, QueryRequest};
use doorward_support::time;
use sea_orm::{
    ColumnTrait, Condition, DbBackend, ExprTrait, IdenStatic,
    sea_query::{Expr, Func},
};
use tonic::Status;

use crate::{
    record::{self, Column},
    text_search,
    visibility::Reader,
};

pub const TOOL_CALL: &str = "tool.call";
const MAX_VALUES: usize = 1_000;

/// A column that must have a value.
#[derive(Clone)]
pub struct Term(pub Column, pub String);

impl Term {
    /// The value that the column's index leaves out.
    pub fn unindexed_value(&self) -> Option<&'static str> {
        match self.0 {
            Column::ClientId => Some(""),
            Column::Event => Some(TOOL_CALL),
            Column::Outcome => Some("ok"),
            _ => None,
        }
    }

    pub fn has_index(&self) -> bool {
        self.unindexed_value() != Some(self.1.as_str())
    }

    /// A planner uses a partial index only if the statement repeats its condition, with no parameter.
    pub fn by_index(&self) -> Condition {
        let partial = self.unindexed_value().map(|value| format!("{} <> '{value}'", self.0.as_str()));
        Condition::all().add(self.0.eq(self.1.as_str())).add_option(partial.map(Expr::cust))
    }

    pub fn row_by_row(&self) -> Expr {
        without_index(self.0).eq(self.1.as_str())
    }
}

fn outcome_name(number: i32) -> Result<String, Status> {
    match Outcome::try_from(number) {
        Ok(Outcome::Unspecified) => Ok(String::new()),
        Ok(outcome) => Ok(outcome.to_string()),
        Err(_) => Err(Status::invalid_argument("there is no such outcome")),
    }
}

/// The column's value, as an expression that no planner matches to an index.
fn without_index(column: Column) -> Expr {
    Expr::cust(format!("({} || '')", column.as_str()))
}

#[derive(Clone)]
pub struct Filter {
    pub terms: Vec<Term>,
    /// What no index answers.
    pub others: Vec<Expr>,
    /// Columns that must have one of some values. `others` tests them too.
    pub any_of: Vec<(Column, Vec<String>)>,
    pub email: Option<String>,
    pub period: Condition,
    /// Whether the reader may learn the time of a record that does not match.
    pub sees_everything: bool,
    /// Otherwise: the reader may see every record that matches one of these terms.
    pub visible: Vec<Term>,
}

impl Filter {
    pub fn new(backend: DbBackend, reader: &Reader, request: &QueryRequest) -> Result<Self, Status> {
        let outcome = outcome_name(request.outcome)?;
        let outcomes: Vec<_> =
            request.outcomes.iter().copied().map(outcome_name).collect::<Result<_, _>>()?;
        if outcomes.len().max(request.client_ids.len()) > MAX_VALUES {
            return Err(Status::invalid_argument(format!("a filter has at most {MAX_VALUES} values")));
        }
        let client_ids = request.client_ids.iter().cloned().map(record::name).collect();
        let mut any_of = vec![(Column::Outcome, outcomes), (Column::ClientId, client_ids)];
        any_of.retain(|(_, values)| !values.is_empty());
        let wanted = [
            (Column::WorkspaceId, &request.workspace_id),
            (Column::Tool, &request.tool),
            (Column::Subject, &request.subject),
            (Column::ClientId, &request.client_id),
            (Column::Event, &request.event),
            (Column::Outcome, &outcome),
        ];
        let wanted = wanted.into_iter().filter(|(_, value)| !value.is_empty());
        let mut terms: Vec<_> =
            wanted.map(|(column, value)| Term(column, record::name(value.clone()))).collect();
        let email = Some(record::name(request.email.clone())).filter(|email| !email.is_empty());
        let same_email =
            |email: &String| Func::lower(Expr::col(Column::Email)).eq(Func::lower(Expr::val(email.clone())));
        let mut others = Vec::from_iter(email.as_ref().map(same_email));
        others.extend(any_of.iter().map(|(column, values)| without_index(*column).is_in(values.clone())));
        others.extend(request.containing.iter().flat_map(|search| text_search::conditions(backend, search)));

        match reader {
            Reader::Operator => {}
            Reader::Token { subject, workspace_id } => {
                terms.extend([
                    Term(Column::Subject, subject.clone()),
                    Term(Column::WorkspaceId, workspace_id.clone()),
                ]);
            }
            Reader::Person { id, .. } if request.subject == *id => {}
            // An empty page would read as "nothing happened there".
            Reader::Person { .. } if !request.workspace_id.is_empty() => {
                reader.require_admin(&request.workspace_id)?
            }
            Reader::Person { id, administers } if administers.is_empty() => {
                terms.push(Term(Column::Subject, id.clone()))
            }
            Reader::Person { id, administers } => {
                let administered = without_index(Column::WorkspaceId).is_in(administers.clone());
                others.push(without_index(Column::Subject).eq(id.as_str()).or(administered));
            }
        }
        let period = Condition::all()
            .add_option(request.since.map(|since| Column::Time.gte(time::from_timestamp(since))))
            .add_option(request.until.map(|until| Column::Time.lt(time::from_timestamp(until))));
        let mut visible = Vec::new();
        if let Reader::Person { id, administers } = reader {
            visible.push(Term(Column::Subject, id.clone()));
            visible.extend(administers.iter().map(|id| Term(Column::WorkspaceId, id.clone())));
        }
        let sees_everything = matches!(reader, Reader::Operator);
        Ok(Self { terms, others, any_of, email, period, sees_everything, visible })
    }

    /// The position of a term along whose index the reader may see every record.
    pub fn visible_term(&self) -> Option<usize> {
        let is_visible =
            |term: &Term| self.visible.iter().any(|it| it.0.as_str() == term.0.as_str() && it.1 == term.1);
        self.terms.iter().position(is_visible)
    }

    /// The positions of the terms that an index can find.
    pub fn indexed(&self) -> Vec<usize> {
        (0..self.terms.len()).filter(|index| self.terms[*index].has_index()).collect()
    }

    pub fn with(&self, term: Term) -> Self {
        Self { terms: [self.terms.as_slice(), &[term]].concat(), ..self.clone() }
    }

    /// The records along the index of the term at `leader`, or else along that of time.
    pub fn along(&self, leader: Option<usize>) -> Condition {
        match leader {
            Some(index) => self.period.clone().add(self.terms[index].by_index()),
            None => self.period.clone().add(record::by_time()),
        }
    }

    /// What remains to be tested, apart from the period and the term at `leader`. It uses no index.
    pub fn besides(&self, leader: Option<usize>) -> Condition {
        let terms = self.terms.iter().enumerate().filter(|(index, _)| leader != Some(*index));
        let tests = terms.map(|(_, term)| term.row_by_row()).chain(self.others.iter().cloned());
        tests.fold(Condition::all(), Condition::add)
    }
}
