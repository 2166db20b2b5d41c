//! The index of what a case's entries name, such as an artifact's path.
//!
//! A name's newest version has a key of its own, so finding it costs the same after any number of
//! versions. Each write moves the one that it replaces to a list, which runs backward in time.

use std::{iter, ops::Range};

use blackboard_proto::{FindingState, PlanEvent, entry::Body};

use crate::{
    ApplicationId, Fault, View,
    ids::{CaseNumber, NameDigest},
    keys::{self, Key},
    receipts::Content,
    records::Version,
    transaction::Transaction,
    view::{Records, decode},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Name<'a> {
    Artifact(&'a str),
    Opening,
    Status,
    Checkpoint(&'a str),
    /// Its shared name, or else its owner and their conversation.
    Plan([&'a str; 3]),
    Finding(u64),
    /// A finding among those of its severity. It has no versions.
    Severity(i32, u64),
    /// These two stand for the first observation of a tool, and the first finding on a topic.
    Tool(&'a str),
    Topic(&'a str),
}

impl<'a> Name<'a> {
    pub fn of(body: &'a Body) -> Option<Self> {
        match body {
            Body::Artifact(it) => Some(Self::Artifact(&it.path)),
            Body::Opening(_) => Some(Self::Opening),
            Body::Status(_) => Some(Self::Status),
            Body::Checkpoint(it) => Some(Self::Checkpoint(&it.name)),
            Body::Plan(it) => Some(Self::of_plan(it)),
            Body::Finding(it) => Some(Self::Finding(it.finding_id)),
            _ => None,
        }
    }

    pub fn of_plan(plan: &'a PlanEvent) -> Self {
        Self::Plan([&plan.name, &plan.owner, &plan.conversation_id])
    }

    /// The name that the entry gets if it is the first of its sort.
    pub fn sort_of(body: &'a Body) -> Option<Self> {
        match body {
            Body::Observation(it) => Some(Self::Tool(&it.tool)),
            Body::Finding(it)
                if !matches!(it.state(), FindingState::Draft | FindingState::Rejected) =>
            {
                Some(Self::Topic(&it.topic))
            }
            _ => None,
        }
    }

    pub fn is_inherited(self) -> bool {
        matches!(self, Self::Artifact(_) | Self::Finding(_) | Self::Tool(_) | Self::Topic(_))
    }

    /// The key of its newest version.
    pub fn key(self, id: ApplicationId, case: CaseNumber) -> Key {
        self.with_parts(|parts| keys::newest(id, case, parts))
    }

    /// The keys of the names of its kind that start with its text.
    pub fn range(self, id: ApplicationId, case: CaseNumber) -> Range<Key> {
        keys::starting_with(self.key(id, case))
    }

    /// These numbers are part of the stored format.
    fn with_parts<T>(self, then: impl FnOnce(&[&[u8]]) -> T) -> T {
        match self {
            Self::Artifact(path) => then(&[&[0], path.as_bytes()]),
            Self::Opening => then(&[&[1], &[]]),
            Self::Status => then(&[&[2], &[]]),
            Self::Checkpoint(name) => then(&[&[3], name.as_bytes()]),
            // No text holds the byte 255.
            Self::Plan(texts) => then(&[&[4], &texts.map(str::as_bytes).join(&255)]),
            Self::Finding(finding_id) => then(&[&[5], &(!finding_id).to_be_bytes()]),
            Self::Tool(tool) => then(&[&[6], tool.as_bytes()]),
            Self::Topic(topic) => then(&[&[7], topic.as_bytes()]),
            Self::Severity(severity, finding_id) => {
                then(&[&[8, severity as u8], &(!finding_id).to_be_bytes()])
            }
        }
    }

    fn digest(self) -> NameDigest {
        self.with_parts(NameDigest::of_parts)
    }
}

impl NameDigest {
    pub fn of(name: &str) -> Self {
        Self::of_parts(&[name.as_bytes()])
    }

    fn of_parts(parts: &[&[u8]]) -> Self {
        let mut content = Content::default();
        parts.iter().fold(&mut content, |content, part| content.add(part));
        let [digest @ .., _] = content.hash();
        Self(digest)
    }
}

pub fn add(
    state: &mut Transaction<impl View>,
    id: ApplicationId,
    case: CaseNumber,
    name: Name,
    version: Version,
) -> Result<(), Fault> {
    let key = name.key(id, case);
    if let Some(replaced) = state.record::<Version>(&key)? {
        state.put(keys::replaced(id, case, name.digest(), replaced.revision).start, &replaced);
    }
    state.put(key, &version);
    Ok(())
}

/// Those that the case itself has up to revision `last`, newest first.
pub fn versions(
    view: &impl View,
    id: ApplicationId,
    case: CaseNumber,
    name: Name,
    last: u64,
) -> impl Iterator<Item = Result<Version, Fault>> {
    let newest = view.record::<Version>(&name.key(id, case)).transpose();
    // A scan costs far more than a look-up, and most callers stop before they need it.
    let replaced = iter::repeat_n((), newest.is_some().into())
        .flat_map(move |()| view.scan(keys::replaced(id, case, name.digest(), last)));
    let newest = newest.filter(|it| !it.as_ref().is_ok_and(|it| it.revision > last));
    newest.into_iter().chain(replaced.map(|pair| decode(&pair?.1)))
}
