//! What processes cost, as the kernel counts it.

use std::time::Duration;

use procfs::process::Process;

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
    let mut peak_kib = 0;
    for &pid in pids {
        peak_kib = peak_kib.max(Process::new(pid as i32)?.status()?.vmhwm.unwrap_or(0));
    }
    Ok(peak_kib as f64 / 1024.0)
}
