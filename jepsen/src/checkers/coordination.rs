//! The graph of tasks, and the mail.

use std::collections::{HashMap, HashSet};

use blackboard_client::{Code, Entry, TaskAction};
use itertools::Itertools;

use super::{Evidence, Violation, violation};
use crate::history::Told;

/// Replays the case, and holds what the workers were told against it.
pub fn fenced(Evidence { history, aftermath, .. }: &Evidence) -> Vec<Violation> {
    let (mut found, mut holders, mut completed) = (Vec::new(), HashMap::new(), HashSet::new());
    let (mut needs, mut claims) = (HashMap::new(), HashSet::new());
    for entry in &aftermath.graph {
        let mut wrong = |what: &str| found.push(violation(what, &[&describe(entry)]));
        let named =
            entry.operation_id.split(' ').filter_map(|it| it.parse::<u64>().ok()).collect_tuple();
        if named.is_some_and(|(task_id, claim)| holders.get(&task_id) != Some(&claim)) {
            wrong("a write passed under a claim that did not hold");
        }
        let Some((event, update)) = entry.task().and_then(|it| Some((it, it.update.as_ref()?)))
        else {
            continue;
        };
        let task_id = update.task_id;
        match update.action() {
            TaskAction::Create => drop(
                needs
                    .insert(task_id, event.task.iter().flat_map(|it| &it.depends_on).collect_vec()),
            ),
            TaskAction::Claim => {
                claims.insert((task_id, entry.revision));
                if holders.insert(task_id, entry.revision).is_some() || completed.contains(&task_id)
                {
                    wrong("a task was claimed while it was held, or once it was completed");
                } else if needs
                    .get(&task_id)
                    .is_none_or(|all| all.iter().any(|it| !completed.contains(*it)))
                {
                    wrong("a task was claimed before its dependencies were completed");
                }
            }
            action => {
                holders.remove(&task_id);
                if action == TaskAction::Complete && !completed.insert(task_id) {
                    wrong("a task was completed twice");
                }
            }
        }
    }
    let stranded = needs.keys().filter(|it| !completed.contains(it)).sorted();
    found.extend(stranded.map(|it| violation(format!("task {it} was never completed"), &[])));
    let recorded: HashSet<_> = aftermath.graph.iter().map(|it| &it.operation_id).collect();
    let is_false = |told: &&Told| match told {
        // Taking it out also finds a claim that two workers were given.
        &&Told::Claimed { task_id, revision } => !claims.remove(&(task_id, revision)),
        Told::Recorded { operation_id } => !recorded.contains(operation_id),
        Told::Refused { operation_id, code } => {
            recorded.contains(operation_id)
                || !matches!(code, Code::ClaimLost | Code::Unavailable | Code::Overloaded)
        }
    };
    let lies = history.told.iter().filter(is_false);
    found.extend(
        lies.map(|it| violation("the case belies what a worker was told", &[&format!("{it:?}")])),
    );
    found
}

fn describe(Entry { revision, operation_id, body, .. }: &Entry) -> String {
    format!("revision {revision}, operation {operation_id:?}: {body:?}")
}

pub fn no_lost_message(Evidence { history, .. }: &Evidence) -> Vec<Violation> {
    let post = &history.post;
    let (handled, sent) = (
        post.handled.iter().unique().collect_vec(),
        post.sent.iter().into_group_map_by(|it| it.number),
    );
    let is_unsent = |&&&(agent, number, _): &&&(usize, u64, u64)| {
        !sent.get(&number).is_some_and(|it| it[0].to == agent && it[0].recorded != Some(false))
    };
    let numbers = [
        ("never reached its recipient", post.missed()),
        ("came again after it was acknowledged", post.repeated.clone()),
        (
            "was sent once, and is in the inbox twice",
            handled.iter().map(|it| it.1).duplicates().collect(),
        ),
        (
            "reached an agent, though it was refused or was for another",
            handled.iter().filter(is_unsent).map(|it| it.1).collect(),
        ),
    ];
    let each = |(what, numbers): (&'static str, Vec<u64>)| {
        numbers.into_iter().map(move |it| violation(format!("message {it} {what}"), &[]))
    };
    numbers.into_iter().flat_map(each).collect()
}
