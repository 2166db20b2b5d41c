//! Whether the voters' disks have room for new data.
//!
//! A node whose disk is full can only stop. So the cluster refuses new data while some room is
//! left, which the log, erasure and administration then have to themselves.

use std::{collections::HashMap, io, path::Path, time::Instant};

use parking_lot::Mutex;

use crate::{limits, raft::NodeId};

#[derive(Clone, Copy, Default)]
pub struct Disk {
    pub bytes: u64,
    pub free_bytes: u64,
    pub reserve_bytes: u64,
}

impl Disk {
    pub fn measure(folder: &Path, reserve_bytes: Option<u64>) -> io::Result<Self> {
        let found = rustix::fs::statvfs(folder)?;
        let [bytes, free_bytes] =
            [found.f_blocks, found.f_bavail].map(|it| it.saturating_mul(found.f_frsize));
        let reserve_bytes = reserve_bytes.unwrap_or(limits::DISK_RESERVE_BYTES.min(bytes / 4));
        Ok(Self { bytes, free_bytes, reserve_bytes })
    }

    pub fn is_short(self) -> bool {
        self.free_bytes < self.reserve_bytes
    }
}

#[derive(Default)]
pub struct Space {
    pub own: Mutex<Disk>,
    /// When each peer that is short of space last said so.
    peers: Mutex<HashMap<NodeId, Instant>>,
}

impl Space {
    pub fn note(&self, peer: NodeId, is_short: bool) {
        let mut peers = self.peers.lock();
        match is_short {
            true => peers.insert(peer, Instant::now()),
            false => peers.remove(&peer),
        };
    }

    /// A peer that has fallen silent no longer counts, so stopping a full node lets writes go on.
    pub fn is_short(&self, is_voter: impl Fn(NodeId) -> bool) -> bool {
        let counts =
            |(&id, at): (&NodeId, &Instant)| at.elapsed() < limits::PEER_CALL && is_voter(id);
        self.own.lock().is_short() || self.peers.lock().iter().any(counts)
    }
}
