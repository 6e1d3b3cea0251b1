//! Asks each remote source for its definitions, in a task of its own, so that a slow one delays no other.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use super::{
    cache::{DocumentCache, Responses, Update, refetch},
    fetch::{self, Fetcher},
    listener::{ChangeListener, add_own_token},
};
use crate::{service::Tools, settings::Settings};

/// How often a source that has no tools yet is asked, whatever its `poll`.
const RETRY_EVERY: Duration = Duration::from_secs(2);

pub struct Poller {
    tools: Tools,
    fetcher: Arc<Fetcher>,
    /// By source.
    polls: BTreeMap<String, Poll>,
}

struct Poll {
    ended: Instant,
    listener: Option<ChangeListener>,
    task: Option<AbortOnDropHandle<(Responses, Option<String>)>>,
    /// What could not be served, and why. It is not tried again.
    refused: Option<(Responses, String)>,
}

impl Poller {
    /// For a catalogue whose sources have all just been asked.
    pub fn new(tools: &Tools, settings: &Settings) -> Self {
        tools.surface().sources.iter().for_each(|source| source.note_definitions(None));
        Self { tools: tools.clone(), fetcher: Arc::new(Fetcher::new(settings)), polls: BTreeMap::new() }
    }

    /// Whether a source that turned Doorward away at the start has yet to answer it with a token.
    pub fn awaits_first_list(&self) -> bool {
        let surface = self.tools.surface();
        surface.catalog.sources().iter().zip(self.fetcher.settings.sources.values()).any(|(info, source)| {
            let has_answered = self.polls.get(&info.name).is_some_and(|poll| poll.task.is_none());
            info.down.is_some() && source.needs_token_to_list() && !has_answered
        })
    }

    /// Starts the polls that are due, and returns the updates that have arrived. It does not wait.
    pub fn updates(&mut self) -> Vec<Update> {
        let mut updates = Vec::new();
        let surface = self.tools.surface();
        let mut cache = DocumentCache::of(&surface.catalog);
        let sources = surface.catalog.sources().iter().zip(self.fetcher.settings.sources.values());
        for ((info, source), running) in sources.zip(surface.sources.iter()) {
            let Some(served) = cache.take(&info.name) else { continue };
            let needs_token = source.needs_token_to_list();
            // At the start there was no token to ask with.
            let is_overdue = needs_token && info.down.is_some() && !self.polls.contains_key(&info.name);
            let idle = || Poll {
                ended: Instant::now(),
                listener: ChangeListener::start(&self.tools, source, &self.fetcher),
                task: None,
                refused: None,
            };
            let poll = self.polls.entry(info.name.clone()).or_insert_with(idle);
            let Some(task) = &mut poll.task else {
                let has_passed = |time: Duration| !time.is_zero() && poll.ended.elapsed() >= time;
                let is_announced = poll.listener.as_ref().is_some_and(ChangeListener::take);
                if is_overdue
                    || is_announced
                    || has_passed(source.poll)
                    || (info.down.is_some() && has_passed(RETRY_EVERY))
                {
                    let (mut source, fetcher, tools) =
                        (source.clone(), Arc::clone(&self.fetcher), self.tools.clone());
                    let ask = async move {
                        add_own_token(&tools, &mut source).await;
                        refetch(&source, served, &fetcher, fetch::TIMEOUT).await
                    };
                    poll.task = Some(AbortOnDropHandle::new(tokio::spawn(ask)));
                }
                continue;
            };
            let Some(ended) = task.now_or_never() else { continue };
            (poll.task, poll.ended) = (None, Instant::now());
            let Ok((responses, failure)) = ended else { continue };
            let refusal = poll.refused.as_ref().filter(|(refused, _)| !is_new(&responses, refused));
            running.note_definitions(failure.or_else(|| refusal.map(|(_, cause)| cause.clone())));
            if refusal.is_none() && is_new(&responses, &served) {
                updates.push(Update { source: info.name.clone(), responses });
            }
        }
        updates
    }

    pub fn refuse(&mut self, Update { source, responses }: Update, cause: String) {
        if let Some(running) = self.tools.surface().source_named(&source) {
            running.note_definitions(Some(cause.clone()));
        }
        if let Some(poll) = self.polls.get_mut(&source) {
            poll.refused = Some((responses, cause));
        }
    }
}

/// One failure in place of another is no news.
fn is_new(responses: &Responses, earlier: &Responses) -> bool {
    responses.iter().any(|(url, answer)| answer.is_ok() && earlier.get(url) != Some(answer))
}
