//! Doorward's database schema, for SQLite and PostgreSQL.
//!
//! A migration must leave a schema that the previous release can run on: add tables, and columns that are
//! nullable or have a default. Times are microseconds since the Unix epoch.

mod approval_decider;
mod approval_decisions;
mod approval_destination;
mod approvals;
mod assertions;
mod audit;
mod audit_cursors;
mod audit_old_readers;
mod audit_positions;
mod audit_reports;
mod credentials;
mod ddl;
mod directory;
mod embeddings;
mod limit_rates;
mod limits;
mod lists;
mod mcp_servers;
mod oauth;
mod platform;
mod progress;
mod results;
mod revocations;
mod runner;
mod scripts;
mod self_service;
mod sign_in;
mod upstream;

pub use runner::{count_pending, migrate};
use sea_orm_migration::MigrationTrait;

/// In the order in which they are applied.
const MIGRATIONS: &[&dyn MigrationTrait] = &[
    &directory::Migration,
    &credentials::Migration,
    &revocations::Migration,
    &audit::Migration,
    &limits::Migration,
    &oauth::Migration,
    &sign_in::Migration,
    &results::Migration,
    &upstream::Migration,
    &audit_reports::Migration,
    &approvals::Migration,
    &progress::Migration,
    &approval_destination::Migration,
    &limit_rates::Migration,
    &audit_positions::Migration,
    &assertions::Migration,
    &self_service::Migration,
    &approval_decisions::Migration,
    &scripts::Migration,
    &embeddings::Migration,
    &mcp_servers::Migration,
    &audit_cursors::Migration,
    &platform::Migration,
    &approval_decider::Migration,
    &audit_old_readers::Migration,
    &lists::Migration,
];
