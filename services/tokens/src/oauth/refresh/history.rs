//! Which of a grant's refresh tokens were spent within the grace period.
//!
//! Tokens that are spent close together share an entry, so the history is small however fast a client refreshes. For
//! them the period may last up to a sixteenth longer.

const ENTRIES_PER_PERIOD: i64 = 16;

pub struct History {
    /// Oldest first.
    recent: Vec<Run>,
    now: i64,
    grace: i64,
}

/// The tokens from one generation up to the next run's.
struct Run {
    first_generation: i64,
    last_spent_at: i64,
}

impl History {
    pub fn read(stored: &[u8], now: i64, grace: i64) -> Self {
        let runs = stored.as_chunks().0.as_chunks().0.iter().map(|&[generation, at]| Run {
            first_generation: i64::from_be_bytes(generation),
            last_spent_at: i64::from_be_bytes(at),
        });
        Self { recent: runs.filter(|run| grace > 0 && now - run.last_spent_at < grace).collect(), now, grace }
    }

    pub fn is_recent(&self, generation: i64) -> bool {
        self.recent.first().is_some_and(|run| run.first_generation <= generation)
    }

    /// What to store once `generation` has been spent.
    pub fn after_spending(mut self, generation: i64) -> Vec<u8> {
        let slot = |time: i64| time / (self.grace / ENTRIES_PER_PERIOD + 1);
        match self.recent.last_mut() {
            Some(run) if slot(run.last_spent_at) == slot(self.now) => run.last_spent_at = self.now,
            _ => self.recent.push(Run { first_generation: generation, last_spent_at: self.now }),
        }
        let numbers = self.recent.iter().flat_map(|run| [run.first_generation, run.last_spent_at]);
        numbers.flat_map(i64::to_be_bytes).collect()
    }
}
