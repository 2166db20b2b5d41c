//! The index of what a case's entries name, such as an artifact's path.
//!
//! A name's newest version has a key of its own, so finding it costs the same after any number of
//! versions. Each write moves the one that it replaces to a list, which runs backward in time.

use std::{iter, ops::Range};

use blackboard_proto::entry::Body;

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
}

impl<'a> Name<'a> {
    pub fn of(body: &'a Body) -> Option<Self> {
        match body {
            Body::Artifact(it) => Some(Self::Artifact(&it.path)),
            Body::Opening(_) => Some(Self::Opening),
            Body::Status(_) => Some(Self::Status),
            Body::Checkpoint(it) => Some(Self::Checkpoint(&it.name)),
            _ => None,
        }
    }

    /// The key of its newest version.
    pub fn key(self, id: ApplicationId, case: CaseNumber) -> Key {
        keys::newest(id, case, self.parts())
    }

    /// The keys of the names of its kind that start with its text.
    pub fn range(self, id: ApplicationId, case: CaseNumber) -> Range<Key> {
        keys::starting_with(self.key(id, case))
    }

    /// These numbers are part of the stored format.
    fn parts(self) -> (u8, &'a str) {
        match self {
            Self::Artifact(path) => (0, path),
            Self::Opening => (1, ""),
            Self::Status => (2, ""),
            Self::Checkpoint(name) => (3, name),
        }
    }

    fn digest(self) -> NameDigest {
        let ((kind, text), mut content) = (self.parts(), Content::default());
        content.add([kind]).add(text);
        let [digest @ .., _] = content.hash();
        NameDigest(digest)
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
