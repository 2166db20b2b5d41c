//! What a node looks up around a write, outside the log. None of it decides an outcome by itself.

use blackboard_proto::{
    Error, ReadResponse, Request, WriteRequest, change::Intent, limits::WRITE_BYTES,
};

use crate::{
    Action, Caller, Command, Fault, View, failure::separate, keys, operations, pages,
    records::CaseMark, transaction::Transaction, view::Records,
};

/// What a node should know of a write before it proposes it.
#[derive(Default)]
pub struct Preview {
    /// The write is sure to be refused, and would bring erased content back into the log.
    pub case_is_erased: bool,
    /// What it will copy out of evidence, which its own size does not show.
    pub evidence_bytes: usize,
}

/// See [`Preview`].
pub fn preview(view: &impl View, caller: &Caller, write: &WriteRequest) -> Result<Preview, Fault> {
    let Some(application) = caller.reach.application() else { return Ok(Preview::default()) };
    let case_is_erased = application.settings.has_erased_cases
        && view
            .record::<CaseMark>(&keys::case(application.id, &write.case_id))?
            .is_some_and(|it| it.erased);
    let mut evidence_bytes = 0;
    for change in &write.changes {
        if let Some(Intent::PublishEvidence(evidence_id)) = &change.intent {
            // This replica may not have the capture yet.
            let most = application.limits().observation_bytes() as usize;
            let stored = view.get(&keys::evidence(application.id, evidence_id), <[u8]>::len)?;
            // It is written twice: as an entry, and again as evidence.
            evidence_bytes += 2 * stored.unwrap_or(most);
        }
        if evidence_bytes >= 2 * WRITE_BYTES {
            break;
        }
    }
    Ok(Preview { case_is_erased, evidence_bytes })
}

/// The refusal that the caller's `command` would meet if it were applied to `view`.
pub fn refusal_of(
    view: &impl View,
    caller: &Caller,
    command: &Command,
) -> Result<Option<Error>, Fault> {
    let Some(Action::Request(Request { operation: Some(operation) })) = &command.action else {
        return Ok(None);
    };
    let outcome = caller.as_in(view, |caller, cluster| {
        operations::write(
            &mut Transaction::new(view, cluster.time_ms, 0),
            caller,
            operation.clone(),
        )
    });
    Ok(separate(outcome)?.err())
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
        let case = pages::accessible(view, &reader, case_id)?;
        Ok(pages::page(view, &reader, &case, expected_revision, current_revision)?)
    });
    Ok(separate(page)?.ok())
}
