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
    ids::{CaseNumber, Position},
    names::Name,
    records::{StoredTask, Version},
    tasks::{self, Tasks, views},
    transaction::Transaction,
    view::decode,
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
        (just_set.or(recorded(state, &draft.history, &plan)?))
            .ok_or_else(|| no_plan(&draft.history, &plan))?;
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

pub fn get(
    view: &impl View,
    agent: &Agent,
    request: &GetPlanRequest,
) -> Result<GetPlanResponse, Failure> {
    let (history, GetPlanRequest { name, conversation, .. }) =
        (history_for(view, agent, request)?, request);
    let plan = identity(name.clone(), agent.name, conversation.as_ref().map_or("", |it| &it.id))?;
    let PlanEvent { reasoning, task_ids, ordered, .. } =
        recorded(view, &history, &plan)?.ok_or_else(|| no_plan(&history, &plan))?;
    let tasks: Vec<_> =
        task_ids.into_iter().map(|it| step(view, Tasks::of(&history), it, true)).try_collect()?;
    let next_index = tasks.iter().position(|it| it.result_summary.is_none()).map(|it| it as u32);
    Ok(GetPlanResponse { reasoning, ordered, tasks, next_index })
}

/// The names of the first `most` plans that are shared in the request's case.
pub fn shared(
    view: &impl View,
    agent: &Agent,
    request: &GetPlanRequest,
    most: usize,
) -> Result<Vec<String>, Failure> {
    let history = history_for(view, agent, request)?;
    let (id, case) = (history.application, CaseNumber(history.head.number));
    let key = |name, owner| Name::Plan([name, owner, ""]).key(id, case);
    let mut names = Vec::new();
    // The plans without a name sort last.
    for pair in view.scan(key("\0", "")..key("", "\0")).take(most) {
        let position = Position(decode::<Version>(&pair?.1)?.position);
        if let Some(Body::Plan(plan)) = history.entry(view, position)?.body {
            names.push(plan.name);
        }
    }
    Ok(names)
}

/// Whoever may keep plans may read their own, and the shared ones.
fn history_for<'a>(
    view: &impl View,
    agent: &Agent,
    GetPlanRequest { case_id, conversation, .. }: &'a GetPlanRequest,
) -> Result<History<'a>, Failure> {
    agent.require(agent.grants.plans || agent.grants.read, "plans")?;
    agent.check_case(case_id)?;
    agent.application.check_binding(conversation)?;
    History::accessible(view, agent.application.id, case_id)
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

fn no_plan(History { case_id, .. }: &History, plan: &PlanEvent) -> Failure {
    let message = match &*plan.name {
        "" => format!(
            "this conversation has no plan in {case_id:?}; set one first, or name a shared one"
        ),
        name => format!("there is no plan {name:?} in {case_id:?}; set it first"),
    };
    refusal(Code::NotFound, message)
}
