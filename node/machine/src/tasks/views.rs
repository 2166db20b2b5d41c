//! Tasks as they are now: their records, joined with the texts in their entries.

use blackboard_proto::{
    Entry, GetTaskRequest, GetTaskResponse, ListTasksRequest, ListTasksResponse, NewTask, Task,
    TaskEvent, TaskNote, TaskQuery, TaskState, Word, entry::Body, limits::PAGE_BYTES,
};
use itertools::Itertools;
use prost::Message;

use super::Tasks;
use crate::{
    Fault, View,
    access::Reader,
    failure::Failure,
    history::History,
    ids::Position,
    keys,
    records::StoredTask,
    view::{Records, decode},
};

/// The tasks that a page describes. Each may take a hundred look-ups.
const PAGE: usize = 100;
/// The dependencies that a reason names.
const NAMED: usize = 5;

pub fn get(
    view: &impl View,
    reader: &Reader,
    request: &GetTaskRequest,
) -> Result<GetTaskResponse, Failure> {
    let tasks = Tasks::of(&History::for_reader(view, reader, &request.case_id)?);
    Ok(GetTaskResponse {
        task: Some(describe(view, tasks, tasks.named(view, request.task_id)?)?.into()),
    })
}

pub fn list(
    view: &impl View,
    reader: &Reader,
    request: &ListTasksRequest,
) -> Result<ListTasksResponse, Failure> {
    let tasks @ Tasks(id, case) = Tasks::of(&History::for_reader(view, reader, &request.case_id)?);
    let TaskQuery { states, r#type, holder } =
        request.query.as_deref().cloned().unwrap_or_default();
    let page = view
        .page(keys::after(&keys::task(id, case, request.after_task_id), keys::tasks(id, case)))?;
    let (mut found, mut bytes, mut reached) = (Vec::new(), 0, None);
    for (_, value) in page.pairs {
        if found.len() == PAGE || bytes >= PAGE_BYTES {
            return Ok(ListTasksResponse { tasks: found, next_after_task_id: reached });
        }
        let task: StoredTask = decode(&value)?;
        reached = Some(task.id);
        let fits = |wanted: &str, actual| wanted.is_empty() || wanted == actual;
        if (states.is_empty() || states.contains(&task.state))
            && fits(&r#type, &task.terms.r#type)
            && fits(&holder, &task.holder)
        {
            let task = describe(view, tasks, task)?;
            bytes += task.encoded_len();
            found.push(task);
        }
    }
    Ok(ListTasksResponse { tasks: found, next_after_task_id: reached.filter(|_| page.more) })
}

pub fn describe(view: &impl View, tasks: Tasks, task: StoredTask) -> Result<Task, Fault> {
    let note = |&position: &u64| {
        let (revision, author, event) = event_at(view, tasks, position)?;
        let update = event.update.unwrap_or_default();
        Ok::<_, Fault>(TaskNote { revision, author, action: update.action, text: update.text })
    };
    let NewTask { title, description, .. } =
        event_at(view, tasks, task.position)?.2.task.unwrap_or_default();
    let result = (task.result > 0).then(|| event_at(view, tasks, task.result)).transpose()?;
    Ok(Task {
        task_id: task.id,
        state: task.state,
        not_ready: not_ready(view, tasks, &task)?,
        notes: task.notes.iter().map(note).try_collect()?,
        result: result.and_then(|it| it.2.update),
        lease_expires_at_ms: (task.claim > 0).then_some(task.expires_at_ms),
        attempts: task.attempts,
        terms: Some(NewTask { title, description, ..task.terms }),
        creator: task.creator,
        holder: task.holder,
    })
}

pub fn not_ready(view: &impl View, tasks: Tasks, task: &StoredTask) -> Result<String, Fault> {
    Ok(match task.state() {
        _ if task.is_ready() => String::new(),
        TaskState::Pending if task.is_step => "it is a step of a plan".into(),
        TaskState::Pending => {
            let others = task.terms.depends_on.iter().map(|&it| tasks.known(view, it));
            let open = others.filter_ok(|it| it.state() != TaskState::Completed);
            let named: Vec<_> = open
                .take(NAMED)
                .map_ok(|it| format!("task {} ({})", it.id, it.state().word()))
                .try_collect()?;
            let more = if task.unmet > NAMED as u64 { " and others" } else { "" };
            format!("it waits for {}{more}", named.join(", "))
        }
        TaskState::Review => "it waits for a sign-off".into(),
        state if state.is_held() => format!("{} holds it", task.holder),
        state => format!("its state is {}", state.word()),
    })
}

/// With its revision and its author.
fn event_at(
    view: &impl View,
    Tasks(id, _): Tasks,
    position: u64,
) -> Result<(u64, String, TaskEvent), Fault> {
    match view.required::<Entry>(&keys::entry(id, Position(position)))? {
        Entry { revision, author, body: Some(Body::Task(event)), .. } => {
            Ok((revision, author, *event))
        }
        _ => Err(Fault::Damaged("a task points to another kind of entry".into())),
    }
}
