//! Versions, differences and merges.

use blackboard_client::{Conflict, Entry, MergePreview, Resolution, Version};
use serde::Serialize;

use super::entries::Shown;
use crate::Report;

#[derive(Serialize)]
pub struct Row(Shown);

impl Row {
    pub fn new(entry: Entry) -> Self {
        Self(Shown::new(entry))
    }

    pub fn with_content(Version { entry, content }: Version) -> Self {
        Self(Shown::new(*entry.unwrap_or_default()).with_content(content))
    }
}

impl Report for Row {
    fn lines(&self) -> Vec<String> {
        vec![self.0.line()]
    }
}

#[derive(Serialize)]
pub struct Difference {
    pub diff: String,
}

impl Report for Difference {
    fn lines(&self) -> Vec<String> {
        self.diff.lines().map(|line| line.replace('\t', "    ")).collect()
    }
}

#[derive(Serialize)]
pub struct Replayed {
    #[serde(flatten)]
    entry: Shown,
    #[serde(flatten)]
    change: Option<Difference>,
}

impl Replayed {
    pub fn new(entry: &Entry, diff: Option<String>) -> Self {
        Self { entry: Shown::new(entry.clone()), change: diff.map(|diff| Difference { diff }) }
    }
}

/// The indent keeps an artifact's lines from passing for entries.
impl Report for Replayed {
    fn lines(&self) -> Vec<String> {
        let change =
            self.change.iter().flat_map(Report::lines).skip(2).map(|it| format!("    {it}"));
        [self.entry.line()].into_iter().chain(change).collect()
    }
}

#[derive(Serialize)]
pub struct Conflicting {
    path: String,
    current_version: u64,
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<u32>,
}

impl Conflicting {
    pub fn new(Conflict { path, current_version, reason, patch }: Conflict) -> Self {
        Self { path, current_version, reason, patch }
    }

    pub fn line(&self) -> String {
        format!("conflict {}: {}", self.path, self.reason)
    }
}

#[derive(Serialize)]
pub struct Planned {
    would_merge: bool,
    through_revision: u64,
    observations: usize,
    artifacts: Vec<Step>,
    conflicts: Vec<Conflicting>,
}

#[derive(Serialize)]
struct Step {
    path: String,
    action: &'static str,
}

impl Planned {
    pub fn new(MergePreview { plan, conflicts, .. }: MergePreview, resolution: Resolution) -> Self {
        let plan = plan.unwrap_or_default();
        let (observations, paths): (Vec<_>, _) =
            plan.steps.into_iter().partition(|it| it.path.is_empty());
        let steps = paths.into_iter().map(|it| {
            let action = match (it.settled, it.combined) {
                (true, _) => "keep",
                (_, Some(_)) => "combine",
                _ => "take",
            };
            Step { path: it.path, action }
        });
        Self {
            would_merge: conflicts.is_empty() || resolution != Resolution::Fail,
            through_revision: plan.through_revision,
            observations: observations.len(),
            artifacts: steps.collect(),
            conflicts: conflicts.into_iter().map(Conflicting::new).collect(),
        }
    }
}

impl Report for Planned {
    fn lines(&self) -> Vec<String> {
        let Self { through_revision, observations, .. } = self;
        let verdict = match self.would_merge {
            true => format!(
                "it would merge through revision {through_revision}, with {observations} observations or findings"
            ),
            false => "it would fail; settle the conflicts, or add --ours or --theirs".into(),
        };
        let is_open =
            |path: &str| !self.would_merge && self.conflicts.iter().any(|it| it.path == path);
        let steps = self.artifacts.iter().filter(|it| !is_open(&it.path));
        let steps = steps.map(|Step { path, action }| format!("{action:<8} {path}"));
        steps.chain(self.conflicts.iter().map(Conflicting::line)).chain([verdict]).collect()
    }
}
