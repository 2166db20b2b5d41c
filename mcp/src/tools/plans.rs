//! The plan, which lies in the host's default case.

use blackboard_client::{NewStep, Plan, Result};
use blackboard_reports::{cases::Recorded, tasks};
use serde_json::json;

use super::{Call, Tool};
use crate::{
    answer::{Answer, RESULT_BYTES},
    arguments::{arguments, invalid},
};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::writes(
            "set_plan",
            |it| it.plans,
            set,
            "Set or revise your plan. Steps that stay keep their results.",
        ),
        Tool::reads(
            "get_plan",
            |it| it.plans,
            get,
            "Show your plan's steps, their results and the next index.",
        ),
        Tool::writes("mark_done", |it| it.plans, mark_done, "Tick off a step of your plan."),
    ]
}

arguments! {
    pub struct Set {
        reasoning: String,
        tasks: Vec<String>,
        /// Insist on their order
        ordered: bool,
        /// Only to share the plan with others
        name: Option<String>,
    }

    pub struct Get {
        name: Option<String>,
    }

    pub struct Done {
        /// From 0
        task_index: u32,
        result_summary: String,
        name: Option<String>,
    }
}

async fn set(call: Call, Set { reasoning, tasks, ordered, name }: Set) -> Result<Answer> {
    let plan = plan(&call, name)?.ordered(ordered);
    let steps = tasks.iter().map(|it| NewStep::from(&**it));
    Ok(Answer::of(Recorded::new(call.send(plan.set(reasoning, steps), None, None).await?)))
}

async fn get(call: Call, Get { name }: Get) -> Result<Answer> {
    let state = plan(&call, name)?.get().await?;
    let each = RESULT_BYTES / 2 / state.tasks.len().max(1);
    Ok(Answer::of_content(tasks::plan(state)).cutting("tasks", each))
}

async fn mark_done(call: Call, Done { task_index, result_summary, name }: Done) -> Result<Answer> {
    let plan = plan(&call, name)?;
    let receipt = call.send(plan.mark_done(task_index, result_summary), None, None).await?;
    let next = plan.get().await.ok().map(|it| json!({"next_index": it.next_index}));
    Ok(Answer::of(Recorded::new(receipt)).and(next))
}

fn plan(call: &Call, name: Option<String>) -> Result<Plan> {
    if name.is_none() && call.board.setting.conversation.is_none() {
        return Err(invalid(
            "the host sends no Blackboard-Conversation header, so give the plan a name",
        ));
    }
    Ok(call.board.case(None).plan().shared(name.unwrap_or_default()))
}
