//! Tasks: work that one agent at a time may hold.
//!
//! The case's entries say what happened to a task, and hold its texts. A small record says where it
//! stands. Every move goes through [`advance`], which keeps the queue, the lease and the tasks that
//! depend on it in step.

pub mod claims;
pub mod holdings;
pub mod updates;
pub mod views;

use std::collections::BTreeSet;

use blackboard_proto::{
    Code, NewMessage, NewTask, Requirement, TaskAction, TaskEvent, TaskState, UpdateTask, Word,
    entry::Body,
};
use itertools::Itertools;

use crate::{
    ApplicationId, Fault, View,
    draft::Draft,
    failure::{Failure, refusal},
    history::History,
    ids::{CaseNumber, NameDigest},
    keys, mail,
    names::Name,
    records::StoredTask,
    sets::Set,
    transaction::Transaction,
    view::Records,
};

const DEFAULT_PRIORITY: u32 = 2;
const DEFAULT_ATTEMPTS: u32 = 3;
/// Its end changes them all in one write.
const MOST_DEPENDENTS: usize = 1000;
const KEPT_NOTES: usize = 20;
/// The agents who get a message when a task ends without being completed.
const MOST_TOLD: usize = 32;
/// A task's place in its queue is its priority, and below that its ID in this many bits.
const ID_BITS: u32 = 48;

/// The tasks of one case.
#[derive(Clone, Copy)]
pub struct Tasks(ApplicationId, CaseNumber);

impl Tasks {
    pub fn of(history: &History) -> Self {
        Self(history.application, CaseNumber(history.head.number))
    }

    pub fn find(self, view: &impl View, task_id: u64) -> Result<Option<StoredTask>, Fault> {
        view.record(&keys::task(self.0, self.1, task_id))
    }

    /// One that a caller named.
    pub fn named(self, view: &impl View, task_id: u64) -> Result<StoredTask, Failure> {
        let message = || format!("the case has no task {task_id}; list its tasks");
        self.find(view, task_id)?.ok_or_else(|| refusal(Code::NotFound, message()))
    }

    /// One that a record names.
    pub fn known(self, view: &impl View, task_id: u64) -> Result<StoredTask, Fault> {
        view.required(&keys::task(self.0, self.1, task_id))
    }

    fn queue(self, capability: &str) -> Set {
        Set(keys::ready(self.0, self.1, NameDigest::of(capability)))
    }

    /// Puts it in the queue or takes it out, as need be. `readied` gains its capability if it went in.
    fn store(
        self,
        state: &mut Transaction<impl View>,
        task: &mut StoredTask,
        readied: &mut Vec<String>,
    ) -> Result<(), Fault> {
        let (is_ready, capability) = (task.is_ready(), &task.terms.capability);
        if std::mem::replace(&mut task.queued, is_ready) != is_ready {
            let rank = u64::from(task.terms.priority()) << ID_BITS | task.id;
            self.queue(capability).set(state, rank, is_ready)?;
            readied.extend((is_ready && !readied.contains(capability)).then(|| capability.clone()));
        }
        state.put(keys::task(self.0, self.1, task.id), task);
        Ok(())
    }
}

impl StoredTask {
    fn is_ready(&self) -> bool {
        self.state() == TaskState::Pending && self.unmet == 0 && !self.is_step
    }

    pub fn cannot(&self, what: &str) -> Failure {
        let message =
            format!("task {} cannot {what}, since its state is {}", self.id, self.state().word());
        refusal(Code::Conflict, message)
    }
}

/// Returns its ID.
pub fn create(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    mut new: NewTask,
    is_step: bool,
) -> Result<u64, Failure> {
    new.priority.get_or_insert(DEFAULT_PRIORITY);
    new.max_attempts.get_or_insert(DEFAULT_ATTEMPTS);
    let (id, position) = draft.next();
    let texts = (std::mem::take(&mut new.title), std::mem::take(&mut new.description));
    let terms = NewTask { depends_on: Vec::new(), ..new.clone() };
    (new.title, new.description) = texts;
    let creator = draft.author.name.into();
    let mut task = StoredTask { id, position, terms, creator, is_step, ..StoredTask::default() };
    depend(state, draft, &mut task, &new.depends_on)?;
    let event = TaskEvent { task: Some(new), ..event(UpdateTask::new(id, TaskAction::Create, "")) };
    advance(state, draft, task, TaskState::Pending, event).map(|()| id)
}

/// The caller stores `task`.
fn depend(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    task: &mut StoredTask,
    others: &[u64],
) -> Result<(), Failure> {
    let tasks = Tasks::of(&draft.history);
    for &other_id in others {
        if task.terms.depends_on.contains(&other_id) {
            continue;
        }
        let mut other = tasks.named(state, other_id)?;
        draft.touch(1 + other.dependents.len() / 100)?;
        task.terms.depends_on.push(other_id);
        if other.state() == TaskState::Completed {
            continue;
        } else if other.is_step {
            let message = format!(
                "task {other_id} is a step of a plan, which a revision may drop for good; depend on a task of its own"
            );
            return Err(refusal(Code::Conflict, message));
        } else if other.dependents.len() == MOST_DEPENDENTS {
            let message = format!(
                "{MOST_DEPENDENTS} tasks wait for task {other_id} already; put another between"
            );
            return Err(refusal(Code::TooLarge, message));
        }
        other.dependents.push(task.id);
        task.unmet += 1;
        tasks.store(state, &mut other, &mut Vec::new())?;
    }
    Ok(())
}

pub fn event(update: UpdateTask) -> TaskEvent {
    TaskEvent { update: Some(update), ..TaskEvent::default() }
}

/// Moves the task to `to`, and adds the entry that says so.
pub fn advance(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    mut task: StoredTask,
    to: TaskState,
    mut event: TaskEvent,
) -> Result<(), Failure> {
    let (tasks, (_, position)) = (Tasks::of(&draft.history), draft.next());
    if task.claim > 0 && !to.is_held() {
        claims::end(state, &draft.history, &mut task)?;
    }
    match event.update.as_ref().filter(|it| !it.text.is_empty()).map(UpdateTask::action) {
        Some(TaskAction::Complete) => task.result = position,
        Some(_) => {
            task.notes.push(position);
            task.notes.drain(..task.notes.len().saturating_sub(KEPT_NOTES));
        }
        None => {}
    }
    if matches!(to, TaskState::Pending | TaskState::Failed | TaskState::Cancelled) {
        (task.holder, task.result) = Default::default();
    }
    task.set_state(to);
    event.set_state(to);
    if to == TaskState::Completed {
        draft.touch(task.dependents.len())?;
        for dependent in std::mem::take(&mut task.dependents) {
            let mut dependent = tasks.known(state, dependent)?;
            dependent.unmet = dependent.unmet.saturating_sub(1);
            tasks.store(state, &mut dependent, &mut event.readied)?;
        }
    }
    tasks.store(state, &mut task, &mut event.readied)?;
    draft.add(Body::Task(event.into()))?;
    if matches!(to, TaskState::Failed | TaskState::Cancelled) {
        tell_of_end(state, draft, &task)?;
    }
    Ok(())
}

/// The tasks that wait for it cannot go on by themselves, so their creators get a message.
fn tell_of_end(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    task: &StoredTask,
) -> Result<(), Failure> {
    draft.touch(task.dependents.len())?;
    let tasks = Tasks::of(&draft.history);
    let mut waiting: Vec<_> =
        task.dependents.iter().map(|&it| tasks.known(state, it)).try_collect()?;
    waiting.retain(|it| it.state() == TaskState::Pending);
    let mut text = format!("task {} is now {}", task.id, task.state().word());
    if let [first, ..] = &waiting[..] {
        text += &format!(
            ", and holds up task {} ({} in all); retry it, or cancel what waits",
            first.id,
            waiting.len()
        );
    }
    let own = Some(task).filter(|it| it.state() == TaskState::Failed);
    let creators = own.into_iter().chain(&waiting).map(|it| &it.creator).unique().take(MOST_TOLD);
    for creator in creators.collect::<BTreeSet<_>>() {
        mail::post(state, draft, NewMessage::note(creator, &text), true)?;
    }
    Ok(())
}

/// What comes before it in the same write counts too.
pub fn check_facts(view: &impl View, draft: &Draft, task: &StoredTask) -> Result<(), Failure> {
    for name in &task.terms.requires {
        let (name, what) = match name.as_str().into() {
            Requirement::Observation(tool) => {
                (Name::Tool(tool), format!("an observation of the tool {tool:?}"))
            }
            Requirement::Artifact(path) => (Name::Artifact(path), format!("the artifact {path:?}")),
            Requirement::Finding(topic) => {
                (Name::Topic(topic), format!("a finding on the topic {topic:?}"))
            }
        };
        if !draft.has(view, name)? {
            let message = format!("it is not done until the case holds {what}; record that first");
            return Err(refusal(Code::Conflict, message));
        }
    }
    Ok(())
}
