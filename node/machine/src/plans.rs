//! Plans: an entry that lists tasks in order. Its steps are ticked off, and never claimed.

use blackboard_proto::{
    Code, Error, GetPlanRequest, GetPlanResponse, MarkDone, NewStep, NewTask, PlanEvent, SetPlan,
    Step, TaskAction, TaskState, UpdateTask, entry::Body,
};
use itertools::Itertools;

use crate::{
    Fault, View,
    access::Agent,
    draft::Draft,
    failure::{Failure, refusal},
    history::History,
    names::Name,
    records::StoredTask,
    tasks::{self, Tasks, views},
    transaction::Transaction,
};

pub fn set(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    request: SetPlan,
) -> Result<(), Failure> {
    let SetPlan { name, reasoning, tasks: steps, ordered } = request;
    let (plan, tasks) =
        (identity(name, draft.author.name, draft.conversation_id)?, Tasks::of(&draft.history));
    if draft.facts.iter().any(|it| Name::of(&it.body) == Some(Name::of_plan(&plan))) {
        return Err(refusal(Code::Invalid, "the write sets one plan twice; make that one change"));
    }
    let earlier = recorded(state, &draft.history, &plan)?.map(|it| it.task_ids).unwrap_or_default();
    draft.touch(2 * earlier.len() + steps.len())?;
    let mut earlier: Vec<_> =
        earlier.into_iter().map(|it| step(state, tasks, it, false)).try_collect()?;
    let mut task_ids = Vec::new();
    for NewStep { title, requires } in steps {
        task_ids.push(
            match earlier.iter().position(|it| it.title == title && it.requires == requires) {
                Some(index) => earlier.remove(index).task_id,
                None => tasks::create(
                    state,
                    draft,
                    NewTask { title, requires, ..NewTask::default() },
                    true,
                )?,
            },
        );
    }
    for dropped in earlier {
        let task = tasks.known(state, dropped.task_id)?;
        if task.state() == TaskState::Pending {
            let cancel = UpdateTask::new(task.id, TaskAction::Cancel, "the plan was revised");
            tasks::advance(state, draft, task, TaskState::Cancelled, tasks::event(cancel))?;
        }
    }
    Ok(draft.add(Body::Plan(PlanEvent { reasoning, task_ids, ordered, ..plan }.into()))?)
}

pub fn mark_done(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    request: MarkDone,
) -> Result<(), Failure> {
    let MarkDone { name, task_index, result_summary } = request;
    let (plan, tasks) =
        (identity(name, draft.author.name, draft.conversation_id)?, Tasks::of(&draft.history));
    let just_set = draft.facts.iter().find_map(|it| match &it.body {
        Body::Plan(set) if Name::of_plan(set) == Name::of_plan(&plan) => Some(*set.clone()),
        _ => None,
    });
    let PlanEvent { task_ids, ordered, .. } =
        just_set.or(recorded(state, &draft.history, &plan)?).ok_or_else(no_plan)?;
    let Some(&task_id) = task_ids.get(task_index as usize) else {
        let message = format!(
            "the plan has no task {task_index}; its {} tasks are counted from 0",
            task_ids.len()
        );
        return Err(refusal(Code::Invalid, message));
    };
    let task = tasks.known(state, task_id)?;
    if task.state() == TaskState::Completed {
        return Err(refusal(
            Code::Conflict,
            format!("task {task_index} of the plan is done already; go on to the next"),
        ));
    }
    for (index, &before) in task_ids[..task_index as usize].iter().enumerate().filter(|_| ordered) {
        draft.touch(1)?;
        if tasks.known(state, before)?.state() != TaskState::Completed {
            return Err(refusal(
                Code::Conflict,
                format!("the plan goes in order; do its task {index} first"),
            ));
        }
    }
    tasks::check_facts(state, draft, &task)?;
    let done = tasks::event(UpdateTask::new(task_id, TaskAction::Complete, result_summary));
    let holder = draft.author.name.into();
    tasks::advance(state, draft, StoredTask { holder, ..task }, TaskState::Completed, done)
}

/// Whoever may keep plans may read their own, and the shared ones.
pub fn get(
    view: &impl View,
    agent: &Agent,
    request: &GetPlanRequest,
) -> Result<GetPlanResponse, Failure> {
    let GetPlanRequest { case_id, name, conversation } = request;
    agent.require(agent.grants.plans || agent.grants.read, "plans")?;
    agent.check_case(case_id)?;
    agent.application.check_binding(conversation)?;
    let history = History::accessible(view, agent.application.id, case_id)?;
    let plan = identity(name.clone(), agent.name, conversation.as_ref().map_or("", |it| &it.id))?;
    let PlanEvent { reasoning, task_ids, ordered, .. } =
        recorded(view, &history, &plan)?.ok_or_else(no_plan)?;
    let tasks: Vec<_> =
        task_ids.into_iter().map(|it| step(view, Tasks::of(&history), it, true)).try_collect()?;
    let next_index = tasks.iter().position(|it| it.result_summary.is_none()).map(|it| it as u32);
    Ok(GetPlanResponse { reasoning, ordered, tasks, next_index })
}

/// A plan with only what tells it from others.
fn identity(name: String, agent: &str, conversation_id: &str) -> Result<PlanEvent, Error> {
    match (&*name, conversation_id) {
        ("", "") => Err(Error::new(
            Code::Invalid,
            "a plan belongs to a conversation; name yours, or give the plan a shared name",
        )),
        ("", _) => Ok(PlanEvent {
            owner: agent.into(),
            conversation_id: conversation_id.into(),
            ..Default::default()
        }),
        _ => Ok(PlanEvent { name, ..PlanEvent::default() }),
    }
}

fn recorded(
    view: &impl View,
    history: &History,
    plan: &PlanEvent,
) -> Result<Option<PlanEvent>, Fault> {
    Ok(match history.named(view, Name::of_plan(plan), history.head.revision)? {
        Some(Body::Plan(plan)) => Some(*plan),
        _ => None,
    })
}

/// A result from earlier in the same write has no entry yet, so a write must not ask for it.
fn step(view: &impl View, tasks: Tasks, task_id: u64, with_result: bool) -> Result<Step, Fault> {
    let task = tasks.known(view, task_id)?;
    let result = if with_result { task.result } else { 0 };
    let task = views::describe(view, tasks, StoredTask { result, ..task })?;
    let NewTask { title, requires, .. } = task.terms.unwrap_or_default();
    Ok(Step { task_id, title, requires, result_summary: task.result.map(|it| it.text) })
}

fn no_plan() -> Failure {
    refusal(Code::NotFound, "there is no such plan yet; set one first")
}
