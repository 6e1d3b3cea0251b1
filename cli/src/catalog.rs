//! Builds the catalogue that a configuration describes, and reports what is left out of it.

use std::{ffi::c_long, io, panic, thread};

use anyhow::ensure;
use doorward_catalog::{Catalog, SourceInfo};
use doorward_tools::{DocumentCache, SetupError};
use tokio::runtime::Handle;

use crate::{config::Config, lock::LockFile, output::printable};

const MAX_WARNINGS_SHOWN: usize = 10;

/// The tools to serve: those of the sources that are up, less any that the lock withholds.
pub fn served(config: &Config) -> anyhow::Result<Catalog> {
    if config.sources_are_given {
        return whole(config);
    }
    served_from(config, &fetched(config, DocumentCache::default())?)
}

/// The same for a command, which waits for each program to start.
pub fn for_command(config: &Config) -> anyhow::Result<Catalog> {
    if config.sources_are_given {
        return whole(config);
    }
    let cache = DocumentCache::for_command(&config.tool_settings()?).map_err(|error| config.locate(error))?;
    served_from(config, &cache)
}

/// Remote definitions as they are now, or else as `earlier` has them.
pub fn fetched(config: &Config, earlier: DocumentCache) -> anyhow::Result<DocumentCache> {
    earlier.refreshed(&config.tool_settings()?).map_err(|error| config.locate(error))
}

pub fn served_from(config: &Config, cache: &DocumentCache) -> anyhow::Result<Catalog> {
    let lock = if config.sources_are_given { None } else { LockFile::find(&config.dir)? };
    let mut catalog = load(config, |mut settings| {
        settings.policy.ignores_hints = lock.as_ref().is_some_and(|file| !file.lock.covers_hints());
        doorward_tools::load_from_cache(&settings, cache)
    })?;
    for source in catalog.sources() {
        if let Some(cause) = &source.down {
            tracing::warn!(source = source.name, cause, "a source is down, so its tools are not served");
        }
    }
    for setting in catalog.unmatched_settings() {
        tracing::warn!(cause = %setting, "a setting fits no tool, unless a source that is down has it");
    }
    if let Some(lock) = lock {
        lock.enforce(&mut catalog);
    }
    Ok(catalog)
}

/// Every tool of every source, whatever the lock says. It fails if a source is down.
pub fn whole(config: &Config) -> anyhow::Result<Catalog> {
    load(config, |settings| doorward_tools::load_catalog(&settings))
}

/// Also names each operation that is not served, and what is ignored in a document.
fn load(
    config: &Config,
    build: impl FnOnce(doorward_tools::Settings) -> Result<Catalog, SetupError> + Send,
) -> anyhow::Result<Catalog> {
    ensure!(
        !config.sources.is_empty(),
        "there is no API to serve: run `doorward init --openapi FILE`, or pass --openapi"
    );
    let settings = config.tool_settings()?;
    let catalog = on_own_thread(|| build(settings))?.map_err(|error| config.locate(error))?;
    // The parsed documents were several times the catalogue's size, and an idle server would never give that back.
    release_memory();
    for skipped in catalog.skipped() {
        eprintln!("warning: {}", printable(&skipped.to_string()));
    }
    for SourceInfo { name, warnings, lists_per_person, .. } in catalog.sources() {
        if *lists_per_person {
            eprintln!("note: source `{name}` lists its tools only to people who have linked an account");
        }
        for warning in warnings.iter().take(MAX_WARNINGS_SHOWN) {
            eprintln!("warning: source `{name}`: ignored {}", printable(warning));
        }
        if warnings.len() > MAX_WARNINGS_SHOWN {
            eprintln!(
                "warning: source `{name}`: `doorward lint` lists {} more",
                warnings.len() - MAX_WARNINGS_SHOWN
            );
        }
    }
    Ok(catalog)
}

/// Gives free memory back to the system. By itself the allocator gives back only whole huge pages, which suits calls,
/// but a catalogue leaves few of those empty.
pub fn release_memory() {
    const KIBIBYTES: c_long = 64;
    let option = mimalloc::sys::mi_option_arena_purge_min_size;
    let usual = mimalloc::option_get(option);
    mimalloc::option_set(option, KIBIBYTES);
    mimalloc::collect(true);
    mimalloc::option_set(option, usual);
}

/// The allocator keeps a thread's pages for that thread. Those of one that has ended go back to the system once they
/// are empty, as they are when a reload has replaced the catalogue.
fn on_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let runtime = Handle::current();
    let work = || {
        let _entered = runtime.enter();
        work()
    };
    tokio::task::block_in_place(|| {
        thread::scope(|scope| {
            let thread = thread::Builder::new().stack_size(crate::STACK_BYTES).spawn_scoped(scope, work)?;
            Ok(thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
        })
    })
}
