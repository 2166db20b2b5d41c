//! What a client can check of a backup without understanding it: how it starts, and how it ends.

/// The first bytes of every backup.
pub const MAGIC: &[u8] = b"Blackboard backup\n";
/// A backup ends in the SHA-256 of all that came before.
pub const CHECKSUM_BYTES: usize = 32;
