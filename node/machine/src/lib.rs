//! The rules of Blackboard, as a deterministic state machine.
//!
//! Everything here is a synchronous function of a [`View`], an ordered map of bytes. There is no
//! runtime, disk, clock or randomness: time arrives in the log, and every replica that applies the
//! same log holds the same bytes.
//!
//! - [`apply`] runs a [`Batch`] of commands and returns their outcomes, the keys to write and the
//!   subscribers to wake.
//! - [`query`] answers an operation that only reads.
//!
//! A refusal, such as a stale revision, is an ordinary outcome that every replica agrees on. A
//! [`Fault`] is this replica's own trouble, and stops the node.
//!
//! # Where a change goes
//!
//! | To add | Edit |
//! |---|---|
//! | an operation | its row in `operations`, a handler in its noun's module, a script in `tests/scripts` |
//! | a kind of change | its rows in `intents`, and the noun's module, as `artifacts` does |
//! | something stored | a prefix in `keys`, with the erasure that takes it, and a message in `records` |
//! | something that comes due | a kind of `Due` in `records`, and its row in `deadlines` |
//! | anything that an older node would apply differently | a level in `levels`, below which the node's `service` must refuse it |
//! | a grant | `Grants` in the schema, and its row in `intents` or `operations` |

mod access;
mod activity;
mod agents;
mod applications;
mod artifacts;
mod audit;
mod briefings;
mod cases;
mod changes;
mod command;
mod connections;
mod deadlines;
mod deployments;
mod draft;
mod erasure;
mod evidence;
mod expiry;
mod exports;
mod failure;
mod feed;
mod findings;
mod followers;
mod forks;
mod history;
mod ids;
mod intents;
mod key;
pub mod keys;
pub mod levels;
mod limits;
mod listing;
mod mail;
mod merges;
mod names;
mod observations;
mod openings;
mod operations;
mod pages;
mod patches;
mod plans;
mod preview;
mod purge;
mod receipts;
mod records;
pub mod restore;
mod revisions;
mod sets;
mod sight;
mod sources;
mod tasks;
mod tenants;
mod tokens;
mod transaction;
mod usage;
mod versions;
mod view;

pub use access::{Caller, authenticate, knows_token};
pub use changes::Changes;
pub use command::{Action, Batch, Bootstrap, Command, Note, Tick};
pub use connections::position_of;
pub use deadlines::next_deadline_ms;
pub use failure::Fault;
pub use followers::followed;
pub use ids::{ApplicationId, CredentialId, TenantId};
pub use operations::{Applied, acts, apply, cluster_time_ms, query, replay};
pub use preview::{Preview, missed_page, preview, rehearse};
pub use purge::{Purges, purges};
pub use sight::{Sight, sight};
pub use sources::{Searchable, Source, applications_after, erasures, searchable, sources};
pub use tasks::claims::{Claimable, claimable};
pub use transaction::Wake;
pub use view::{Memory, View};
