//! The flags of the verbs for findings, messages and cursors.

use std::time::Duration;

use blackboard_client::{FindingState, Moment, Reference, Severity};
use blackboard_proto::{DEFAULT_CURSOR, Progress};
use clap::{Args, Subcommand};

use super::{
    Conversation, Wanted,
    artifacts::{Changed, Viewed, moment},
    tasks::{Current, PlanVerb, TaskVerb},
    words,
};
use crate::units;

#[derive(Subcommand)]
pub enum Coordination {
    /// List the application's agents, and whether each is working, waiting or lost
    Agents,
    /// Create, claim and complete tasks
    #[command(subcommand)]
    Task(TaskVerb),
    /// Keep a list of steps, and tick them off
    #[command(subcommand)]
    Plan(PlanVerb),
    /// Add findings, look for them, and settle them
    #[command(subcommand)]
    Finding(FindingVerb),
    /// Send notes, ask questions, and reply
    #[command(subcommand)]
    Message(MessageVerb),
    /// Print the unread messages
    Inbox {
        /// Then mark them as read
        #[arg(long)]
        mark_read: bool,
        /// Print those that were read too, and mark nothing
        #[arg(long, conflicts_with = "mark_read")]
        all: bool,
    },
    /// Say what `wait` is to return, besides mail
    Follow(Follow),
    /// Print what has happened since the cursor, or wait until something does
    Wait {
        #[command(flatten)]
        cursor: CursorName,
        /// Give up after this long [default: never]
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        timeout: Option<Duration>,
        /// Move the cursor as soon as the news is printed
        #[arg(long)]
        acknowledge: bool,
        #[command(flatten)]
        conversation: Conversation,
    },
    /// Move the cursor past what `wait` printed
    Acknowledge {
        /// The progress that it printed
        progress: Progress,
        #[command(flatten)]
        cursor: CursorName,
    },
}

#[derive(Args)]
pub struct CursorName {
    /// Give each process of an agent its own
    #[arg(long, default_value = DEFAULT_CURSOR, value_name = "NAME")]
    pub cursor: String,
}

#[derive(Args)]
pub struct Follow {
    /// These cases [default: all]
    pub cases: Vec<String>,
    /// And those whose IDs start with this
    #[arg(long)]
    pub prefix: Vec<String>,
    #[command(flatten)]
    pub wanted: Wanted,
    /// Delete the cursor instead
    #[arg(long, conflicts_with_all = ["cases", "prefix", "Wanted"])]
    pub forget: bool,
    #[command(flatten)]
    pub cursor: CursorName,
}

#[derive(Subcommand)]
pub enum FindingVerb {
    /// Publish a finding; its ID is the revision that this prints
    Add(Add),
    /// List the findings of a case, or of all, newest first
    List(List),
    /// Show a finding, and who moved it and why
    Show {
        #[command(flatten)]
        case: Viewed,
        /// The finding's ID
        finding: u64,
    },
    /// Publish a draft of yours
    Publish(Move),
    /// Say that it was seen
    Acknowledge(Move),
    /// Say in --reason how it was dealt with
    Resolve(Move),
    /// Say in --reason why it does not hold
    Reject(Move),
}

#[derive(Args)]
pub struct Add {
    #[command(flatten)]
    pub case: Changed,
    /// What was found, in a line
    pub title: String,
    /// What it is about, which others can follow
    #[arg(long, value_name = "NAME")]
    pub topic: String,
    /// In Markdown; - is standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub content: Option<String>,
    /// From 0 to 1
    #[arg(long, value_name = "NUMBER")]
    pub confidence: Option<f64>,
    /// How much it matters
    #[arg(long, default_value = "info", value_parser = words::<Severity>(), ignore_case = true)]
    pub severity: Severity,
    /// Leave it out of listings after this long
    #[arg(long, value_name = "DURATION", value_parser = units::milliseconds)]
    pub lifetime: Option<u64>,
    /// A URL, file:PATH:LINES, observation:N, artifact:VERSION, task:ID or finding:ID
    #[arg(long)]
    pub reference: Vec<Reference>,
    /// Only save it
    #[arg(long)]
    pub draft: bool,
}

#[derive(Args)]
pub struct List {
    /// The case's ID [default: every case]
    pub case: Option<String>,
    /// The cases whose IDs start with this
    #[arg(long, conflicts_with = "case")]
    pub prefix: Option<String>,
    /// As the case was at this revision or checkpoint
    #[arg(long, requires = "case", value_name = "MOMENT", value_parser = moment)]
    pub at: Option<Moment>,
    /// Only those on this topic
    #[arg(long, value_name = "NAME")]
    pub topic: Option<String>,
    /// Only this agent's
    #[arg(long, value_name = "AGENT")]
    pub author: Option<String>,
    /// Only those of these severities
    #[arg(long, value_delimiter = ',', value_parser = words::<Severity>(), ignore_case = true)]
    pub severity: Vec<Severity>,
    /// Only those in these states
    #[arg(long, value_delimiter = ',', value_parser = words::<FindingState>(), ignore_case = true)]
    pub state: Vec<FindingState>,
    /// Those that have expired too
    #[arg(long)]
    pub with_expired: bool,
    #[command(flatten)]
    pub conversation: Conversation,
}

#[derive(Args)]
pub struct Move {
    #[command(flatten)]
    pub case: Changed,
    /// The finding's ID
    pub finding: u64,
    /// Why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub reason: Option<String>,
}

#[derive(Subcommand)]
pub enum MessageVerb {
    /// Send a note; its ID is the revision that this prints
    Send(Send),
    /// Send a question, to which the recipient may always reply
    Ask {
        #[command(flatten)]
        ask: Send,
        /// Wait this long for the reply, and print it
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        wait: Option<Duration>,
    },
    /// Answer a message that you got
    Reply {
        #[command(flatten)]
        case: Changed,
        /// That message's ID
        message: u64,
        /// The answer; - is standard input
        text: String,
    },
    /// Show when a message was sent, delivered and read, and its reply
    Show {
        #[command(flatten)]
        case: Current,
        /// The message's ID
        message: u64,
    },
    /// Take messages out of the inbox
    MarkRead {
        /// Their numbers there
        #[arg(required = true, value_delimiter = ',')]
        numbers: Vec<u64>,
    },
}

#[derive(Args)]
pub struct Send {
    #[command(flatten)]
    pub case: Changed,
    /// An agent or a person
    pub to: String,
    /// What to say; - is standard input
    pub text: String,
    /// Hang it under this message of the case
    #[arg(long, value_name = "ID")]
    pub under: Option<u64>,
}
