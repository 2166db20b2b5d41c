//! Tasks and plans.

use blackboard_client::{ClaimToken, NewTask, PlanState, Receipt, Task, TaskState};
use blackboard_proto::Word;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{Plain, author, epoch, expiry, fields, time};

/// For a write whose revision is the ID of a `noun`.
pub fn created(noun: &str, Receipt { revision, expires_at_ms, .. }: Receipt) -> Plain {
    let expires_at_epoch = epoch(expires_at_ms);
    let json = json!({"status": "recorded", "revision": revision, format!("{noun}_id"): revision, "expires_at_epoch": expires_at_epoch});
    Plain(json, vec![format!("recorded {noun} {revision}{}", expiry(expires_at_epoch))])
}

pub fn lease(expires_at_ms: u64) -> Plain {
    let end = expires_at_ms / 1000;
    Plain(json!({"lease_expires_at_epoch": end}), vec![format!("the lease ends {}", time(end))])
}

pub fn released(task_id: u64) -> Plain {
    Plain(
        json!({"status": "released", "task_id": task_id}),
        vec![format!("released task {task_id}")],
    )
}

/// What came of a runner's attempt.
pub fn worked(task_id: u64, outcome: &str) -> Plain {
    Plain(
        json!({"status": outcome, "task_id": task_id}),
        vec![format!(
            "task {task_id}: {}",
            if outcome == "failed" { "this attempt failed" } else { outcome }
        )],
    )
}

pub fn terms(it: &NewTask) -> Value {
    json!({
        "title": it.title,
        "description": it.description,
        "type": it.r#type,
        "priority": it.priority,
        "depends_on": it.depends_on,
        "capability": it.capability,
        "max_attempts": it.max_attempts,
        "requires": it.requires,
        "needs_sign_off": it.needs_sign_off,
    })
}

pub fn row(task: Task) -> Plain {
    let (terms, state) = (task.terms.clone().unwrap_or_default(), task.state());
    let has_ended =
        matches!(state, TaskState::Completed | TaskState::Failed | TaskState::Cancelled);
    let why = Some(&task.not_ready).filter(|it| !it.is_empty() && !has_ended);
    let needs = (!terms.capability.is_empty()).then(|| format!("needs {}", terms.capability));
    let why = why.into_iter().chain(&needs).map(|it| format!(" ({it})")).join("");
    let line = format!(
        "{:<6} {:<9} p{} {}{why}",
        task.task_id,
        state.word(),
        terms.priority(),
        terms.title
    );
    Plain(whole(task, None).0, vec![line])
}

pub fn whole(mut task: Task, claim: Option<ClaimToken>) -> Plain {
    // It would only tell the claimer that it holds the task.
    if claim.is_some() {
        task.not_ready.clear();
    }
    let (it, result) = (task.terms.clone().unwrap_or_default(), task.result.as_ref());
    let (claim, lease_epoch) = (claim.map(|it| it.to_string()), epoch(task.lease_expires_at_ms));
    let notes = task.notes.iter().map(|it| {
        json!({"revision": it.revision, "author": it.author, "action": it.action().word(), "text": it.text})
    });
    let standing = json!({
        "task_id": task.task_id,
        "claim": claim,
        "state": task.state().word(),
        "creator": task.creator,
        "holder": Some(&task.holder).filter(|it| !it.is_empty()),
        "lease_expires_at_epoch": lease_epoch,
        "attempts": task.attempts,
        "not_ready": Some(&task.not_ready).filter(|it| !it.is_empty()),
        "notes": notes.collect_vec(),
        "summary": result.map(|it| &it.text),
        "finding_ids": result.map_or(&[][..], |it| &it.finding_ids),
        "artifact_versions": result.map_or(&[][..], |it| &it.artifact_versions),
    });
    let list = |items: &[u64]| items.iter().join(", ");
    let lines = [
        ("task", format!("{} {}", task.task_id, it.title)),
        ("claim", claim.clone().unwrap_or_default()),
        (
            "state",
            format!(
                "{}, priority {}, {} of {} attempts",
                task.state().word(),
                it.priority(),
                task.attempts,
                it.max_attempts()
            ),
        ),
        (
            "not ready",
            if task.state() == TaskState::Pending { task.not_ready.clone() } else { String::new() },
        ),
        ("lease", lease_epoch.map(|it| format!("ends {}", time(it))).unwrap_or_default()),
        ("type", it.r#type.clone()),
        ("capability", it.capability.clone()),
        ("depends on", list(&it.depends_on)),
        (
            "requires",
            it.requires
                .iter()
                .map(String::as_str)
                .chain(it.needs_sign_off.then_some("a sign-off"))
                .join(", "),
        ),
        ("description", it.description.clone()),
    ];
    let notes = task.notes.iter().map(|it| {
        (
            "note",
            format!("#{} {} {}: {}", it.revision, it.action().word(), author(&it.author), it.text),
        )
    });
    let result = result.into_iter().flat_map(|it| {
        [
            ("summary", it.text.clone()),
            ("findings", list(&it.finding_ids)),
            ("artifacts", list(&it.artifact_versions)),
        ]
    });
    Plain(standing, fields(lines.into_iter().chain(notes).chain(result))).with(terms(&it))
}

pub fn plan(PlanState { reasoning, ordered, tasks, next_index }: PlanState) -> Plain {
    let steps = tasks.iter().enumerate().map(|(index, it)| {
        let done = it.result_summary.is_some();
        json!({"task_index": index, "task_id": it.task_id, "title": it.title, "requires": it.requires, "done": done, "result_summary": it.result_summary})
    });
    let lines = tasks.iter().enumerate().map(|(index, it)| match &it.result_summary {
        Some(summary) => format!("[x] {index} {}: {summary}", it.title),
        None => format!("[ ] {index} {}", it.title),
    });
    let next = next_index.map_or("all are done".into(), |index| format!("next is {index}"));
    Plain(
        json!({"reasoning": reasoning, "ordered": ordered, "tasks": steps.collect_vec(), "next_index": next_index}),
        [format!("reasoning: {reasoning}")].into_iter().chain(lines).chain([next]).collect(),
    )
}
