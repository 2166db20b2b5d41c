//! A case's entries, wherever they are stored.
//!
//! A fork copies nothing. Its entries up to the fork point are its parent's, which never change, so
//! forking costs the same at any size. Reading a fork looks through the heads of its ancestors.

use blackboard_proto::{Code, Entry, Grants, Moment, Omitted, entry::Body, moment::At};
use itertools::Itertools;

use crate::{
    ApplicationId, Fault, View,
    access::Reader,
    failure::{Failure, missing, refusal},
    forks,
    ids::{CaseNumber, Position},
    keys,
    names::{self, Name},
    records::{Case, Version},
    revisions,
    view::Records,
};

pub struct History<'a> {
    pub application: ApplicationId,
    pub case_id: &'a str,
    pub head: Case,
    /// The parent first.
    pub ancestors: Vec<Case>,
    /// Those of the agent to whom its entries are shown.
    shown_to: Option<&'a Grants>,
}

impl<'a> History<'a> {
    /// A fork counts as erased from the moment that an ancestor is, before the purge reaches it. One
    /// without a lifetime of its own expires whenever its parent now does.
    pub fn new(
        view: &impl View,
        application: ApplicationId,
        case_id: &'a str,
        mut head: Case,
    ) -> Result<Self, Fault> {
        let mut ancestors = Vec::<Case>::new();
        while let Some(origin) = &ancestors.last().unwrap_or(&head).origin {
            ancestors.push(view.required(&keys::case(application, &origin.parent_id))?);
        }
        head.erased |= ancestors.last().is_some_and(|it| it.erased);
        ancestors.iter_mut().rev().chain([&mut head]).reduce(|parent, fork| {
            if fork.provisional {
                fork.expires_at_ms = parent.expires_at_ms;
            }
            fork
        });
        Ok(Self { application, case_id, head, ancestors, shown_to: None })
    }

    pub fn load(view: &impl View, id: ApplicationId, case_id: &'a str) -> Result<Self, Fault> {
        Self::new(view, id, case_id, view.record(&keys::case(id, case_id))?.unwrap_or_default())
    }

    /// Refuses a case that is expired or erased.
    pub fn accessible(
        view: &impl View,
        id: ApplicationId,
        case_id: &'a str,
    ) -> Result<Self, Failure> {
        let history = Self::load(view, id, case_id)?;
        history.head.check_access(view.cluster()?.time_ms)?;
        Ok(history)
    }

    pub fn for_reader(
        view: &impl View,
        reader: &Reader<'a>,
        case_id: &'a str,
    ) -> Result<Self, Failure> {
        Ok(Self {
            shown_to: Some(reader.grants),
            ..Self::accessible(view, reader.application.id, case_id)?
        })
    }

    /// The revision that `moment` stands for.
    pub fn revision_at(&self, view: &impl View, moment: &Option<Moment>) -> Result<u64, Failure> {
        let newest = self.head.revision;
        match moment.as_ref().and_then(|it| it.at.as_ref()) {
            None => Ok(newest),
            Some(&At::Revision(revision)) if revision <= newest => Ok(revision),
            Some(At::Revision(revision)) => Err(no_revision(*revision, newest)),
            Some(At::Checkpoint(name)) => match self.named(view, Name::Checkpoint(name), newest)? {
                Some(Body::Checkpoint(checkpoint)) => Ok(checkpoint.revision()),
                _ => Err(missing("checkpoint", name)),
            },
        }
    }

    /// Each case that holds some of the entries up to revision `last`, this one first, with the last
    /// revision that it supplies.
    pub fn strands(&self, mut last: u64) -> impl Iterator<Item = (&Case, u64)> {
        [&self.head].into_iter().chain(&self.ancestors).filter_map(move |case| {
            let through = last;
            last = last.min(case.inherited());
            (through > last).then_some((case, through))
        })
    }

    /// Calls `visit` with each entry after revision `after` and up to `last`, until it returns false.
    pub fn visit(
        &self,
        view: &impl View,
        after: u64,
        last: u64,
        mut visit: impl FnMut(Entry) -> Result<bool, Fault>,
    ) -> Result<(), Fault> {
        let mut visit = |position| visit(self.entry(view, position)?);
        let last = last.min(self.head.revision);
        if after >= self.head.inherited() {
            return revisions::visit(view, self.application, &self.head, after, last, visit)
                .map(drop);
        }
        for (case, through) in self.strands(last).collect_vec().into_iter().rev() {
            if !revisions::visit(view, self.application, case, after, through, &mut visit)? {
                break;
            }
        }
        Ok(())
    }

    pub fn at(&self, view: &impl View, revision: u64) -> Result<Option<Entry>, Fault> {
        let mut found = None;
        self.visit(view, revision.saturating_sub(1), revision, |entry| {
            found = Some(entry);
            Ok(false)
        })?;
        Ok(found)
    }

    /// The entry as this case shows it. A fork takes over neither its parent's own affairs, nor its
    /// receipts.
    pub fn entry(&self, view: &impl View, position: Position) -> Result<Entry, Fault> {
        let mut entry: Entry = view.required(&keys::entry(self.application, position))?;
        self.shown_to.into_iter().for_each(|grants| forks::hide_others(&mut entry, grants));
        let (case_id, revision) = (|| self.case_id.to_owned(), entry.revision);
        Ok(match entry.is_inherited_by_forks() {
            _ if revision > self.head.inherited() => entry,
            true => Entry { case_id: case_id(), operation_id: String::new(), ..entry },
            false => Entry {
                case_id: case_id(),
                revision,
                position: entry.position,
                recorded_at_ms: entry.recorded_at_ms,
                body: Some(Body::Omitted(Omitted {})),
                ..Entry::default()
            },
        })
    }

    /// What `name` stood for up to revision `last`, newest first.
    pub fn versions(
        &self,
        view: &impl View,
        name: Name,
        last: u64,
    ) -> impl Iterator<Item = Result<Version, Fault>> {
        let is_shown =
            move |(case, _): &(&Case, u64)| name.is_inherited() || case.number == self.head.number;
        self.strands(last).filter(is_shown).flat_map(move |(case, through)| {
            names::versions(view, self.application, CaseNumber(case.number), name, through)
        })
    }

    /// The body of the entry that `name` stood for at revision `last`.
    pub fn named(&self, view: &impl View, name: Name, last: u64) -> Result<Option<Body>, Fault> {
        match self.versions(view, name, last).next().transpose()? {
            Some(version) => Ok(self.entry(view, Position(version.position))?.body),
            None => Ok(None),
        }
    }

    /// The version that holds the value of `path` at revision `last`, if it has one.
    pub fn value(&self, view: &impl View, path: &str, last: u64) -> Result<Option<Version>, Fault> {
        let newest = self.versions(view, Name::Artifact(path), last).next().transpose()?;
        Ok(newest.filter(|it| !it.deleted))
    }
}

impl Case {
    /// How many of its revisions are its parent's.
    pub fn inherited(&self) -> u64 {
        self.origin.as_ref().map_or(0, |it| it.revision)
    }
}

pub fn no_revision(revision: u64, newest: u64) -> Failure {
    let message = format!("the case is at revision {newest}, and has no revision {revision} yet");
    refusal(Code::NotFound, message)
}
