//! Which action takes a task from which state to which.

use std::collections::BTreeSet;

use blackboard_proto::{
    Code, Error, ReferenceKind, TaskAction, TaskState, UpdateTask, entry::Body, limits::LIST_ITEMS,
};

use super::{Tasks, advance, check_facts, claims, depend, event};
use crate::{
    View,
    access::{Agent, denied},
    draft::Draft,
    failure::{Failure, refusal},
    findings,
    records::StoredTask,
    transaction::Transaction,
};

pub fn authorize(author: &Agent, action: TaskAction) -> Result<(), Error> {
    match action {
        TaskAction::Approve | TaskAction::Reject | TaskAction::Revoke => {
            author.require(author.grants.sign_off, "sign_off")
        }
        action if action.is_holders() => author.require(author.grants.work, "work"),
        _ => author.require(author.grants.tasks, "tasks"),
    }
}

/// The write's claim was checked before its first change.
pub fn apply(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    mut update: UpdateTask,
) -> Result<(), Failure> {
    use {TaskAction::*, TaskState::*};
    let mut task = Tasks::of(&draft.history).named(state, update.task_id)?;
    let to = match (update.action(), task.state()) {
        _ if task.is_step => {
            let message =
                format!("task {} is a step of a plan; mark it done, or revise the plan", task.id);
            return Err(refusal(Code::Conflict, message));
        }
        (action, from) if action.is_holders() && !from.is_held() => return Err(claims::lost()),
        (Start, Claimed | Blocked) => Working,
        (Block, Claimed | Working) => Blocked,
        (Note, from) => from,
        (Complete, Claimed | Working) => {
            check_facts(state, draft, &task)?;
            cite_results(state, draft, &mut update)?;
            if task.terms.needs_sign_off { Review } else { Completed }
        }
        (Approve | Reject, Review) if task.holder == draft.author.name => {
            return Err(
                denied("nobody signs off their own work; leave it to another identity").into()
            );
        }
        (Approve, Review) => Completed,
        (Fail | Release, _) | (Reject, Review) => return give_back(state, draft, task, update),
        (Revoke, from) if from.is_held() => {
            let note = format!("it was taken from {}. {}", task.holder, update.text);
            let release = UpdateTask::new(task.id, Release, note.trim_end());
            return give_back(state, draft, task, release);
        }
        (Revoke, _) => return Err(task.cannot("be released")),
        (Cancel, Pending | Claimed | Working | Blocked | Review) => Cancelled,
        (Retry, Failed | Cancelled) => {
            task.attempts = 0;
            Pending
        }
        (Depend, Pending) => {
            check_no_cycle(state, draft, &task, &update.depends_on)?;
            depend(state, draft, &mut task, &update.depends_on)?;
            if task.terms.depends_on.len() > LIST_ITEMS {
                let message =
                    format!("a task has up to {LIST_ITEMS} dependencies; put another between");
                return Err(refusal(Code::TooLarge, message));
            }
            Pending
        }
        (Start, _) => return Err(task.cannot("be started")),
        (Block, _) => return Err(task.cannot("be blocked")),
        (Complete, _) => return Err(task.cannot("be completed before it is started again")),
        (Approve | Reject, _) => return Err(task.cannot("be signed off")),
        (Cancel, _) => return Err(task.cannot("be cancelled")),
        (Retry, _) => return Err(task.cannot("be retried")),
        _ => return Err(task.cannot("take dependencies")),
    };
    advance(state, draft, task, to, event(update))
}

/// Returns it to the queue, unless that was its last attempt.
pub fn give_back(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    mut task: StoredTask,
    update: UpdateTask,
) -> Result<(), Failure> {
    task.attempts = task.attempts.saturating_sub((update.action() == TaskAction::Release).into());
    let to = if task.attempts < task.terms.max_attempts() {
        TaskState::Pending
    } else {
        TaskState::Failed
    };
    advance(state, draft, task, to, event(update))
}

fn cite_results(
    view: &impl View,
    draft: &mut Draft,
    update: &mut UpdateTask,
) -> Result<(), Failure> {
    let UpdateTask { finding_ids, artifact_versions, .. } = update;
    for (kind, revisions) in
        [(ReferenceKind::Finding, &*finding_ids), (ReferenceKind::Artifact, &*artifact_versions)]
    {
        revisions.iter().try_for_each(|&it| findings::check_entry(view, draft, None, kind, it))?;
    }
    for (revision, fact) in (draft.history.head.revision + 1..).zip(&draft.facts) {
        let cited = match &fact.body {
            Body::Finding(it) if it.finding.is_some() => &mut *finding_ids,
            Body::Artifact(it) if !it.deleted => &mut *artifact_versions,
            _ => continue,
        };
        cited.extend((!cited.contains(&revision)).then_some(revision));
    }
    Ok(())
}

/// Looks through all that waits for `task`, however indirectly.
fn check_no_cycle(
    view: &impl View,
    draft: &mut Draft,
    task: &StoredTask,
    others: &[u64],
) -> Result<(), Failure> {
    let (tasks, mut seen, mut left) =
        (Tasks::of(&draft.history), BTreeSet::from([task.id]), vec![task.id]);
    while let Some(task_id) = left.pop() {
        if others.contains(&task_id) {
            let message = format!(
                "task {task_id} waits for task {} or is that task, so this would be a cycle",
                task.id
            );
            return Err(refusal(Code::Invalid, message));
        }
        let dependents = tasks.known(view, task_id)?.dependents;
        draft.touch(1 + dependents.len() / 100)?;
        left.extend(dependents.into_iter().filter(|&it| seen.insert(it)));
    }
    Ok(())
}
