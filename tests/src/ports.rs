//! Ports that nobody else takes, even while the node that uses them is down.

use std::{
    env,
    fs::{self, File},
    net::TcpStream,
    ops::Range,
};

use anyhow::Context;

const BLOCK: u16 = 100;
/// Below the ports that systems hand to outgoing connections.
const BLOCKS: Range<u16> = 120..320;

/// A hundred consecutive ports, held against other harnesses by a file lock.
#[derive(Debug)]
pub struct Ports {
    pub first: u16,
    _lock: File,
}

impl Ports {
    pub fn reserve() -> anyhow::Result<Self> {
        let user = rustix::process::getuid().as_raw();
        let locks = env::temp_dir().join(format!("blackboard-ports-{user}"));
        fs::create_dir_all(&locks)?;
        let try_block = |block: u16| {
            let first = block * BLOCK;
            let lock = File::create(locks.join(first.to_string())).ok()?;
            lock.try_lock().ok()?;
            let free =
                (first..first + BLOCK).all(|port| TcpStream::connect(("127.0.0.1", port)).is_err());
            free.then_some(Self { first, _lock: lock })
        };
        let start = rand::random_range(BLOCKS);
        (start..BLOCKS.end).chain(BLOCKS).find_map(try_block).context("no block of ports is free")
    }
}
