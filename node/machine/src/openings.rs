//! What a case says of itself: its goal, its status and its checkpoints.

use blackboard_proto::{Checkpoint, Code, GetCaseRequest, GetCaseResponse, Opening, entry::Body};

use crate::{
    View,
    access::Reader,
    draft::Draft,
    failure::{Failure, refusal, taken},
    forks,
    history::{History, no_revision},
    ids::{CaseNumber, Position},
    names::Name,
    records::Version,
    view::decode,
};

/// They all come in one answer.
const MOST_CHECKPOINTS: u64 = 1000;

pub fn open(view: &impl View, draft: &mut Draft, opening: Opening) -> Result<(), Failure> {
    let message = if draft.has(view, Name::Opening)? {
        "the case is open already; use it as it is, or open another"
    } else if opening.lifetime_ms > 0 && (!draft.is_first || draft.history.head.standing) {
        "only a new case can be given a lifetime, since others may count on this one; leave it out"
    } else {
        return Ok(draft.add(Body::Opening(opening))?);
    };
    Err(refusal(Code::Conflict, message))
}

pub fn checkpoint(
    view: &impl View,
    draft: &mut Draft,
    Checkpoint { name, revision }: Checkpoint,
) -> Result<(), Failure> {
    let newest = draft.revision();
    let revision = revision.unwrap_or(newest);
    if revision > newest {
        return Err(no_revision(revision, newest));
    } else if draft.has(view, Name::Checkpoint(&name))? {
        return Err(taken("checkpoint", &name));
    } else if draft.history.head.checkpoints == MOST_CHECKPOINTS {
        let message =
            format!("a case holds {MOST_CHECKPOINTS} checkpoints; use the revision itself");
        return Err(refusal(Code::TooLarge, message));
    }
    draft.history.head.checkpoints += 1;
    Ok(draft.add(Body::Checkpoint(Checkpoint { name, revision: Some(revision) }))?)
}

pub fn describe(
    view: &impl View,
    reader: &Reader,
    GetCaseRequest { case_id, at, .. }: &GetCaseRequest,
) -> Result<GetCaseResponse, Failure> {
    let history = History::for_reader(view, reader, case_id)?;
    let (revision, head) = (history.revision_at(view, at)?, &history.head);
    let mut bodies = Vec::from_iter(history.named(view, Name::Opening, revision)?);
    bodies.extend(history.named(view, Name::Status, revision)?);
    for pair in view.scan(Name::Checkpoint("").range(history.application, CaseNumber(head.number)))
    {
        let version: Version = decode(&pair?.1)?;
        if version.revision <= revision {
            bodies.extend(history.entry(view, Position(version.position))?.body);
        }
    }
    let (expires_at_ms, mut origin) = (head.expires_at_ms, head.origin.clone());
    origin.iter_mut().for_each(|it| forks::hide(&mut it.parent_id, reader.grants));
    let mut described = GetCaseResponse { revision, expires_at_ms, origin, ..Default::default() };
    for body in bodies {
        match body {
            Body::Opening(opening) => described.opening = Some(opening.into()),
            Body::Status(status) => described.status = status,
            Body::Checkpoint(checkpoint) => described.checkpoints.push(checkpoint),
            _ => {}
        }
    }
    Ok(described)
}
