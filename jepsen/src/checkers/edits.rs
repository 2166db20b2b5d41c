//! The files that many agents edited at once.

use itertools::Itertools;

use super::{Evidence, Violation, violation};
use crate::history::Edited;

pub fn no_lost_edit(Evidence { history, aftermath, .. }: &Evidence) -> Vec<Violation> {
    let mut found = Vec::new();
    for (node, files) in (1..).zip(&aftermath.files) {
        let Some(files) = files else {
            found.push(violation(format!("node{node}'s files could not be read"), &[]));
            continue;
        };
        let held = files
            .iter()
            .flat_map(|(path, numbers)| numbers.iter().map(move |it| (path, it)))
            .counts();
        for edit in &history.edits {
            let times = held.get(&(&edit.path, &edit.number)).copied().unwrap_or(0);
            let allowed = match edit.outcome {
                Edited::Recorded { .. } => 1..=1,
                Edited::Unknown => 0..=1,
                Edited::Refused | Edited::InConflict => 0..=0,
            };
            if !allowed.contains(&times) {
                found.push(violation(format!("node{node} has an edit {times} times"), &[edit]));
            }
        }
    }
    let conflicts = history.edits.iter().filter(|it| it.outcome == Edited::InConflict);
    found.extend(
        conflicts.map(|edit| violation("a patch of an agent's own line conflicted", &[edit])),
    );
    found
}
