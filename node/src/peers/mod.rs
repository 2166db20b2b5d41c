//! The peer port, in both directions.

mod directory;
mod gate;
mod network;
mod pacing;
mod server;

pub use directory::{Directory, Lane, Peer, never_sent};
pub use network::Network;
pub use pacing::Pacing;
pub use server::serve;
