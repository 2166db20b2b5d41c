//! Creating and following tasks, and keeping plans.

use blackboard_proto::{
    GetPlanRequest, GetTaskRequest, ListTasksRequest, MarkDone, SetPlan, TaskAction, UpdateTask,
    change::Intent,
};

use crate::{Case, Claiming, Listing, NewStep, NewTask, PlanState, Result, Task, TaskQuery, Write};

/// A plan of a case. Made by [`Case::plan`].
///
/// ```no_run
/// # use blackboard_client::Client;
/// # async fn run(client: Client) -> blackboard_client::Result<()> {
/// let plan = client.in_conversation("chat-7").case("A1001").plan();
/// plan.set("The order is late.", ["Look it up", "Write to the customer"]).await?;
/// plan.mark_done(0, "It left the warehouse today.").await?;
/// assert_eq!(plan.get().await?.next_index, Some(1));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Plan {
    case: Case,
    name: String,
    ordered: bool,
}

impl Case {
    /// Adds a task, from a [`NewTask`] or just a title. Its ID is the receipt's revision.
    pub fn create_task(&self, task: impl Into<NewTask>) -> Write {
        self.write([task.into().into()])
    }

    /// Claims the next task that is ready, by priority and then age.
    pub fn claim(&self) -> Claiming {
        Claiming::new(self.clone())
    }

    /// A task as it is now.
    pub async fn task(&self, task_id: u64) -> Result<Task> {
        let request = GetTaskRequest { case_id: self.id().into(), task_id, conversation: None };
        Ok(*self.present()?.call(request).await?.task.unwrap_or_default())
    }

    /// The tasks that match, as they are now, oldest first.
    pub fn tasks(&self, query: TaskQuery) -> Listing<Task> {
        if let Err(error) = self.present() {
            return Box::pin(futures::stream::iter([Err(error)]));
        }
        let first = ListTasksRequest {
            case_id: self.id().into(),
            query: Some(query.into()),
            ..Default::default()
        };
        self.client.list(first)
    }

    /// Approves, rejects, cancels or retries a task, or revokes its claim, with a note.
    pub fn update_task(&self, task_id: u64, action: TaskAction, note: impl Into<String>) -> Write {
        self.write([UpdateTask::new(task_id, action, note).into()])
    }

    /// Makes a pending task wait for others too. A cycle is refused.
    pub fn add_dependencies(&self, task_id: u64, depends_on: impl Into<Vec<u64>>) -> Write {
        let depends_on = depends_on.into();
        self.write([
            UpdateTask { depends_on, ..UpdateTask::new(task_id, TaskAction::Depend, "") }.into()
        ])
    }

    /// The plan of this client's conversation.
    pub fn plan(&self) -> Plan {
        Plan { case: self.clone(), name: String::new(), ordered: false }
    }
}

impl Plan {
    /// The plan that all who know this name share.
    pub fn shared(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Has [`set`](Self::set) insist that each step is done before the next.
    pub fn ordered(self, ordered: bool) -> Self {
        Self { ordered, ..self }
    }

    /// Sets or revises the plan. A step that it already has keeps its result.
    pub fn set(
        &self,
        reasoning: impl Into<String>,
        tasks: impl IntoIterator<Item = impl Into<NewStep>>,
    ) -> Write {
        let (name, reasoning, tasks) =
            (self.name.clone(), reasoning.into(), tasks.into_iter().map(Into::into).collect());
        self.case.write([Intent::SetPlan(SetPlan {
            name,
            reasoning,
            tasks,
            ordered: self.ordered,
        })
        .into()])
    }

    /// Its steps, their results, and the index of the next.
    pub async fn get(&self) -> Result<PlanState> {
        let (case_id, name) = (self.case.id().into(), self.name.clone());
        self.case.present()?.call(GetPlanRequest { case_id, name, conversation: None }).await
    }

    /// Ticks the step at an index, counted from 0.
    pub fn mark_done(&self, task_index: u32, result_summary: impl Into<String>) -> Write {
        let done =
            MarkDone { name: self.name.clone(), task_index, result_summary: result_summary.into() };
        self.case.write([]).ending_in(Intent::MarkDone(done).into(), None)
    }
}
