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
mod client;
mod dial;
mod evidence;
mod link;
mod members;
mod polls;
mod profile;
mod retry;
mod router;
mod session;
mod subscription;
mod tenant;
mod tokens;
mod write;

pub use application::Application;
pub use artifact::Artifact;
pub use backups::{Backup, verify_backup};
/// Every message of the schema, for [`Client::call`].
pub use blackboard_proto as proto;
pub use blackboard_proto::{
    ApplicationSummary, AuditEvent, CaseSummary, Change, Code, Conflict, Cursor, Entry, EntryKind,
    Error, Expect, Format, GetCaseResponse as Description, Grants, IdentifyResponse as Identity,
    Limits, Manifest, Member, Moment, Observation, Opening, Patch,
    PlanMergeResponse as MergePreview, Quota, ReadArtifactResponse as Version,
    ReadResponse as Page, Resolution, Role, TenantSummary, Token, TokenState, TokenSummary, Value,
    WriteResponse as Receipt,
};
pub use case::{Artifacts, Case};
pub use client::Client;
pub use evidence::{Captured, Recorder};
pub use futures::{Stream, StreamExt, TryStreamExt};
pub use members::ClusterMember;
pub use profile::Profile;
pub use subscription::Subscription;
pub use tenant::Tenant;
pub use tokens::NewToken;
pub use write::{Merge, Write};

/// A stream that fetches its items a page at a time.
pub type Listing<T> = futures::stream::BoxStream<'static, Result<T>>;

/// The result of any call.
pub type Result<T> = std::result::Result<T, Error>;
