//! The public schema of Blackboard, and the few rules that clients and nodes must agree on.
//!
//! Each operation is defined once, in the `.proto` files under `blackboard/v1`. The build derives
//! everything mechanical from them: the messages, the gRPC client (feature `grpc`) and the
//! [table of operations](with_operations).

mod artifacts;
pub mod backup;
mod cases;
mod check;
mod error;
mod filters;
mod findings;
#[cfg(feature = "grpc")]
mod grpc_status;
mod items;
pub mod json;
pub mod limits;
mod manifest;
mod messages;
mod operation;
mod tasks;
mod token;
mod words;

include!(concat!(env!("OUT_DIR"), "/blackboard.v1.rs"));

pub use artifacts::{Expect, Value, check_path};
pub use check::Checked;
pub use items::Link;
pub use operation::{Outcome, Typed};
pub use request::Operation;
pub use response::Answer;
pub use tasks::Requirement;
pub use token::Token;
pub use words::{Word, snake_case};

/// The schema as an encoded `FileDescriptorSet`, for gRPC reflection.
pub const SCHEMA: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/schema.bin"));

/// The tenant that a new cluster starts with.
pub const DEFAULT_TENANT: &str = "default";
/// The application that a new cluster starts with.
pub const DEFAULT_APPLICATION: &str = "default";

/// The case that each application starts with.
pub const MAIN_CASE: &str = "main";
/// The cursor that every agent has without declaring it.
pub const DEFAULT_CURSOR: &str = "default";
