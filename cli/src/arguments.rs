//! The verbs and their flags.

use std::{num::NonZero, path::PathBuf, time::Duration};

use blackboard_client::Limits;
use blackboard_proto::DEFAULT_TENANT;
use bytesize::ByteSize;
use clap::{ArgGroup, Args, Parser, Subcommand};
use clap_complete::Shell;

/// Read, publish and watch the cases of a Blackboard cluster.
///
/// The cluster is the one in BLACKBOARD_URL, with BLACKBOARD_TOKEN and BLACKBOARD_ADMIN_TOKEN.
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
        /// The case's ID
        case: String,
        /// Start after this revision
        #[arg(long, default_value_t = 0, value_name = "N")]
        after_revision: u64,
        /// Print every page
        #[arg(long)]
        all: bool,
    },
    /// Print the entries of a case, or of many, and then each new one
    Watch(Watch),
    /// List the application's cases
    Cases {
        /// List only the IDs that start with this
        #[arg(default_value = "", hide_default_value = true)]
        prefix: String,
    },
    /// Show the cluster's members and its leader (administrator)
    Status,
    /// Issue a token for an agent, and print it (administrator)
    Token {
        /// The name that the agent's entries will carry
        agent: String,
        /// The application whose cases the agent may use
        #[arg(long, value_name = "NAME")]
        application: String,
        #[command(flatten)]
        tenant: TenantName,
    },
    /// Manage tenants (administrator)
    #[command(subcommand)]
    Tenant(TenantVerb),
    /// Manage applications (administrator)
    #[command(subcommand)]
    Application(ApplicationVerb),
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
    /// The tool that gave the result
    #[arg(long, value_name = "NAME")]
    pub tool: String,
    /// The result, or - for standard input [default: standard input]
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    pub result: Option<String>,
    /// A file that holds the result
    #[arg(long, value_name = "FILE", conflicts_with = "result")]
    pub result_file: Option<PathBuf>,
    /// The arguments that the tool was given
    #[arg(long, value_name = "JSON", default_value = "{}")]
    pub arguments: String,
    /// The conversation in which the tool ran
    #[arg(long, value_name = "ID")]
    pub conversation: Option<String>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("scope").required(true).args(["case", "prefix", "all"]))]
pub struct Watch {
    /// The case's ID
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
    /// Exit after this many entries
    #[arg(long, value_name = "N")]
    pub count: Option<usize>,
}

#[derive(Subcommand)]
pub enum TenantVerb {
    /// Create a tenant
    Create {
        /// The tenant's name
        name: String,
    },
}

#[derive(Subcommand)]
pub enum ApplicationVerb {
    /// Create an application
    Create(ApplicationLimits),
    /// Change the limits that are given, and print them all
    Limits(ApplicationLimits),
}

#[derive(Args)]
pub struct TenantName {
    /// The tenant that owns the application
    #[arg(long, value_name = "NAME", default_value = DEFAULT_TENANT)]
    pub tenant: String,
}

#[derive(Args)]
pub struct ApplicationLimits {
    /// The application's name
    pub name: String,
    #[command(flatten)]
    pub tenant: TenantName,
    /// The most observations in a case, or "none" [at first: 100]
    #[arg(long, value_name = "COUNT", value_parser = count_or_none)]
    case_observations: Option<u64>,
    /// The most entries in a page, up to 1000 [at first: 20]
    #[arg(long, value_name = "COUNT")]
    page_entries: Option<u32>,
    /// The largest observation, up to 1MiB [at first: 8KiB]
    #[arg(long, value_name = "SIZE")]
    observation_size: Option<ByteSize>,
    /// How long a new case stays accessible, such as 30d, or "forever" [at first: 14d]
    #[arg(long, value_name = "DURATION", value_parser = lifetime_ms)]
    case_lifetime: Option<u64>,
}

impl ApplicationLimits {
    pub fn limits(&self) -> Limits {
        Limits {
            case_observations: self.case_observations,
            page_entries: self.page_entries,
            observation_bytes: self.observation_size.map(|it| it.0.try_into().unwrap_or(u32::MAX)),
            case_lifetime_ms: self.case_lifetime,
        }
    }
}

// The schema lifts a limit with 0. A person has to say so in a word, since they may mean "nothing".

fn count_or_none(text: &str) -> Result<u64, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(0);
    }
    text.parse().map(NonZero::get).map_err(|_| "give a count above 0, or \"none\"")
}

fn lifetime_ms(text: &str) -> Result<u64, &'static str> {
    if ["forever", "never"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return Ok(0);
    }
    let ms = humantime::parse_duration(text).ok().and_then(|it| it.as_millis().try_into().ok());
    ms.filter(|&ms| ms > 0).ok_or("give a duration such as 30d or 12h, or \"forever\"")
}
