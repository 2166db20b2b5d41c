//! What is stored under the keys, in protobuf. A tag, once released, keeps its meaning.

use blackboard_proto::{
    Grants, Interest, Limits, NewTask, Observation, Origin, Quota, Response, Role, Tally,
    TaskState, Usage,
};
use prost::{Message, Oneof};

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
    #[prost(uint64, tag = "5")]
    pub running_purges: u64,
    #[prost(uint64, tag = "6")]
    pub finished_purges: u64,
    /// The feature level. 0 stands for the first.
    #[prost(uint32, tag = "7")]
    pub level: u32,
    /// The checksum of the backup that is being restored, if one is.
    #[prost(bytes, tag = "8")]
    pub restoring: Vec<u8>,
    /// Counts the administrative acts, which alone change what a token may do.
    #[prost(uint64, tag = "9")]
    pub acts: u64,
}

#[derive(Clone, Message)]
pub struct Tenant {
    #[prost(uint64, tag = "1")]
    pub number: u64,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, required, tag = "3")]
    pub quota: Quota,
}

/// What changes as a tenant is used.
#[derive(Clone, Copy, Message)]
pub struct Account {
    #[prost(message, required, tag = "1")]
    pub usage: Usage,
    /// The sequence of the newest event in its audit log.
    #[prost(uint64, tag = "2")]
    pub last_event: u64,
    /// What its administrative acts have left behind.
    #[prost(uint64, tag = "3")]
    pub act_bytes: u64,
}

/// What an administrator decides about an application.
#[derive(Clone, Message)]
pub struct Settings {
    #[prost(uint64, tag = "1")]
    pub tenant: u64,
    #[prost(string, tag = "2")]
    pub name: String,
    /// Only the limits that were set explicitly.
    #[prost(message, required, tag = "3")]
    pub limits: Limits,
    #[prost(uint64, tag = "4")]
    pub deployment: u64,
    /// Sets its cursors apart from other applications'.
    #[prost(fixed64, tag = "5")]
    pub salt: u64,
    /// Until a case is erased, a node need not look whether a write is for one.
    #[prost(bool, tag = "6")]
    pub has_erased_cases: bool,
}

/// What changes as an application is used.
#[derive(Clone, Copy, Message)]
pub struct Counters {
    /// The position of the newest entry.
    #[prost(uint64, tag = "1")]
    pub position: u64,
    #[prost(uint64, tag = "2")]
    pub last_case_number: u64,
    #[prost(message, required, tag = "3")]
    pub usage: Usage,
    #[prost(message, required, tag = "4")]
    pub recorded: Tally,
}

/// The little that each of a member's calls needs to know of it.
#[derive(Message)]
pub struct Access {
    /// The deployment that added it, or 0 if it has been there since the application was open.
    #[prost(uint64, tag = "1")]
    pub since: u64,
    #[prost(bool, tag = "2")]
    pub person: bool,
    #[prost(message, required, tag = "3")]
    pub grants: Grants,
}

#[derive(Clone, Message)]
pub struct Credential {
    #[prost(enumeration = "Role", tag = "1")]
    pub role: i32,
    #[prost(string, tag = "2")]
    pub name: String,
    /// 0 for an operator.
    #[prost(uint64, tag = "3")]
    pub tenant: u64,
    /// 0 for an operator or an administrator.
    #[prost(uint64, tag = "4")]
    pub application: u64,
    /// An agent's token holds only while this is the `since` of its `Access`.
    #[prost(uint64, tag = "5")]
    pub member_since: u64,
    #[prost(uint64, tag = "6")]
    pub issued_at_ms: u64,
    /// What it was issued with, and hands on when it is rotated.
    #[prost(uint64, tag = "7")]
    pub lifetime_ms: u64,
    #[prost(uint64, optional, tag = "8")]
    pub expires_at_ms: Option<u64>,
    #[prost(bool, tag = "9")]
    pub revoked: bool,
}

#[derive(Message)]
pub struct Evidence {
    #[prost(string, tag = "1")]
    pub agent: String,
    #[prost(uint64, tag = "2")]
    pub deployment: u64,
    #[prost(uint64, tag = "3")]
    pub expires_at_ms: u64,
    #[prost(message, required, tag = "4")]
    pub observation: Observation,
    /// Those that it was published to. It is void as soon as one of them is erased.
    #[prost(string, repeated, tag = "5")]
    pub case_ids: Vec<String>,
}

/// One token's leave to read a case up to a revision.
#[derive(Message)]
pub struct Export {
    #[prost(bytes, tag = "1")]
    pub credential: Vec<u8>,
    #[prost(uint64, tag = "2")]
    pub application: u64,
    #[prost(string, tag = "3")]
    pub case_id: String,
    #[prost(uint64, tag = "4")]
    pub revision: u64,
    #[prost(uint64, tag = "5")]
    pub expires_at_ms: u64,
}

/// A case that has expired and is not erased.
#[derive(Message)]
pub struct Lapse {
    #[prost(string, tag = "1")]
    pub case_id: String,
    #[prost(uint64, tag = "2")]
    pub expired_at_ms: u64,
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
    /// What it counts for in the quotas.
    #[prost(uint64, tag = "9")]
    pub stored_bytes: u64,
    #[prost(bool, tag = "10")]
    pub erased: bool,
    /// Whether its expiry is none of its own: the default for observations, or a fork's parent's.
    #[prost(bool, tag = "11")]
    pub provisional: bool,
    #[prost(message, optional, boxed, tag = "12")]
    pub origin: Option<Box<Origin>>,
    /// The last of a fork's revisions that its parent has.
    #[prost(uint64, tag = "13")]
    pub merged_through: u64,
    #[prost(uint64, tag = "14")]
    pub checkpoints: u64,
}

/// An entry that has a name, such as a version of an artifact.
#[derive(Clone, Copy, Message)]
pub struct Version {
    #[prost(uint64, tag = "1")]
    pub revision: u64,
    #[prost(uint64, tag = "2")]
    pub position: u64,
    #[prost(bool, tag = "3")]
    pub deleted: bool,
    /// The bytes of its content.
    #[prost(uint64, tag = "4")]
    pub size: u64,
}

/// Where a task stands. Its texts are in the entries at these positions.
#[derive(Message)]
pub struct StoredTask {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    /// That of the entry that created it.
    #[prost(uint64, tag = "2")]
    pub position: u64,
    /// Without its title and description.
    #[prost(message, required, tag = "3")]
    pub terms: NewTask,
    #[prost(enumeration = "TaskState", tag = "4")]
    pub state: i32,
    #[prost(string, tag = "5")]
    pub creator: String,
    #[prost(bool, tag = "6")]
    pub is_step: bool,
    /// How many of its dependencies are not completed.
    #[prost(uint64, tag = "7")]
    pub unmet: u64,
    /// The tasks that wait for it.
    #[prost(uint64, repeated, tag = "8")]
    pub dependents: Vec<u64>,
    #[prost(bool, tag = "9")]
    pub queued: bool,
    #[prost(uint32, tag = "10")]
    pub attempts: u32,
    #[prost(string, tag = "11")]
    pub holder: String,
    /// The revision of the claim that holds it, or 0.
    #[prost(uint64, tag = "12")]
    pub claim: u64,
    #[prost(uint64, tag = "13")]
    pub lease_ms: u64,
    #[prost(uint64, tag = "14")]
    pub expires_at_ms: u64,
    /// Where the lease is in the index of deadlines.
    #[prost(uint64, tag = "15")]
    pub due_ms: u64,
    #[prost(uint64, repeated, tag = "16")]
    pub notes: Vec<u64>,
    /// That of its completion, or 0.
    #[prost(uint64, tag = "17")]
    pub result: u64,
    /// Its number among its holder's claims.
    #[prost(uint64, tag = "18")]
    pub holding: u64,
}

/// A message's place in an inbox.
#[derive(Clone, Copy, Message)]
pub struct Letter {
    #[prost(uint64, tag = "1")]
    pub position: u64,
    #[prost(uint64, optional, tag = "2")]
    pub delivered_at_ms: Option<u64>,
    #[prost(uint64, optional, tag = "3")]
    pub read_at_ms: Option<u64>,
    /// The position of its first reply.
    #[prost(uint64, optional, tag = "4")]
    pub reply: Option<u64>,
}

/// A named cursor.
#[derive(Message)]
pub struct Follower {
    #[prost(message, repeated, tag = "1")]
    pub interests: Vec<Interest>,
    #[prost(uint64, tag = "2")]
    pub position: u64,
    #[prost(uint64, tag = "3")]
    pub sequence: u64,
    /// What it counts for in the quotas.
    #[prost(uint64, tag = "4")]
    pub stored_bytes: u64,
}

/// A `Case`, decoded without allocating.
#[derive(Message)]
pub struct CaseMark {
    #[prost(bool, tag = "10")]
    pub erased: bool,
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

#[derive(Message)]
pub struct Deadline {
    #[prost(uint64, tag = "1")]
    pub due_ms: u64,
    #[prost(uint64, tag = "2")]
    pub application: u64,
    #[prost(oneof = "Due", tags = "3, 4, 5, 6, 7, 8, 9")]
    pub due: Option<Due>,
}

#[derive(Oneof)]
pub enum Due {
    /// The case with this ID expires.
    #[prost(string, tag = "3")]
    Expiry(String),
    /// Some expired cases may be due for erasure.
    #[prost(message, tag = "4")]
    Erasures(()),
    /// This handle can no longer be published.
    #[prost(string, tag = "5")]
    Evidence(String),
    /// This credential expires.
    #[prost(bytes, tag = "6")]
    Token(Vec<u8>),
    #[prost(message, tag = "7")]
    Purge(Purge),
    /// This lease may have run out.
    #[prost(message, tag = "8")]
    Lease(Lease),
    /// Cluster time must get here, and that is all.
    #[prost(message, tag = "9")]
    Moment(()),
}

#[derive(Message)]
pub struct Lease {
    #[prost(string, tag = "1")]
    pub case_id: String,
    #[prost(uint64, tag = "2")]
    pub task_id: u64,
}

/// The keys that are still to be deleted.
#[derive(Message)]
pub struct Purge {
    #[prost(bytes, tag = "1")]
    pub start: Vec<u8>,
    #[prost(bytes, tag = "2")]
    pub end: Vec<u8>,
}

#[derive(Message)]
pub struct Number {
    #[prost(uint64, tag = "1")]
    pub value: u64,
}
