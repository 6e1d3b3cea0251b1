//! Asks each remote source for its definitions, in a task of its own, so that a slow one delays no other.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use super::{Answers, Copies, Version, ask_again, fetch, notices::Notices};
use crate::{Settings, Tools};

/// How often a source that has no tools yet is asked, whatever its `poll`.
const RETRY_EVERY: Duration = Duration::from_secs(2);

pub struct Polls {
    tools: Tools,
    /// By source.
    polls: BTreeMap<String, Poll>,
}

struct Poll {
    ended: Instant,
    notices: Option<Notices>,
    task: Option<AbortOnDropHandle<(Answers, Option<String>)>>,
    /// What could not be served, and why. It is not tried again.
    refused: Option<(Answers, String)>,
}

impl Polls {
    /// For a catalogue whose sources have all just been asked.
    pub fn new(tools: &Tools) -> Self {
        tools.surface().traffic.iter().for_each(|traffic| traffic.note_definitions(None));
        Self { tools: tools.clone(), polls: BTreeMap::new() }
    }

    /// Whether a source that turned Doorward away at the start has yet to answer it with a token.
    pub fn is_introducing(&self, settings: &Settings) -> bool {
        let surface = self.tools.surface();
        surface.catalog.sources().iter().zip(settings.sources.values()).any(|(info, source)| {
            let has_answered = self.polls.get(&info.name).is_some_and(|poll| poll.task.is_none());
            info.down.is_some() && source.is_described_with_a_token() && !has_answered
        })
    }

    /// Starts the polls that are due, and returns a new version if one has arrived. It does not wait.
    pub fn next(&mut self, settings: &Settings) -> Option<Version> {
        let surface = self.tools.surface();
        let mut copies = Copies::of(&surface.catalog);
        let sources = surface.catalog.sources().iter().zip(settings.sources.values());
        for (index, ((info, source), traffic)) in sources.zip(&surface.traffic).enumerate() {
            let Some(served) = copies.0.remove(&info.name) else { continue };
            let needs_token = source.is_described_with_a_token();
            // At the start there was no token to ask with.
            let is_overdue = needs_token && info.down.is_some() && !self.polls.contains_key(&info.name);
            let idle = || Poll {
                ended: Instant::now(),
                notices: Notices::start(&self.tools, &info.name, settings),
                task: None,
                refused: None,
            };
            let poll = self.polls.entry(info.name.clone()).or_insert_with(idle);
            let Some(task) = &mut poll.task else {
                let has_passed = |time: Duration| !time.is_zero() && poll.ended.elapsed() >= time;
                let is_announced = poll.notices.as_ref().is_some_and(Notices::take);
                if is_overdue
                    || is_announced
                    || has_passed(source.poll)
                    || (info.down.is_some() && has_passed(RETRY_EVERY))
                {
                    let (name, mut settings) = (info.name.clone(), settings.clone());
                    let (surface, tokens) = (surface.clone(), self.tools.tokens());
                    let ask = async move {
                        if let Some(source) = settings.sources.get_mut(&name).filter(|_| needs_token) {
                            surface.credentials[index].introduce(&tokens, source).await;
                        }
                        ask_again(&name, served, &settings, fetch::TIMEOUT).await
                    };
                    poll.task = Some(AbortOnDropHandle::new(tokio::spawn(ask)));
                }
                continue;
            };
            let Some(ended) = task.now_or_never() else { continue };
            (poll.task, poll.ended) = (None, Instant::now());
            let Ok((answers, failure)) = ended else { continue };
            let refusal = poll.refused.as_ref().filter(|(refused, _)| !is_new(&answers, refused));
            traffic.note_definitions(failure.or_else(|| refusal.map(|(_, cause)| cause.clone())));
            if refusal.is_none() && is_new(&answers, &served) {
                return Some(Version { source: info.name.clone(), answers });
            }
        }
        None
    }

    pub fn refuse(&mut self, Version { source, answers }: Version, cause: String) {
        if let Some(traffic) = self.tools.surface().traffic.iter().find(|it| it.source == source) {
            traffic.note_definitions(Some(cause.clone()));
        }
        if let Some(poll) = self.polls.get_mut(&source) {
            poll.refused = Some((answers, cause));
        }
    }
}

/// One failure in place of another is no news.
fn is_new(answers: &Answers, earlier: &Answers) -> bool {
    answers.iter().any(|(url, answer)| answer.is_ok() && earlier.get(url) != Some(answer))
}
