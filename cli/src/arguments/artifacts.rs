//! The flags of the verbs for artifacts, and for a case's own affairs, past and forks.

use std::{convert::Infallible, num::NonZero, path::PathBuf};

use blackboard_client::{Expect, Moment, Write};
use clap::{ArgGroup, Args, Subcommand, ValueEnum};

use super::{Conversation, Fence};
use crate::units;

#[derive(Subcommand)]
pub enum Sharing {
    /// Write, patch, read and list the versioned values at a case's paths
    #[command(subcommand)]
    Artifact(ArtifactVerb),
    /// Open a case, set its status, and show what it says of itself
    #[command(subcommand)]
    Case(CaseVerb),
    /// Give a revision a name, which stands for it wherever a MOMENT is wanted
    Checkpoint {
        #[command(flatten)]
        case: Changed,
        /// The name
        name: String,
        /// The revision [default: the newest]
        #[arg(long, value_name = "N")]
        revision: Option<u64>,
    },
    /// Go through a case's entries, with what each changed in its artifact
    Replay {
        #[command(flatten)]
        case: Viewed,
        /// Start after this revision
        #[arg(long, default_value_t = 0, value_name = "N")]
        after_revision: u64,
        /// Wait for Enter after each entry
        #[arg(long)]
        step: bool,
    },
    /// Start a new case with another's observations and artifacts
    Fork {
        #[command(flatten)]
        parent: Viewed,
        /// The new case's ID
        fork: String,
        #[command(flatten)]
        operation: Operation,
        #[command(flatten)]
        fence: Fence,
    },
    /// Bring what a fork has done into its parent, all or nothing
    Merge(Merge),
    /// Mirror a case's artifacts as files, both ways, until it is stopped
    Sync(Mirror),
}

#[derive(Subcommand)]
pub enum ArtifactVerb {
    /// Write a new version
    #[command(group = ArgGroup::new("guard").required(true).args(["new", "expected_version", "overwrite"]))]
    Write {
        #[command(flatten)]
        case: Changed,
        /// The artifact's path
        path: String,
        /// The path must have no value
        #[arg(long)]
        new: bool,
        #[command(flatten)]
        guard: Guard,
        /// The content [default: standard input]
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
        /// A file that holds the content
        #[arg(long, conflicts_with = "text")]
        file: Option<PathBuf>,
        /// [default: json at a .json path, text for UTF-8, or else bytes]
        #[arg(long, ignore_case = true)]
        format: Option<FormatName>,
    },
    /// Edit the newest version of a text, all or nothing
    Patch(Patches),
    /// End the value at a path; its versions stay
    #[command(group = ArgGroup::new("guard").required(true).args(["expected_version", "overwrite"]))]
    Delete {
        #[command(flatten)]
        case: Changed,
        /// The artifact's path
        path: String,
        #[command(flatten)]
        guard: Guard,
    },
    /// Print the content; with --json, its version too
    Read {
        #[command(flatten)]
        case: Viewed,
        /// The artifact's path
        path: String,
        /// Start at this byte
        #[arg(long, default_value_t = 0, value_name = "N")]
        offset: u64,
        /// Print at most this many bytes
        #[arg(long, value_name = "N")]
        length: Option<u64>,
    },
    /// List the paths that have a value
    List {
        #[command(flatten)]
        case: Viewed,
        /// List only the paths that start with this
        #[arg(default_value = "", hide_default_value = true)]
        prefix: String,
    },
    /// List who wrote each version and when, newest first
    History {
        #[command(flatten)]
        case: Viewed,
        /// The artifact's path
        path: String,
    },
    /// Show what changed between two versions
    #[command(mut_arg("at", |it| it.long("to").help("The later version or moment [default: the newest]")))]
    Diff {
        #[command(flatten)]
        case: Viewed,
        /// The artifact's path
        path: String,
        /// The earlier one [default: the version before]
        #[arg(long, value_name = "MOMENT", value_parser = moment)]
        from: Option<Moment>,
    },
}

#[derive(Subcommand)]
pub enum CaseVerb {
    /// Say what a case is for; it is then kept until it is erased
    Open {
        #[command(flatten)]
        case: Changed,
        /// What it is for
        #[arg(long, value_name = "TEXT")]
        goal: String,
        /// Anything else that its agents should know
        #[arg(long, value_name = "JSON")]
        metadata: Option<String>,
        /// End access to a new case after this long, such as 30d
        #[arg(long, value_name = "DURATION", value_parser = units::milliseconds)]
        lifetime: Option<u64>,
    },
    /// Set a case's status
    Status {
        #[command(flatten)]
        case: Changed,
        /// Any word that its agents agree on
        status: String,
    },
    /// Show a case's goal, status, checkpoints and origin
    Show(Viewed),
}

/// A case to read.
#[derive(Args)]
pub struct Viewed {
    /// The case's ID
    pub case: String,
    /// As it was at this revision or checkpoint
    #[arg(long, value_name = "MOMENT", value_parser = moment)]
    pub at: Option<Moment>,
    #[command(flatten)]
    pub conversation: Conversation,
}

/// A case to write.
#[derive(Args)]
pub struct Changed {
    /// The case's ID
    pub case: String,
    #[command(flatten)]
    pub operation: Operation,
    #[command(flatten)]
    pub fence: Fence,
    #[command(flatten)]
    pub conversation: Conversation,
}

#[derive(Args)]
pub struct Operation {
    /// Your name for this write; sending it again returns the first receipt
    #[arg(long, value_name = "ID")]
    pub operation_id: Option<String>,
}

#[derive(Args)]
pub struct Guard {
    /// The version that you read, which must still be the newest
    #[arg(long, value_name = "N")]
    expected_version: Option<u64>,
    /// Go ahead whatever is there, which may undo another agent's update
    #[arg(long)]
    overwrite: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FormatName {
    Text,
    Json,
    Bytes,
}

#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true).args(["replace", "delete", "insert_before", "insert_after", "append", "prepend", "patches"]))]
pub struct Patches {
    #[command(flatten)]
    pub case: Changed,
    /// The artifact's path
    pub path: String,
    /// Put TEXT in place of SEARCH, which must occur once
    #[arg(long, num_args = 2, value_names = ["SEARCH", "TEXT"], allow_hyphen_values = true, action = clap::ArgAction::Set)]
    pub replace: Vec<String>,
    /// Remove SEARCH
    #[arg(long, value_name = "SEARCH", allow_hyphen_values = true)]
    pub delete: Option<String>,
    /// Put TEXT just before SEARCH
    #[arg(long, num_args = 2, value_names = ["SEARCH", "TEXT"], allow_hyphen_values = true, action = clap::ArgAction::Set)]
    pub insert_before: Vec<String>,
    /// Put TEXT just after SEARCH
    #[arg(long, num_args = 2, value_names = ["SEARCH", "TEXT"], allow_hyphen_values = true, action = clap::ArgAction::Set)]
    pub insert_after: Vec<String>,
    /// Put TEXT at the end
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub append: Option<String>,
    /// Put TEXT at the start
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub prepend: Option<String>,
    /// Act on this one of several matches, counted from 1
    #[arg(long, value_name = "N", conflicts_with_all = ["all", "patches"])]
    pub occurrence: Option<NonZero<u32>>,
    /// Act on every match
    #[arg(long, conflicts_with = "patches")]
    pub all: bool,
    /// Several patches, as a JSON list of {action, search, text, occurrence, all}; - is standard input
    #[arg(long, value_name = "FILE")]
    pub patches: Option<PathBuf>,
    /// Refuse if this is not the newest version
    #[arg(long, value_name = "N")]
    pub expected_version: Option<u64>,
}

#[derive(Args)]
pub struct Merge {
    #[command(flatten)]
    pub parent: Changed,
    /// The ID of one of its forks
    pub fork: String,
    /// Where both sides changed the same lines, keep the parent's
    #[arg(long, conflicts_with = "theirs")]
    pub ours: bool,
    /// Where both sides changed the same lines, take the fork's
    #[arg(long)]
    pub theirs: bool,
    /// Stop at this revision or checkpoint of the fork
    #[arg(long, value_name = "MOMENT", value_parser = moment)]
    pub through: Option<Moment>,
    /// Only say what it would do
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Mirror {
    /// The case's ID
    pub case: String,
    /// The folder, which is made if need be
    pub folder: PathBuf,
    /// Exit as soon as the two agree
    #[arg(long)]
    pub once: bool,
    /// Delete artifacts even if most of the files are gone
    #[arg(long, requires = "once")]
    pub allow_mass_deletion: bool,
    #[command(flatten)]
    pub conversation: Conversation,
}

impl Operation {
    pub fn name(self, write: Write) -> Write {
        self.operation_id.into_iter().fold(write, Write::operation_id)
    }
}

impl Fence {
    pub fn guard(&self, write: Write) -> Write {
        self.claim.iter().fold(write, Write::under)
    }
}

impl Guard {
    pub fn expect(&self) -> Expect {
        match self.expected_version {
            Some(version) => Expect::Version(version),
            None if self.overwrite => Expect::Anything,
            None => Expect::New,
        }
    }
}

/// No checkpoint is named by a number.
pub fn moment(text: &str) -> Result<Moment, Infallible> {
    Ok(text.parse::<u64>().map_or_else(|_| text.into(), Moment::from))
}
