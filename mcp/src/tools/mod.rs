//! The table of tools. Every prompt holds it, so each word here costs: the whole stays under 16 KB.

mod artifacts;
mod cases;
mod findings;
mod mail;
mod plans;
mod search;
mod tasks;
mod waiting;

use std::{
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use blackboard_client::{Case, ClaimToken, Grants, Member, Receipt, Result, Write, fresh_id};
use blackboard_reports::cases::Recorded;
use futures::future::BoxFuture;
use rmcp::model::{self, JsonObject, ToolAnnotations};
use tokio::time::Instant;

use crate::{
    Board,
    answer::Answer,
    arguments::{Arguments, Schema, arguments, invalid},
};

static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let nouns = [
        waiting::tools,
        cases::tools,
        search::tools,
        plans::tools,
        artifacts::tools,
        tasks::tools,
        findings::tools,
        mail::tools,
    ];
    nouns.into_iter().flat_map(|tools| tools()).collect()
});

type Handler = dyn Fn(Call, JsonObject) -> BoxFuture<'static, Result<Answer>> + Send + Sync;

pub struct Tool {
    name: &'static str,
    description: &'static str,
    pub reads: bool,
    /// Whether the agent has a use for it. The cluster decides what each call may do.
    is_shown: fn(&Grants) -> bool,
    schema: Schema,
    handler: Box<Handler>,
}

/// One call of a tool.
pub struct Call {
    board: Board,
    waits_until: Instant,
    /// Set once it has begun to write.
    pub operation_id: Arc<OnceLock<String>>,
}

arguments! {
    pub struct Nothing {}

    pub struct Target {
        case_id: Option<String>,
        operation_id: Option<String>,
        claim: Option<ClaimToken>,
    }
}

/// The name of every tool, whatever the grants.
pub fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|it| it.name)
}

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|it| it.name == name)
}

pub fn allowed(member: &Member) -> Vec<model::Tool> {
    let grants = member.grants.clone().unwrap_or_default();
    let listed = |it: &Tool| {
        let mut tool = model::Tool::new(it.name, it.description, it.schema.json());
        tool.annotations = it.reads.then(|| ToolAnnotations::new().read_only(true));
        tool
    };
    TOOLS.iter().filter(|it| (it.is_shown)(&grants)).map(listed).collect()
}

impl Tool {
    fn writes<A, F>(
        name: &'static str,
        is_shown: fn(&Grants) -> bool,
        handler: fn(Call, A) -> F,
        description: &'static str,
    ) -> Self
    where
        A: Arguments + Send + 'static,
        F: Future<Output = Result<Answer>> + Send + 'static,
    {
        let handler = Box::new(move |call, mut given| -> BoxFuture<_> {
            Box::pin(async move { handler(call, A::take("", &mut given)?).await })
        });
        Self { name, description, reads: false, is_shown, schema: Schema::of::<A>(), handler }
    }

    fn reads<A, F>(
        name: &'static str,
        is_shown: fn(&Grants) -> bool,
        handler: fn(Call, A) -> F,
        description: &'static str,
    ) -> Self
    where
        A: Arguments + Send + 'static,
        F: Future<Output = Result<Answer>> + Send + 'static,
    {
        Self { reads: true, ..Self::writes(name, is_shown, handler, description) }
    }

    pub fn takes(&self, argument: &str) -> bool {
        self.schema.has(argument)
    }

    pub async fn run(&self, call: Call, given: JsonObject) -> Result<Answer> {
        (self.handler)(call, self.schema.recognize(given)?).await
    }
}

impl Call {
    pub fn new(board: Board, waits_until: Instant) -> Self {
        Self { board, waits_until, operation_id: Arc::default() }
    }

    /// As much of the time that a model asks for as a call may take.
    fn patience(&self, seconds: u64) -> Duration {
        Duration::from_secs(seconds).min(self.waits_until.saturating_duration_since(Instant::now()))
    }

    async fn write(&self, target: Target, write: impl FnOnce(&Case) -> Write) -> Result<Receipt> {
        let write = write(&self.board.case(target.case_id));
        self.send(write, target.operation_id, target.claim).await
    }

    async fn record(&self, target: Target, write: impl FnOnce(&Case) -> Write) -> Result<Answer> {
        Ok(Answer::of(Recorded::new(self.write(target, write).await?)))
    }

    async fn send(
        &self,
        write: Write,
        operation_id: Option<String>,
        claim: Option<ClaimToken>,
    ) -> Result<Receipt> {
        let claim = self.guard(claim)?;
        claim.iter().fold(write, Write::under).operation_id(self.name(operation_id)).await
    }

    /// The host's claim wins, so that no argument lifts it.
    fn guard(&self, given: Option<ClaimToken>) -> Result<Option<ClaimToken>> {
        match (&self.board.setting.claim, given) {
            (Some(fixed), Some(given)) if *fixed != given => Err(invalid(format!(
                "the host has fixed this conversation's claim; use {:?}",
                fixed.to_string()
            ))),
            (fixed, given) => Ok(given.or_else(|| fixed.clone())),
        }
    }

    /// The ID of the call's write: the model's, or else a new one.
    fn name(&self, operation_id: Option<String>) -> &str {
        self.operation_id.get_or_init(|| operation_id.unwrap_or_else(fresh_id))
    }
}

fn always(_: &Grants) -> bool {
    true
}

fn if_reader(grants: &Grants) -> bool {
    grants.read
}
