//! Which entries a subscriber wants, and how far a named cursor has got.

use std::{fmt, str::FromStr};

use crate::{
    Code, Cursor, Entry, EntryKind, Error, Filter, FindingState, Interest, Progress, Word,
    artifacts::{check_path, check_path_prefix},
    check::{id, require},
    entry::Body,
    filter::Only,
    interest::Scope,
};

impl Cursor {
    /// Delivers only entries of these kinds.
    pub fn of_kinds(mut self, kinds: impl IntoIterator<Item = EntryKind>) -> Self {
        self.filter.get_or_insert_default().kinds = kinds.into_iter().map(Into::into).collect();
        self
    }

    /// Delivers only the versions of one artifact.
    pub fn at_path(mut self, path: impl Into<String>) -> Self {
        self.filter.get_or_insert_default().only = Some(Only::Path(path.into()));
        self
    }

    /// Delivers only the versions of the artifacts whose paths start with `prefix`.
    pub fn under_path(mut self, prefix: impl Into<String>) -> Self {
        self.filter.get_or_insert_default().only = Some(Only::PathPrefix(prefix.into()));
        self
    }
}

impl Filter {
    /// One for the kinds, if there are any, and one for each of the others.
    pub fn each(kinds: Vec<EntryKind>, only: impl IntoIterator<Item = Only>) -> Vec<Self> {
        let kinds = Vec::from_iter(kinds.into_iter().map(Into::into));
        let kinds = (!kinds.is_empty()).then_some(Self { kinds, only: None });
        only.into_iter().map(|it| Self { kinds: Vec::new(), only: Some(it) }).chain(kinds).collect()
    }

    /// News of an erasure passes any filter.
    pub fn passes(&self, entry: &Entry) -> bool {
        let Some(kind) = entry.kind() else { return entry.is_erasure() };
        let path = entry.artifact().map(|it| &it.path);
        let is_wanted = match (&self.only, &entry.body) {
            (None, _) => true,
            (Some(Only::Path(wanted)), _) => path == Some(wanted),
            (Some(Only::PathPrefix(prefix)), _) => path.is_some_and(|it| it.starts_with(prefix)),
            (Some(Only::Topic(topic)), Some(Body::Finding(it))) => {
                it.topic == *topic && it.state() != FindingState::Draft
            }
            (Some(Only::ReadyTasks(_)), Some(Body::Task(it))) => !it.readied.is_empty(),
            _ => false,
        };
        is_wanted && (self.kinds.is_empty() || self.kinds.contains(&kind.into()))
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let are_known = self.kinds.iter().all(|&it| EntryKind::try_from(it).is_ok());
        require(
            are_known && self.kinds.len() <= 16,
            "the filter names a kind that this version lacks",
        )?;
        let kind = match &self.only {
            None => return Ok(()),
            Some(Only::Path(path)) => check_path(path).map(|()| EntryKind::Artifact),
            Some(Only::PathPrefix(prefix)) => {
                check_path_prefix(prefix).map(|()| EntryKind::Artifact)
            }
            Some(Only::Topic(topic)) => id("the topic", topic).map(|()| EntryKind::Finding),
            Some(Only::ReadyTasks(it)) => {
                require(*it, "leave ready_tasks out, or set it").map(|()| EntryKind::Task)
            }
        }?;
        require(
            self.kinds.is_empty() || self.kinds == [kind as i32],
            "a path, a topic or readiness already decides the kind; filter by that or by kinds",
        )
    }
}

impl Interest {
    /// Every entry of one case.
    pub fn case(case_id: impl Into<String>) -> Self {
        Self { scope: Some(Scope::CaseId(case_id.into())), filter: None }
    }

    /// Every entry of the cases under a prefix. `""` is the whole application.
    pub fn prefix(prefix: impl Into<String>) -> Self {
        Self { scope: Some(Scope::CasePrefix(prefix.into())), filter: None }
    }

    /// Each scope with each filter. Without filters, the scopes stay whole.
    pub fn each(scopes: Vec<Self>, filters: &[Filter]) -> Vec<Self> {
        let narrowed = |filter: &Filter| {
            Vec::from_iter(
                scopes.iter().map(|it| Self { filter: Some(filter.clone()), ..it.clone() }),
            )
        };
        if filters.is_empty() { scopes } else { filters.iter().flat_map(narrowed).collect() }
    }

    /// Only the entries of these kinds.
    pub fn of_kinds(mut self, kinds: impl IntoIterator<Item = EntryKind>) -> Self {
        self.filter.get_or_insert_default().kinds = kinds.into_iter().map(Into::into).collect();
        self
    }

    /// Only the entries of a path, a prefix of paths or a topic, or that make a task ready.
    pub fn only(mut self, only: Only) -> Self {
        self.filter.get_or_insert_default().only = Some(only);
        self
    }

    /// What the ID of each case that it covers starts with.
    pub fn stem(&self) -> &str {
        self.scope.as_ref().map_or("", |(Scope::CaseId(it) | Scope::CasePrefix(it))| it)
    }

    /// Whether the entry is one of those that it names.
    pub fn covers(&self, entry: &Entry) -> bool {
        let is_in_scope = match &self.scope {
            Some(Scope::CaseId(case_id)) => entry.case_id == *case_id,
            _ => entry.case_id.starts_with(self.stem()),
        };
        is_in_scope && self.filter.as_ref().is_none_or(|it| it.passes(entry))
    }
}

/// The progress as one word, for a command line or a file.
impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{:016x}", self.position, self.sequence, self.history_id)
    }
}

impl FromStr for Progress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let mut parts = text.splitn(3, '.');
            let (position, sequence) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            Some(Self {
                position,
                sequence,
                history_id: u64::from_str_radix(parts.next()?, 16).ok()?,
            })
        };
        parse().ok_or_else(|| {
            Error::new(Code::Invalid, "that is no progress; give the one that waiting printed")
        })
    }
}

impl fmt::Display for Interest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let filter = self.filter.clone().unwrap_or_default();
        match &filter.only {
            Some(Only::Path(path)) => write!(f, "the path {path:?}"),
            Some(Only::PathPrefix(prefix)) => write!(f, "paths under {prefix:?}"),
            Some(Only::Topic(topic)) => write!(f, "the topic {topic:?}"),
            Some(Only::ReadyTasks(_)) => write!(f, "tasks that become ready"),
            None if filter.kinds.is_empty() => write!(f, "everything"),
            None => write!(f, "{}", Vec::from_iter(filter.kinds().map(Word::word)).join(", ")),
        }?;
        match &self.scope {
            Some(Scope::CaseId(case_id)) => write!(f, " in {case_id:?}"),
            _ => write!(f, " in the cases under {:?}", self.stem()),
        }
    }
}
