//! Tasks.

use std::time::Duration;

use blackboard_client::{
    Change, ClaimToken, Code, Error, Expect, NewTask, Patch, Result, TaskAction, TaskQuery,
    TaskState,
};
use blackboard_proto::{ListTasksRequest, UpdateTask, Word};
use blackboard_reports::{cases::Recorded, tasks};

use super::{Call, Target, Tool, if_reader};
use crate::{
    answer::{Answer, ROW_BYTES},
    arguments::{arguments, choice, invalid},
};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::writes("task_create", |it| it.tasks, create, "Add a task for a worker to claim."),
        Tool::reads("task_list", if_reader, list, "List tasks, or with task_id show one."),
        Tool::writes(
            "task_claim",
            |it| it.work,
            claim,
            "Take the next ready task, or task_id. The claim is renewed for you.",
        ),
        Tool::writes(
            "task_update",
            |it| it.work,
            update,
            "Report on a task that you claimed. fail uses up an attempt; release does not.",
        ),
        Tool::writes(
            "task_manage",
            |it| it.tasks || it.sign_off,
            manage,
            "Sign off another's work, cancel or retry a task, add dependencies, or revoke its claim.",
        ),
    ]
}

choice! {
    enum Progress { Start, Block, Note, Complete, Fail, Release }
}

choice! {
    enum Decision { Approve, Reject, Cancel, Retry, Depend, Revoke }
}

arguments! {
    pub struct Create {
        title: String,
        description: Option<String>,
        r#type: Option<String>,
        /// 0 is critical, 4 lowest
        priority: Option<u32>,
        depends_on: Option<Vec<u64>>,
        /// What a worker needs
        capability: Option<String>,
        /// Needed to complete it: TOOL, artifact:PATH, finding:TOPIC
        requires: Option<Vec<String>>,
        needs_sign_off: bool,
        target: Target,
    }

    pub struct List {
        task_id: Option<u64>,
        states: Option<Vec<TaskState>>,
        r#type: Option<String>,
        holder: Option<String>,
        /// As left_out gives it
        after: Option<u64>,
        case_id: Option<String>,
    }

    pub struct Claim {
        task_id: Option<u64>,
        capabilities: Option<Vec<String>>,
        wait_seconds: Option<u64>,
        lease_seconds: Option<u64>,
        case_id: Option<String>,
    }

    pub struct Update {
        claim: ClaimToken,
        action: Progress,
        /// The summary or note
        text: Option<String>,
        finding_ids: Option<Vec<u64>>,
        artifact_versions: Option<Vec<u64>>,
        /// With complete: an existing file that gets append_text only if that passes
        append_path: Option<String>,
        append_text: Option<String>,
        operation_id: Option<String>,
    }

    pub struct Manage {
        task_id: u64,
        action: Decision,
        text: Option<String>,
        depends_on: Option<Vec<u64>>,
        target: Target,
    }
}

async fn create(call: Call, it: Create) -> Result<Answer> {
    let task = NewTask {
        title: it.title,
        description: it.description.unwrap_or_default(),
        r#type: it.r#type.unwrap_or_default(),
        priority: it.priority,
        depends_on: it.depends_on.unwrap_or_default(),
        capability: it.capability.unwrap_or_default(),
        max_attempts: None,
        requires: it.requires.unwrap_or_default(),
        needs_sign_off: it.needs_sign_off,
    };
    Ok(Answer::of(tasks::created(
        "task",
        call.write(it.target, |case| case.create_task(task)).await?,
    )))
}

async fn list(call: Call, it: List) -> Result<Answer> {
    let case = call.board.case(it.case_id);
    if let Some(task_id) = it.task_id {
        return Ok(Answer::of_content(tasks::whole(case.task(task_id).await?, None))
            .cutting("notes", ROW_BYTES));
    }
    let query = TaskQuery {
        states: it.states.into_iter().flatten().map(Into::into).collect(),
        r#type: it.r#type.unwrap_or_default(),
        holder: it.holder.unwrap_or_default(),
    };
    let listed = call.board.client.list(ListTasksRequest {
        case_id: case.id().into(),
        query: Some(query.into()),
        after_task_id: it.after.unwrap_or(0),
        conversation: None,
    });
    Answer::of_listing("tasks", listed, |it| it.task_id.into(), tasks::row).await
}

async fn claim(call: Call, it: Claim) -> Result<Answer> {
    if call.board.setting.claim.is_some() {
        return Err(Error::new(
            Code::Denied,
            "the host has given this conversation its one task; finish that, and stop",
        ));
    }
    let case = call.board.holder.case(call.board.case(it.case_id).id());
    let mut claiming = case.claim().capabilities(it.capabilities.unwrap_or_default());
    claiming = match it.task_id {
        Some(0) => {
            return Err(Error::new(
                Code::Invalid,
                "no task has the ID 0; leave it out for the next",
            ));
        }
        Some(task_id) => claiming.task(task_id),
        None => claiming.wait(call.patience(it.wait_seconds.unwrap_or(0))),
    };
    if let Some(seconds) = it.lease_seconds {
        claiming = claiming.lease(Duration::from_secs(seconds));
    }
    let claimed = claiming.await;
    // Even a claim whose outcome is unknown must be kept, if it was made.
    call.board.claimed.notify_one();
    let none = || {
        Error::new(
            Code::NotFound,
            "no task is ready for you; call again with wait_seconds, or see task_list",
        )
    };
    let claim = claimed?.ok_or_else(none)?;
    let task = tasks::whole(claim.task().clone(), Some(claim.detach()));
    Ok(Answer::of_content(task).cutting("notes", ROW_BYTES).changing_affairs())
}

async fn update(call: Call, it: Update) -> Result<Answer> {
    call.guard(Some(it.claim.clone()))?;
    let update = UpdateTask {
        finding_ids: it.finding_ids.unwrap_or_default(),
        artifact_versions: it.artifact_versions.unwrap_or_default(),
        ..UpdateTask::new(0, action(it.action), it.text.unwrap_or_default())
    };
    let write = call.board.client.holding(it.claim).apply(update);
    let write = match (it.append_path, it.append_text) {
        (Some(path), Some(text)) if it.action == Progress::Complete => {
            write.and(Change::patch(path, Expect::Anything, [Patch::append(text)]))
        }
        (None, None) => write,
        _ => {
            return Err(invalid("append_path and append_text go together, with complete; mend it"));
        }
    };
    Ok(Answer::of(Recorded::new(write.operation_id(call.name(it.operation_id)).await?))
        .changing_affairs())
}

async fn manage(call: Call, it: Manage) -> Result<Answer> {
    let update = UpdateTask {
        depends_on: it.depends_on.unwrap_or_default(),
        ..UpdateTask::new(it.task_id, action(it.action), it.text.unwrap_or_default())
    };
    Ok(call.record(it.target, |case| case.write([update.into()])).await?.changing_affairs())
}

fn action(choice: impl Word) -> TaskAction {
    TaskAction::from_word(&choice.word()).expect("each choice is named for an action")
}
