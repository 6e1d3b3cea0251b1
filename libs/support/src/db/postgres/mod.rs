//! Finds the PostgreSQL server that accepts writes.

mod monitor;
mod url;

use std::{io, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use sea_orm::{
    DbErr,
    sqlx::postgres::{PgConnectOptions, PgConnection, Postgres},
};
use sqlx::{ConnectOptions, Executor, Row};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

pub use self::url::{PostgresUrl, UrlError};
use super::{
    Database, WAIT_TIMEOUT,
    pool::{Pool, connection_error},
    trace::traced,
};

/// Each host has this head start on the next, so that their order counts, but a dead one holds nothing up.
const HEAD_START: Duration = Duration::from_millis(250);
const RETRY_EVERY: Duration = Duration::from_millis(250);

/// A read-only server is used if no other answers, until one does.
pub async fn connect_postgres(url: &PostgresUrl, pool_size: u32) -> Result<Database, DbErr> {
    let started = Instant::now();
    let server = loop {
        match Server::find(url).await {
            Err(error) if is_starting(&error) && started.elapsed() < WAIT_TIMEOUT => sleep(RETRY_EVERY).await,
            outcome => break outcome.map_err(connection_error)?,
        }
    };
    let (sender, pools) = watch::channel(server.pool(pool_size));
    tokio::spawn(monitor::run(url.clone(), pool_size, server, sender));
    Ok(Database { pools, file: None })
}

fn is_starting(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Io(cause) => cause.kind() == io::ErrorKind::ConnectionRefused,
        error => error.as_database_error().is_some_and(|cause| cause.is_transient_in_connect_phase()),
    }
}

/// A server that has answered, and the connection on which it is watched.
struct Server {
    options: PgConnectOptions,
    connection: PgConnection,
    is_read_only: bool,
}

impl Server {
    /// The first that accepts writes, or else one that does not, or else the most telling error.
    async fn find(url: &PostgresUrl) -> Result<Self, sqlx::Error> {
        let attempts = url.0.iter().cloned().zip(0..).map(|(options, index)| async move {
            sleep(HEAD_START * index).await;
            timeout(WAIT_TIMEOUT, Self::connect(options)).await.unwrap_or_else(|_| Err(timed_out()))
        });
        let mut attempts: FuturesUnordered<_> = attempts.collect();
        let mut best = Err(timed_out());
        while let Some(attempt) = attempts.next().await {
            match attempt {
                Ok(server) if !server.is_read_only => return Ok(server),
                _ if attempt.is_ok() || matches!(best, Err(sqlx::Error::Io(_))) => best = attempt,
                _ => {}
            }
        }
        best
    }

    async fn connect(options: PgConnectOptions) -> Result<Self, sqlx::Error> {
        let mut connection = options.connect().await.map_err(|error| name_missing_file(error, &options))?;
        let is_read_only = is_read_only(&mut connection).await?;
        Ok(Self { options, connection, is_read_only })
    }

    /// The connection that watches the server counts towards `size`.
    fn pool(&self, size: u32) -> Arc<Pool> {
        let pool =
            Pool::options::<Postgres>(size.saturating_sub(1).max(1)).connect_lazy_with(self.options.clone());
        let pool = Pool::new(traced(pool.into()));
        pool.set_read_only(self.is_read_only);
        pool
    }
}

async fn is_read_only(connection: &mut PgConnection) -> Result<bool, sqlx::Error> {
    let rows = connection.fetch_all("SHOW transaction_read_only").await?;
    Ok(rows.first().ok_or(sqlx::Error::RowNotFound)?.try_get::<&str, _>(0)? == "on")
}

/// The driver says only that there is no such file.
fn name_missing_file(error: sqlx::Error, options: &PgConnectOptions) -> sqlx::Error {
    if !matches!(&error, sqlx::Error::Io(cause) if cause.kind() == io::ErrorKind::NotFound) {
        return error;
    }
    let message = match options.get_socket() {
        Some(dir) => format!("there is no socket for port {} in {}", options.get_port(), dir.display()),
        None => "a file that sslrootcert, sslcert or sslkey names does not exist".to_owned(),
    };
    io::Error::new(io::ErrorKind::NotFound, message).into()
}

fn timed_out() -> sqlx::Error {
    io::Error::from(io::ErrorKind::TimedOut).into()
}
