//! The flags of the verbs for finding things, and for seeing them.

use std::time::{SystemTime, UNIX_EPOCH};

use blackboard_client::EntryKind;
use clap::{Args, Subcommand};

use super::{Conversation, hosts::Identity, tasks::Current, words};

#[derive(Subcommand)]
pub enum Looking {
    /// Find observations, artifacts, findings, tasks and messages
    Search(Search),
    /// Show what an item cites or depends on, and what cites it or depends on it
    Connections {
        #[command(flatten)]
        case: Current,
        /// Its revision, which is also a task's, a finding's or a message's ID, and an artifact's version
        revision: u64,
    },
    /// Print the newest entries of all cases, who is writing where, and the application's totals
    Activity {
        /// Only of the cases whose IDs start with this
        #[arg(default_value = "", hide_default_value = true)]
        prefix: String,
    },
    /// Open the console in a browser, signed in
    Console {
        #[command(flatten)]
        identity: Identity,
        /// Only print the link, which works once
        #[arg(long)]
        no_browser: bool,
    },
}

#[derive(Args)]
pub struct Search {
    /// Any text; what stands in double quotes must occur
    #[arg(allow_hyphen_values = true)]
    pub query: String,
    /// Only in this case
    #[arg(long, conflicts_with = "prefix")]
    pub case: Option<String>,
    /// Only in the cases whose IDs start with this
    #[arg(long)]
    pub prefix: Option<String>,
    /// Only entries of these kinds
    #[arg(long, value_delimiter = ',', value_parser = words::<EntryKind>(), ignore_case = true)]
    pub kind: Vec<EntryKind>,
    /// Only this agent's
    #[arg(long, value_name = "NAME")]
    pub author: Option<String>,
    /// Only from this time on: a date or a time in UTC, or how long ago, such as 2h
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub since: Option<SystemTime>,
    /// Only before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub until: Option<SystemTime>,
    /// How many hits, up to 100
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: u32,
    /// Pass over this many first
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub skip: u32,
    /// Leave out the search by meaning
    #[arg(long)]
    pub words_only: bool,
    #[command(flatten)]
    pub conversation: Conversation,
}

fn time(text: &str) -> Result<SystemTime, &'static str> {
    let ago = |it| SystemTime::now().checked_sub(it).unwrap_or(UNIX_EPOCH);
    (humantime::parse_rfc3339_weak(text).ok())
        .or_else(|| humantime::parse_rfc3339_weak(&format!("{text} 00:00:00")).ok())
        .or_else(|| humantime::parse_duration(text).ok().map(ago))
        .ok_or("give a time such as 2027-01-05, 2027-01-05T09:30:00Z or 2h")
}
