//! Reads what each source offers, from files and servers, and notices when that changes.

mod accounts;
mod cache;
mod fetch;
mod listener;
mod load;
mod poller;
mod watch;

pub use self::{
    accounts::linked_credential,
    cache::{DocumentCache, Update},
    load::{definition_files, load_catalog, load_from_cache, load_with_snapshots},
    poller::Poller,
    watch::FileWatcher,
};
