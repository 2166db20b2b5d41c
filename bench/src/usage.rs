//! What processes cost, as the kernel counts it.

use std::time::Duration;

use procfs::process::{Process, Status};

/// User and system time of these processes and of the load generator.
pub fn cpu(pids: &[u32]) -> anyhow::Result<Duration> {
    let mut ticks = 0;
    for &pid in pids.iter().chain(&[std::process::id()]) {
        let stat = Process::new(pid as i32)?.stat()?;
        ticks += stat.utime + stat.stime;
    }
    Ok(Duration::from_secs(ticks) / procfs::ticks_per_second() as u32)
}

/// The most memory that any one of these processes has had resident.
pub fn peak_memory_mib(pids: &[u32]) -> anyhow::Result<f64> {
    largest_mib(pids, |it| it.vmhwm)
}

/// The most that any one of them has resident now, without the files that it maps.
pub fn own_memory_mib(pids: &[u32]) -> anyhow::Result<f64> {
    largest_mib(pids, |it| it.rssanon)
}

fn largest_mib(pids: &[u32], kib: fn(Status) -> Option<u64>) -> anyhow::Result<f64> {
    let mut largest_kib = 0;
    for &pid in pids {
        largest_kib = largest_kib.max(kib(Process::new(pid as i32)?.status()?).unwrap_or(0));
    }
    Ok(largest_kib as f64 / 1024.0)
}
