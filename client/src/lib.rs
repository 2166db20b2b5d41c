//! The client of Blackboard, a replicated store through which AI agents share what they found.
//!
//! ```no_run
//! use blackboard_client::{Client, Observation, StreamExt};
//! use serde_json::json;
//!
//! # async fn run() -> Result<(), blackboard_client::Error> {
//! let client = Client::from_env()?;
//! let case = client.case("A1001");
//!
//! let order = Observation::new("get_order", &json!({"id": "A1001"}), &json!({"status": "late"}))?;
//! case.publish(0, "look-up-1", order).await?;
//!
//! let mut entries = case.subscribe(0);
//! while let Some(entry) = entries.next().await {
//!     println!("{:?}", entry?.observation());
//! }
//! # Ok(()) }
//! ```
//!
//! A [`Client`] keeps one stream to each node, sends calls to the leader, and retries under a
//! deadline. A retry carries the same operation ID, so it is never applied twice. Every [`Error`]
//! has a [`Code`], and says whether [anything may have happened](Error::may_have_applied).
//!
//! The crate runs on tokio.

mod application;
mod artifact;
mod backups;
mod case;
mod claim;
mod client;
mod dial;
mod evidence;
mod findings;
mod follower;
mod link;
mod listing;
mod mail;
mod members;
mod polls;
mod profile;
mod retry;
mod router;
mod search;
mod session;
mod subscription;
mod tasks;
mod tenant;
mod tokens;
mod write;

pub use application::Application;
pub use artifact::Artifact;
pub use backups::{Backup, verify_backup};
/// Every message of the schema, for [`Client::call`].
pub use blackboard_proto as proto;
pub use blackboard_proto::{
    AgentSummary, ApplicationSummary, AuditEvent, CaseSummary, Change, Claim as ClaimToken, Code,
    Conflict, Cursor, Entry, EntryKind, Error, Expect, Finding, FindingQuery, FindingState, Format,
    GetActivityResponse as Activity, GetCaseResponse as Description,
    GetConnectionsResponse as Connections, GetPlanResponse as PlanState, Grants, Hit,
    IdentifyResponse as Identity, Interest, Item, Limits, Mail, Manifest, Member, MessageKind,
    Moment, NewFinding, NewMessage, NewStep, NewTask, Observation, Opening, Patch,
    PlanMergeResponse as MergePreview, Presence, Quota, ReadArtifactResponse as Version,
    ReadResponse as Page, Reference, Resolution, Role, SearchResponse as Hits, Severity, Task,
    TaskAction, TaskQuery, TaskState, TenantSummary, Token, TokenState, TokenSummary, Value,
    WaitResponse as News, WriteResponse as Receipt, filter::Only,
};
pub use case::{Artifacts, Case};
pub use claim::{Claim, Claiming, Holding};
pub use client::{Client, fresh_id};
pub use evidence::{Captured, Recorder};
pub use follower::Follower;
pub use futures::{Stream, StreamExt, TryStreamExt};
pub use listing::{Listing, Paged};
pub use members::ClusterMember;
pub use profile::Profile;
pub use router::Transport;
pub use search::Search;
pub use subscription::Subscription;
pub use tasks::Plan;
pub use tenant::Tenant;
pub use tokens::NewToken;
pub use write::{Merge, Write};

/// The result of any call.
pub type Result<T> = std::result::Result<T, Error>;
