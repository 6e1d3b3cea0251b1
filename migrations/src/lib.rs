//! Doorward's database schema, for SQLite and PostgreSQL.
