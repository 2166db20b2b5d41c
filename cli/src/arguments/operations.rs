//! The flags of the verbs that look after the nodes.

use std::{num::NonZero, path::PathBuf, time::Duration};

use clap::{Args, Subcommand};

use super::administration::TenantName;
use crate::units;

#[derive(Subcommand)]
pub enum Operations {
    /// Show the members, the leader and what is wrong (operator)
    Status,
    /// Add, promote and remove nodes, and move the leadership (operator)
    #[command(subcommand)]
    Member(MemberVerb),
    /// Check that every member holds the same records (operator)
    Compare,
    /// Write all that the cluster holds to a new file, while it serves (operator)
    Backup {
        /// The file to write
        #[arg(value_parser = named_file)]
        file: PathBuf,
    },
    /// Load a backup into a new cluster (operator)
    Restore {
        /// The backup
        file: PathBuf,
        /// Only check that the file is whole, which needs no cluster
        #[arg(long)]
        check: bool,
    },
    /// Write a backup from what is left of a cluster that has lost its quorum for good (operator)
    Recover {
        /// The file to write
        #[arg(value_parser = named_file)]
        file: PathBuf,
        /// Go ahead; without this, only say what may be lost
        #[arg(long)]
        accept_loss: bool,
    },
    /// Load the cluster in a scratch application, which is erased afterwards (administrator)
    Bench(Load),
}

#[derive(Args)]
pub struct Load {
    /// How many agents call at once
    #[arg(long, default_value = "64", value_name = "COUNT")]
    pub agents: NonZero<usize>,
    /// The size of an observation
    #[arg(long, default_value = "512B", value_name = "SIZE", value_parser = payload_bytes)]
    pub size: u32,
    /// How long each of the four workloads is measured
    #[arg(long, default_value = "5s", value_name = "DURATION", value_parser = humantime::parse_duration)]
    pub time: Duration,
    #[command(flatten)]
    pub tenant: TenantName,
}

fn named_file(text: &str) -> Result<PathBuf, &'static str> {
    let refusal = "a backup is checked before it is kept, so it cannot go to standard output";
    (text != "-").then(|| text.into()).ok_or(refusal)
}

/// Two of the bytes are a JSON string's quotes, and the rest must tell entries apart.
fn payload_bytes(text: &str) -> Result<u32, &'static str> {
    units::content_bytes(text).ok().filter(|&bytes| bytes >= 16).ok_or("give 16B to 1MiB")
}

#[derive(Subcommand)]
pub enum MemberVerb {
    /// Make a running, empty node a learner, which gets the data and has no vote
    Add {
        /// Its --name
        name: String,
        /// Its peer port [default: as in the leader's --peers]
        #[arg(value_name = "HOST:PORT")]
        address: Option<String>,
    },
    /// Give a learner a vote; this waits until it has caught up, or until --deadline
    Promote {
        /// Its name
        name: String,
    },
    /// Take a node out of the cluster; it then deletes its data and stops
    Remove {
        /// Its name
        name: String,
    },
    /// Make a voter the leader
    Lead {
        /// Its name
        name: String,
    },
}
