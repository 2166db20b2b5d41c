//! The flags of the verbs for tasks and plans.

use std::{path::PathBuf, time::Duration};

use blackboard_client::{ClaimToken, TaskState};
use blackboard_proto::limits::DEFAULT_LEASE_MS;
use clap::{Args, Subcommand};

use super::{
    Conversation,
    administration::CaseName,
    artifacts::{Changed, Operation},
    words,
};

#[derive(Subcommand)]
pub enum TaskVerb {
    /// Add a task; its ID is the revision that this prints
    Create(Create),
    /// Take the next task that is ready, and print it with its claim
    Claim(Claim),
    /// List a case's tasks
    List {
        #[command(flatten)]
        case: Current,
        /// Only those in these states
        #[arg(long, value_delimiter = ',', value_parser = words::<TaskState>(), ignore_case = true)]
        state: Vec<TaskState>,
        /// Only those of this type
        #[arg(long = "type", value_name = "NAME")]
        kind: Option<String>,
        /// Only those that this agent holds or has completed
        #[arg(long, value_name = "AGENT")]
        holder: Option<String>,
    },
    /// Show a task, its notes, and why it is not ready
    Show {
        #[command(flatten)]
        case: Current,
        /// The task's ID
        task: u64,
    },
    /// Start the lease anew (holder)
    Renew {
        /// What `task claim` printed
        claim: ClaimToken,
    },
    /// Say that work has begun, or goes on (holder)
    Start(Held),
    /// Say in --note why it cannot go on for now (holder)
    Block(Held),
    /// Leave a --note for any later holder (holder)
    Note(Held),
    /// Finish it (holder)
    Complete {
        #[command(flatten)]
        held: Under,
        /// What came of it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: String,
        /// A finding that it produced
        #[arg(long, value_name = "ID")]
        finding: Vec<u64>,
        /// A version of an artifact that it produced
        #[arg(long, value_name = "VERSION")]
        artifact: Vec<u64>,
        /// Put TEXT at the end of an existing artifact, only if the completion passes
        #[arg(long, num_args = 2, value_names = ["PATH", "TEXT"], allow_hyphen_values = true)]
        append: Vec<String>,
    },
    /// Give up this attempt, and say why in --note (holder)
    Fail(Held),
    /// Give it back, at no cost of an attempt (holder)
    Release(Held),
    /// Sign off a task that is in review
    Approve(Named),
    /// Send a task that is in review back, and say why in --note
    Reject(Named),
    /// End a task without completing it
    Cancel(Named),
    /// Take a task from its holder, at no cost of an attempt
    Revoke(Named),
    /// Give a failed or cancelled task all its attempts again
    Retry(Named),
    /// Make a pending task wait for others too
    Depend {
        #[command(flatten)]
        case: Changed,
        /// The task's ID
        task: u64,
        /// The IDs of those that it waits for
        #[arg(required = true, value_delimiter = ',')]
        on: Vec<u64>,
    },
    /// Take a task from its holder (administrator)
    ReleaseClaim {
        #[command(flatten)]
        case: CaseName,
        /// The task's ID
        task: u64,
    },
}

#[derive(Args)]
pub struct Create {
    #[command(flatten)]
    pub case: Changed,
    /// What is to be done, in a line
    pub title: String,
    /// And in full
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub description: Option<String>,
    /// A name for its sort
    #[arg(long = "type", value_name = "NAME")]
    pub kind: Option<String>,
    /// From 0, which is critical, to 4 [default: 2]
    #[arg(long, value_name = "N")]
    pub priority: Option<u32>,
    /// The tasks that must be completed first
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    pub depends_on: Vec<u64>,
    /// What a worker needs to claim it
    #[arg(long, value_name = "NAME")]
    pub capability: Option<String>,
    /// [default: 3]
    #[arg(long, value_name = "N")]
    pub max_attempts: Option<u32>,
    /// What the case must hold before it is completed: TOOL, artifact:PATH or finding:TOPIC
    #[arg(long, value_name = "FACT")]
    pub requires: Vec<String>,
    /// Another identity must approve its completion
    #[arg(long)]
    pub needs_sign_off: bool,
}

#[derive(Args)]
pub struct Claim {
    #[command(flatten)]
    pub case: Current,
    /// Take this one instead
    #[arg(conflicts_with = "wait")]
    pub task: Option<u64>,
    /// How long the claim lasts without `task renew`
    #[arg(long, default_value_t = Duration::from_millis(DEFAULT_LEASE_MS).into(), value_name = "DURATION")]
    pub lease: humantime::Duration,
    /// Take tasks that need this [default: all that the agent was deployed with]
    #[arg(long, value_name = "NAME")]
    pub capability: Vec<String>,
    /// Wait this long for one to become ready
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub wait: Option<Duration>,
}

/// A case to read as it is now.
#[derive(Args)]
pub struct Current {
    /// The case's ID
    pub case: String,
    #[command(flatten)]
    pub conversation: Conversation,
}

#[derive(Args)]
pub struct Under {
    /// What `task claim` printed
    pub claim: ClaimToken,
    #[command(flatten)]
    pub operation: Operation,
    #[command(flatten)]
    pub conversation: Conversation,
}

#[derive(Args)]
pub struct Held {
    #[command(flatten)]
    pub held: Under,
    /// It stays with the task
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub note: Option<String>,
}

#[derive(Args)]
pub struct Named {
    #[command(flatten)]
    pub case: Changed,
    /// The task's ID
    pub task: u64,
    /// It stays with the task
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub note: Option<String>,
}

#[derive(Subcommand)]
pub enum PlanVerb {
    /// Set or revise a plan; a step that it already has keeps its result
    Set {
        #[command(flatten)]
        case: Changed,
        /// The title of each step
        tasks: Vec<String>,
        /// Or a JSON list of titles, or of {title, requires}; - is standard input
        #[arg(long, conflicts_with = "tasks")]
        file: Option<PathBuf>,
        /// Why these steps
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reasoning: String,
        /// Each step must be done before the next
        #[arg(long)]
        ordered: bool,
        #[command(flatten)]
        name: PlanName,
    },
    /// Show the steps, their results, and which is next
    Get {
        #[command(flatten)]
        case: Current,
        #[command(flatten)]
        name: PlanName,
    },
    /// Tick a step
    Done {
        #[command(flatten)]
        case: Changed,
        /// The step's index, from 0
        task_index: u32,
        /// What came of it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        summary: String,
        #[command(flatten)]
        name: PlanName,
    },
}

#[derive(Args)]
pub struct PlanName {
    /// The plan that is shared under this name, and not that of --conversation
    #[arg(long, default_value = "", hide_default_value = true)]
    pub name: String,
}
