//! Which entries a subscriber wants.

use crate::{
    Cursor, Entry, EntryKind, Error, Filter,
    artifacts::{check_path, check_path_prefix},
    check::require,
    entry::Body,
    filter::Paths,
};

impl Cursor {
    /// Delivers only entries of these kinds.
    pub fn of_kinds(mut self, kinds: impl IntoIterator<Item = EntryKind>) -> Self {
        self.filter.get_or_insert_default().kinds = kinds.into_iter().map(Into::into).collect();
        self
    }

    /// Delivers only the versions of one artifact.
    pub fn at_path(mut self, path: impl Into<String>) -> Self {
        self.filter.get_or_insert_default().paths = Some(Paths::Path(path.into()));
        self
    }

    /// Delivers only the versions of the artifacts whose paths start with `prefix`.
    pub fn under_path(mut self, prefix: impl Into<String>) -> Self {
        self.filter.get_or_insert_default().paths = Some(Paths::PathPrefix(prefix.into()));
        self
    }
}

impl Filter {
    /// News of an erasure passes any filter.
    pub fn passes(&self, entry: &Entry) -> bool {
        let kind = match &entry.body {
            Some(Body::Erasure(_)) => return true,
            Some(Body::Omitted(_)) | None => return false,
            Some(Body::Observation(_)) => EntryKind::Observation,
            Some(Body::Artifact(_)) => EntryKind::Artifact,
            Some(
                Body::Opening(_)
                | Body::Status(_)
                | Body::Checkpoint(_)
                | Body::Origin(_)
                | Body::Merged(_),
            ) => EntryKind::Case,
        };
        let path = entry.artifact().map(|it| &it.path);
        let is_on_path = match &self.paths {
            None => true,
            Some(Paths::Path(wanted)) => path == Some(wanted),
            Some(Paths::PathPrefix(prefix)) => path.is_some_and(|it| it.starts_with(prefix)),
        };
        is_on_path && (self.kinds.is_empty() || self.kinds.contains(&kind.into()))
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let are_known = self.kinds.iter().all(|&it| EntryKind::try_from(it).is_ok());
        require(
            are_known && self.kinds.len() <= 16,
            "the filter names a kind that this version lacks",
        )?;
        let artifacts = [EntryKind::Artifact as i32];
        require(
            self.paths.is_none() || self.kinds.is_empty() || self.kinds == artifacts,
            "only artifacts have paths; filter by a path or by kinds",
        )?;
        match &self.paths {
            Some(Paths::Path(path)) => check_path(path),
            Some(Paths::PathPrefix(prefix)) => check_path_prefix(prefix),
            None => Ok(()),
        }
    }
}
