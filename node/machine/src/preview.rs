//! What a node looks up around a write, outside the log. None of it decides an outcome by itself.

use blackboard_proto::{
    Outcome, ReadResponse, Request, WriteRequest, change::Intent, limits::WRITE_BYTES,
};

use crate::{
    Action, Caller, Command, Fault, View, failure::separate, history::History, keys, operations,
    pages, records::CaseMark, transaction::Transaction, view::Records,
};

/// A text may grow before its patch is applied. This keeps such patches few in any one batch.
const LEAST_PATCH_BYTES: usize = 32 << 10;
/// A merge may copy all that a write can hold, so it counts for enough to end its batch.
const MERGE_BYTES: usize = 1 << 20;

/// What a node should know of a write before it proposes it.
#[derive(Default)]
pub struct Preview {
    /// The write is sure to be refused, and would bring erased content back into the log.
    pub case_is_erased: bool,
    /// What it will copy out of evidence and artifacts, which its own size does not show.
    pub copied_bytes: usize,
}

/// See [`Preview`].
pub fn preview(view: &impl View, caller: &Caller, write: &WriteRequest) -> Result<Preview, Fault> {
    let Some(application) = caller.reach.application() else { return Ok(Preview::default()) };
    let case_is_erased = application.settings.has_erased_cases
        && view
            .record::<CaseMark>(&keys::case(application.id, &write.case_id))?
            .is_some_and(|it| it.erased);
    let mut copied_bytes = 0;
    for change in &write.changes {
        copied_bytes += match &change.intent {
            Some(Intent::PublishEvidence(evidence_id)) => {
                // This replica may not have the capture yet.
                let most = application.limits().observation_bytes() as usize;
                let stored = view.get(&keys::evidence(application.id, evidence_id), <[u8]>::len)?;
                // It is written twice: as an entry, and again as evidence.
                2 * stored.unwrap_or(most)
            }
            Some(Intent::Patch(patch)) => {
                // The caller's application may have been erased since it was looked up.
                let version = separate(caller.as_in(view, |_, _| {
                    let history = History::load(view, application.id, &write.case_id)?;
                    Ok(history.value(view, &patch.path, history.head.revision)?)
                }))?;
                version.ok().flatten().map_or(0, |it| it.size as usize).max(LEAST_PATCH_BYTES)
            }
            Some(Intent::Merge(_)) => MERGE_BYTES,
            _ => 0,
        };
        if copied_bytes >= 2 * WRITE_BYTES {
            break;
        }
    }
    Ok(Preview { case_is_erased, copied_bytes })
}

/// What would come of the caller's `command` if it were applied to `view`.
pub fn rehearse(view: &impl View, caller: &Caller, command: &Command) -> Result<Outcome, Fault> {
    let Some(Action::Request(Request { operation: Some(operation) })) = &command.action else {
        unreachable!("only a caller's request is rehearsed");
    };
    separate(caller.as_in(view, |caller, cluster| {
        let mut state = Transaction::new(view, cluster.time_ms, 0);
        operations::write(&mut state, caller, operation.clone())
    }))
}

/// The first page of what a stale writer missed: the entries after the revision that it expected,
/// up to the one at which it was refused. There is none for a caller who may not read the case.
///
/// This is no part of [`apply`](crate::apply), because only the node that answers the caller needs it.
pub fn missed_page(
    view: &impl View,
    caller: &Caller,
    case_id: &str,
    expected_revision: u64,
    current_revision: u64,
) -> Result<Option<ReadResponse>, Fault> {
    let page = caller.as_in(view, |caller, _| {
        let reader = caller.reader(Some(case_id), &None)?;
        let history = History::for_reader(view, &reader, case_id)?;
        Ok(pages::page(view, &reader, &history, expected_revision, current_revision)?)
    });
    Ok(separate(page)?.ok())
}
