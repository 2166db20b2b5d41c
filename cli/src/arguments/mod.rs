//! The verbs and their flags.

pub mod administration;
pub mod artifacts;
pub mod coordination;
pub mod hosts;
pub mod operations;
pub mod search;
pub mod tasks;

use std::{path::PathBuf, time::Duration};

use blackboard_client::{ClaimToken, EntryKind, Interest, Only};
use blackboard_proto::{Filter, Word};
use clap::{
    ArgGroup, Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use clap_complete::Shell;

use self::{
    administration::{Administration, TenantName},
    artifacts::{Sharing, Viewed},
    coordination::Coordination,
    hosts::{Hosting, Identity, Reaction},
    operations::Operations,
    search::Looking,
};

/// Read, publish and watch the cases of a Blackboard cluster.
///
/// The cluster is the one in BLACKBOARD_URL, with the tokens in BLACKBOARD_TOKEN,
/// BLACKBOARD_HOST_TOKEN and BLACKBOARD_ADMIN_TOKEN, and the authority in BLACKBOARD_CA_FILE.
/// Without them it is the `blackboard-node` that last started on its default folder.
#[derive(Parser)]
#[command(name = "blackboard", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub verb: Verb,
    /// Print JSON, one object a line
    #[arg(long, global = true, help_heading = "Common options")]
    pub json: bool,
    /// Take the cluster's address and tokens from this file, such as DIR/profile.env
    #[arg(long, global = true, help_heading = "Common options", value_name = "FILE")]
    pub profile: Option<PathBuf>,
    /// How long to keep trying
    #[arg(long, global = true, help_heading = "Common options", default_value = "10s")]
    #[arg(value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub deadline: Duration,
}

#[derive(Subcommand)]
pub enum Verb {
    /// Append a tool's result to a case
    Publish(Publish),
    /// Print a page of a case
    Read {
        #[command(flatten)]
        case: Viewed,
        /// Start after this revision
        #[arg(long, default_value_t = 0, value_name = "N")]
        after_revision: u64,
        /// Print every page
        #[arg(long)]
        all: bool,
    },
    /// Print the entries of a case, or of many, and then each new one; or run a command for them
    Watch(Watch),
    /// List the application's cases
    #[command(mut_arg("tenant", |it| it.requires("application")))]
    Cases {
        /// List only the IDs that start with this
        #[arg(default_value = "", hide_default_value = true)]
        prefix: String,
        /// List this application's, with the admin token
        #[arg(long, value_name = "NAME")]
        application: Option<String>,
        #[command(flatten)]
        tenant: TenantName,
    },
    #[command(flatten)]
    Sharing(Sharing),
    #[command(flatten)]
    Coordination(Coordination),
    #[command(flatten)]
    Looking(Looking),
    #[command(flatten)]
    Hosting(Hosting),
    /// Record a tool's result as evidence, and print the handle that the agent can publish (host)
    Capture(Capture),
    /// Show whose the token is, and what it may do
    Whoami {
        /// Ask about the host's token
        #[arg(long, conflicts_with = "admin")]
        host: bool,
        /// Ask about the admin token
        #[arg(long)]
        admin: bool,
    },
    #[command(flatten)]
    Administration(Administration),
    #[command(flatten)]
    Operations(Operations),
    /// Print the completion script for a shell
    Completions { shell: Shell },
}

#[derive(Args)]
pub struct Publish {
    /// The case's ID
    pub case: String,
    /// The case's newest revision, as you last read it; 0 for a new case
    #[arg(long, value_name = "N")]
    pub expected_revision: u64,
    /// Your name for this write; sending it again returns the first receipt
    #[arg(long, value_name = "ID")]
    pub operation_id: String,
    /// The handle of a captured result, in place of --tool and a result of your own
    #[arg(long, value_name = "ID", requires = "conversation", conflicts_with_all = ["tool", "ToolResult"])]
    pub evidence_id: Option<String>,
    /// The tool that gave the result
    #[arg(long, value_name = "NAME", required_unless_present = "evidence_id")]
    pub tool: Option<String>,
    #[command(flatten)]
    pub result: ToolResult,
    #[command(flatten)]
    pub fence: Fence,
    #[command(flatten)]
    pub conversation: Conversation,
}

#[derive(Args)]
pub struct Fence {
    /// Refuse unless the agent still has this claim of a task
    #[arg(long, env = "BLACKBOARD_CLAIM")]
    pub claim: Option<ClaimToken>,
}

#[derive(Args)]
pub struct Capture {
    /// The agent for which the tool ran
    pub agent: String,
    /// The conversation in which it ran
    #[arg(long, value_name = "ID")]
    pub conversation: String,
    /// Refuse if the application is at another deployment than this
    #[arg(long, value_name = "N")]
    pub deployment: Option<u64>,
    /// The tool, which must be marked `reads: true`
    #[arg(long, value_name = "NAME")]
    pub tool: String,
    #[command(flatten)]
    pub result: ToolResult,
}

#[derive(Args)]
pub struct ToolResult {
    /// The result, or - for standard input [default: standard input]
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    pub result: Option<String>,
    /// A file that holds the result
    #[arg(long, value_name = "FILE", conflicts_with = "result")]
    pub result_file: Option<PathBuf>,
    /// The arguments that the tool was given
    #[arg(long, value_name = "JSON", default_value = "{}")]
    pub arguments: String,
}

#[derive(Args)]
pub struct Conversation {
    /// The conversation that the call comes from
    #[arg(long, env = "BLACKBOARD_CONVERSATION", value_name = "ID")]
    pub conversation: Option<String>,
    /// Refuse if the application is at another deployment than this, which `whoami` shows
    #[arg(long, env = "BLACKBOARD_DEPLOYMENT", value_name = "N")]
    pub deployment: Option<u64>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("scope").args(["case", "prefix", "all"]))]
pub struct Watch {
    /// The case's ID
    #[arg(required_unless_present_any = ["prefix", "all", "exec"])]
    pub case: Option<String>,
    /// Follow every case whose ID starts with this
    #[arg(long)]
    pub prefix: Option<String>,
    /// Follow the whole application
    #[arg(long)]
    pub all: bool,
    /// Start after this revision of the case
    #[arg(long, value_name = "N", conflicts_with_all = ["prefix", "all"])]
    pub after_revision: Option<u64>,
    /// Start after this position in the application
    #[arg(long, value_name = "N", conflicts_with = "case")]
    pub after_position: Option<u64>,
    /// Refuse to resume in any history but this, the history_id of an earlier watch
    #[arg(long, value_name = "ID", value_parser = |text: &str| u64::from_str_radix(text, 16))]
    pub history: Option<u64>,
    #[command(flatten)]
    pub wanted: Wanted,
    /// Exit after this many entries, or runs that succeed
    #[arg(long, value_name = "N")]
    pub count: Option<usize>,
    #[command(flatten)]
    pub reaction: Reaction,
    #[command(flatten)]
    pub identity: Identity,
    #[command(flatten)]
    pub conversation: Conversation,
}

impl Watch {
    /// There are none if it names neither cases nor filters.
    pub fn interests(&self) -> Vec<Interest> {
        let filters = self.wanted.filters();
        let everything = (self.all || !filters.is_empty()).then_some("");
        let prefix = self.prefix.as_deref().or(everything).map(Interest::prefix);
        Interest::each(Vec::from_iter(self.case.as_ref().map(Interest::case).or(prefix)), &filters)
    }
}

#[derive(Args)]
pub struct Wanted {
    /// The entries of these kinds; case is for openings, statuses, checkpoints, forks and merges
    #[arg(long, value_delimiter = ',', value_parser = words::<EntryKind>(), ignore_case = true)]
    kind: Vec<EntryKind>,
    /// The versions of this artifact
    #[arg(long)]
    path: Vec<String>,
    /// The versions of the artifacts whose paths start with this
    #[arg(long, value_name = "PREFIX")]
    path_prefix: Vec<String>,
    /// The findings on this topic
    #[arg(long, value_name = "NAME")]
    topic: Vec<String>,
    /// The entries that make a task ready
    #[arg(long)]
    ready_tasks: bool,
}

impl Wanted {
    /// An entry is wanted if it passes any of them, or if there are none.
    pub fn filters(&self) -> Vec<Filter> {
        let only = (self.path.iter().cloned().map(Only::Path))
            .chain(self.path_prefix.iter().cloned().map(Only::PathPrefix))
            .chain(self.topic.iter().cloned().map(Only::Topic))
            .chain(self.ready_tasks.then_some(Only::ReadyTasks(true)));
        Filter::each(self.kind.clone(), only)
    }
}

fn words<W: Word + Send + Sync + 'static>() -> impl TypedValueParser<Value = W> {
    PossibleValuesParser::new(W::all().map(W::word))
        .map(|it| W::from_word(&it).expect("it is one of them"))
}
