//! The flags of the verbs for those who run models: tools, briefings and runners.

use std::{ffi::OsString, num::NonZero, time::Duration};

use blackboard_mcp::Setting;
use blackboard_proto::{DEFAULT_APPLICATION, MAIN_CASE, limits::DEFAULT_BRIEFING_BYTES};
use clap::{Args, Subcommand, builder::NonEmptyStringValueParser};

use super::{Conversation, Fence, administration::TenantName};

#[derive(Subcommand)]
pub enum Hosting {
    /// Serve an agent's tools to an MCP client, over standard input and output
    Mcp(Mcp),
    /// Print who the agent is, what it holds, its plan, its mail and what changed
    Brief {
        #[command(flatten)]
        seat: Seat,
        /// The most to print
        #[arg(long, default_value_t = DEFAULT_BRIEFING_BYTES, value_name = "N")]
        max_bytes: u32,
        /// Give this shared plan, and not the conversation's own
        #[arg(long, value_name = "NAME")]
        plan: Option<String>,
    },
    /// Claim a case's tasks, and run a command for each
    Work(Work),
}

/// Who acts, if not the holder of the agent's token.
#[derive(Args)]
pub struct Identity {
    /// Act as this agent, with a token that the admin token makes for it
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub agent: Option<String>,
    /// That agent's application
    #[arg(long, default_value = DEFAULT_APPLICATION, value_name = "NAME", requires = "agent")]
    pub application: String,
    #[command(flatten)]
    pub tenant: TenantName,
}

/// What a host fixes for a model.
#[derive(Args)]
pub struct Seat {
    #[command(flatten)]
    pub identity: Identity,
    /// The default case, which also holds the plan
    #[arg(long, env = "BLACKBOARD_CASE", default_value = MAIN_CASE)]
    pub case: String,
    #[command(flatten)]
    pub conversation: Conversation,
    /// The named cursor for news [default: one for the case and the conversation]
    #[arg(long, env = "BLACKBOARD_CURSOR", value_name = "NAME")]
    pub cursor: Option<String>,
}

impl Seat {
    /// An empty variable fixes nothing.
    pub fn setting(&self) -> Setting {
        let given = |text: &Option<String>| text.clone().filter(|it| !it.is_empty());
        Setting {
            case_id: Some(self.case.clone()),
            conversation: given(&self.conversation.conversation),
            deployment: self.conversation.deployment,
            cursor: given(&self.cursor),
            ..Setting::default()
        }
    }
}

#[derive(Args)]
pub struct Mcp {
    #[command(flatten)]
    pub seat: Seat,
    #[command(flatten)]
    pub fence: Fence,
    /// Serve the tools of the MCP server after `--` too, with evidence for those that only read
    #[arg(long, requires = "server")]
    pub wrap: bool,
    /// A tool of that server's that only reads, and does not say so
    #[arg(long, value_name = "TOOL", requires = "wrap")]
    pub reads: Vec<String>,
    /// Leave out the board's own tools, which another entry of the client's serves
    #[arg(long, requires_all = ["wrap", "conversation"])]
    pub only_wrapped: bool,
    /// The server's program and its arguments
    #[arg(last = true, requires = "wrap", value_name = "COMMAND")]
    pub server: Vec<OsString>,
}

#[derive(Args)]
pub struct Work {
    /// The case's ID
    #[arg(default_value = MAIN_CASE)]
    pub case: String,
    /// Run this with `sh -c`, and the task as JSON on its standard input; its output is the summary
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    pub exec: String,
    /// How many may run at once
    #[arg(long, short, default_value = "1", value_name = "N")]
    pub jobs: NonZero<usize>,
    /// Take tasks that need this [default: all that the agent was deployed with]
    #[arg(long, value_name = "NAME")]
    pub capability: Vec<String>,
    /// How long a claim outlasts this process; a lost one is noticed within a third of it
    #[arg(long, default_value = "30s", value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub lease: Duration,
    /// Exit after this many tasks
    #[arg(long, value_name = "N")]
    pub count: Option<usize>,
    /// Exit once nothing runs, and no task has become ready for this long
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub idle: Option<Duration>,
    #[command(flatten)]
    pub identity: Identity,
}

/// What makes `watch` a runner.
#[derive(Args)]
pub struct Reaction {
    /// Print nothing: run this with `sh -c`, and new entries and mail as JSON on its standard input
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    #[arg(conflicts_with_all = ["after_revision", "after_position", "history"])]
    pub exec: Option<String>,
    /// The named cursor, which moves when the command succeeds [default: one for these cases and filters]
    #[arg(long, value_name = "NAME", requires = "exec")]
    pub cursor: Option<String>,
    /// Wait this long after the first news, so that a burst makes one run
    #[arg(long, default_value = "200ms", value_name = "DURATION", requires = "exec", value_parser = humantime::parse_duration)]
    pub settle: Duration,
    /// The least time from the start of one run to the next
    #[arg(long, default_value = "1s", value_name = "DURATION", requires = "exec", value_parser = humantime::parse_duration)]
    pub interval: Duration,
}
