//! Stores the journal of a script that waits, or closes that of one which has ended, and answers for it.

use std::time::Duration;

use bytes::Bytes;
use doorward_proto::tools::v1::call_tool_response::Answer;
use doorward_protocol::call_detail::Reason;
use uuid::Uuid;

use super::{
    journal::Journal,
    report,
    run::Stop,
    store::{Checkpoint, Store},
};
use crate::{input::CallInput, surface::Surface};

pub struct Ending<'a> {
    pub journals: &'a Store,
    pub surface: &'a Surface,
    pub input: &'a CallInput,
    /// Present if the script was resumed.
    pub claimed: Option<Checkpoint>,
    pub lifetime: Duration,
}

impl Ending<'_> {
    /// Returns the answer, why it is not a value, and the script's handle if it has one.
    pub async fn conclude(
        &self,
        ended: Result<Bytes, Stop>,
        journal: &mut Journal,
        log: Option<String>,
    ) -> (Answer, Option<Reason>, Option<Uuid>) {
        let Self { journals, surface, input, claimed, lifetime } = *self;
        // No redaction can see into a message, nor know which arguments were made of private fields.
        let own = journal.tool.as_ref().and_then(|name| surface.catalog.get(name));
        let redacts = own.is_some_and(|tool| !tool.redactions().is_empty());
        if redacts {
            journal
                .writes
                .values_mut()
                .flat_map(|writes| &mut writes.all)
                .for_each(|it| it.arguments.clear());
        }
        let writes = journal.all_writes();
        let (answer, reason) = match ended {
            Ok(value) => (report::returned(value, log, &writes), None),
            Err(Stop::Failed(Reason::ScriptError, _)) if redacts => {
                let message =
                    "The script failed. Its error was withheld, since it could hold private fields.";
                (report::failed(message, log, &writes), Some(Reason::ScriptError))
            }
            Err(Stop::Failed(reason, message)) => (report::failed(&message, log, &writes), Some(reason)),
            Err(Stop::Suspended(held)) => {
                journal.fix_terms(surface, &input.caller);
                match journals.save(claimed, journal, &input.caller, lifetime).await {
                    Ok(handle) => {
                        let (link, reason) = report::link(&held);
                        let answer = report::suspended(link, input, handle, journal.tool.as_deref(), &writes);
                        return (answer, Some(reason), Some(handle));
                    }
                    Err(cause) => {
                        tracing::error!(%cause, "a script's journal could not be stored");
                        let message = "A call has to wait for a person, but the script could not be stored.";
                        (report::failed(message, log, &writes), Some(Reason::StoreUnavailable))
                    }
                }
            }
        };
        if let Some(claimed) = claimed {
            journals.end(claimed).await;
        }
        (answer, reason, claimed.map(|claimed| claimed.handle))
    }
}
