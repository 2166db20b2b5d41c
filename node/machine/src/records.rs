//! What is stored under the keys, in protobuf. A tag, once released, keeps its meaning.

use blackboard_proto::{Limits, Response};
use prost::Message;

#[derive(Message)]
pub struct Cluster {
    #[prost(fixed64, tag = "1")]
    pub history_id: u64,
    /// The latest time stamped in the log. Nothing else expires anything.
    #[prost(uint64, tag = "2")]
    pub time_ms: u64,
    /// The last number given to a tenant or an application.
    #[prost(uint64, tag = "3")]
    pub last_number: u64,
    /// No deadline is earlier than this, so a search need not wade through deleted ones.
    #[prost(uint64, tag = "4")]
    pub swept_ms: u64,
}

#[derive(Message)]
pub struct Tenant {
    #[prost(uint64, tag = "1")]
    pub number: u64,
}

#[derive(Message)]
pub struct Application {
    /// Only the limits that were set explicitly.
    #[prost(message, required, tag = "1")]
    pub limits: Limits,
    /// The position of the newest entry.
    #[prost(uint64, tag = "2")]
    pub position: u64,
    #[prost(uint64, tag = "3")]
    pub last_case_number: u64,
}

#[derive(Message)]
pub struct Credential {
    #[prost(bool, tag = "1")]
    pub administrator: bool,
    #[prost(uint64, tag = "2")]
    pub application: u64,
    #[prost(string, tag = "3")]
    pub agent: String,
}

/// The head of a case. The default is a case that nobody has written to.
#[derive(Message)]
pub struct Case {
    #[prost(uint64, tag = "1")]
    pub number: u64,
    #[prost(uint64, tag = "2")]
    pub revision: u64,
    /// The positions of the newest run of revisions.
    #[prost(fixed64, repeated, tag = "3")]
    pub positions: Vec<u64>,
    #[prost(uint64, tag = "4")]
    pub observations: u64,
    #[prost(uint64, tag = "5")]
    pub updated_at_ms: u64,
    #[prost(uint64, optional, tag = "6")]
    pub expires_at_ms: Option<u64>,
    /// A standing case, as `main` is, has no cap on observations and no default expiry.
    #[prost(bool, tag = "7")]
    pub standing: bool,
    /// Two bytes of each receipt's digest, for the first receipts of the case.
    #[prost(bytes, tag = "8")]
    pub receipt_tags: Vec<u8>,
}

/// The positions of one run of a case's revisions.
#[derive(Message)]
pub struct Positions {
    #[prost(uint64, repeated, tag = "1")]
    pub positions: Vec<u64>,
}

#[derive(Message)]
pub struct Receipt {
    /// A version byte, then the hash of what the caller asked for.
    #[prost(bytes, tag = "1")]
    pub content: Vec<u8>,
    #[prost(message, required, tag = "2")]
    pub response: Response,
}

/// The end of a case's lifetime.
#[derive(Message)]
pub struct Deadline {
    #[prost(uint64, tag = "1")]
    pub due_ms: u64,
    #[prost(uint64, tag = "2")]
    pub application: u64,
    #[prost(string, tag = "3")]
    pub case_id: String,
}

#[derive(Message)]
pub struct Number {
    #[prost(uint64, tag = "1")]
    pub value: u64,
}
