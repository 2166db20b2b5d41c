//! The peer port, in both directions.

mod directory;
mod gate;
mod line;
mod network;
mod pacing;
mod server;

pub use directory::{Directory, Peer};
pub use line::{Lane, cause, never_sent};
pub use network::Network;
pub use pacing::Pacing;
pub use server::serve;
