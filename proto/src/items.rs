//! What an entry is about, and what it points to.

use crate::{Entry, EntryKind, Relation, Tally, TaskState, entry::Body};

/// From an entry to a revision of its own case, or of the one named.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link<'a> {
    /// What the entry says of its target.
    pub relation: Relation,
    /// Empty for the entry's own case.
    pub case_id: &'a str,
    /// The target.
    pub revision: u64,
}

impl Entry {
    /// An erasure has none, and nor has what a fork left in its parent.
    pub fn kind(&self) -> Option<EntryKind> {
        Some(match self.body.as_ref()? {
            Body::Erasure(_) | Body::Omitted(_) => return None,
            Body::Observation(_) => EntryKind::Observation,
            Body::Artifact(_) => EntryKind::Artifact,
            Body::Task(_) | Body::Plan(_) => EntryKind::Task,
            Body::Finding(_) => EntryKind::Finding,
            Body::Message(_) => EntryKind::Message,
            Body::Opening(_)
            | Body::Status(_)
            | Body::Checkpoint(_)
            | Body::Origin(_)
            | Body::Merged(_) => EntryKind::Case,
        })
    }

    /// In a fork, any other shows as omitted.
    pub fn is_inherited_by_forks(&self) -> bool {
        matches!(self.body, Some(Body::Observation(_) | Body::Artifact(_) | Body::Finding(_)))
    }

    /// The task or the finding that it is about, or else its own revision.
    pub fn item_id(&self) -> u64 {
        let task_id = self.task().and_then(|it| it.update.as_ref()).map(|it| it.task_id);
        task_id.or(self.finding().map(|it| it.finding_id)).unwrap_or(self.revision)
    }

    /// What it points to within the board.
    pub fn links(&self) -> Vec<Link<'_>> {
        let own = |relation| move |&revision: &u64| Link { relation, case_id: "", revision };
        match &self.body {
            Some(Body::Finding(event)) => (event.finding.iter().flat_map(|it| &it.references))
                .filter(|it| it.is_on_board())
                .map(|it| Link {
                    relation: Relation::Cites,
                    case_id: &it.case_id,
                    revision: it.revision,
                })
                .collect(),
            Some(Body::Task(event)) => {
                let first = event.task.iter().flat_map(|it| &it.depends_on);
                let later = event.update.iter().flat_map(|it| &it.depends_on);
                let results = event
                    .update
                    .iter()
                    .flat_map(|it| it.finding_ids.iter().chain(&it.artifact_versions));
                first
                    .chain(later)
                    .map(own(Relation::DependsOn))
                    .chain(results.map(own(Relation::Produced)))
                    .collect()
            }
            _ => Vec::from_iter(
                self.message()
                    .map(|it| &it.parent_id)
                    .filter(|&&it| it > 0)
                    .map(own(Relation::Follows)),
            ),
        }
    }
}

impl Tally {
    /// Counts what a new entry adds.
    pub fn count(&mut self, body: &Body) {
        match body {
            Body::Observation(_) => self.observations += 1,
            Body::Artifact(_) => self.artifact_versions += 1,
            Body::Task(it) if it.task.is_some() => self.tasks += 1,
            Body::Task(it) if it.state() == TaskState::Completed => self.completed_tasks += 1,
            Body::Finding(it) if it.finding.is_some() => self.findings += 1,
            Body::Message(_) => self.messages += 1,
            _ => {}
        }
    }
}
