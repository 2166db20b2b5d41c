//! The versions and the hardware, without which a figure means little.

use std::{fmt, os::unix::fs::FileExt, path::Path, process::Command, time::Duration};

use anyhow::Context;
use procfs::{CpuInfo, Current, Meminfo};
use serde::Serialize;

use blackboard_load::figures::round;

use crate::systems::Programs;

#[derive(Serialize)]
pub struct Setting {
    versions: [String; 3],
    cpu: String,
    cores: usize,
    memory_gib: u64,
    kernel: String,
    /// The median time to append 4 KiB to a file and sync it, where the clusters keep their data.
    sync_ms: f64,
    rounds: u16,
    seconds: f64,
}

impl Setting {
    pub fn find(programs: &Programs, rounds: u16, time: Duration) -> anyhow::Result<Self> {
        let node = blackboard_harness::program("blackboard-node")?;
        Ok(Self {
            versions: [version(&node)?, version(&programs.etcd)?, version(&programs.nats_server)?],
            cpu: CpuInfo::current()?.model_name(0).unwrap_or("unknown CPU").into(),
            cores: std::thread::available_parallelism()?.get(),
            memory_gib: (Meminfo::current()?.mem_total + (1 << 29)) >> 30,
            kernel: procfs::sys::kernel::Version::current()
                .map(|it| format!("Linux {}.{}", it.major, it.minor))?,
            sync_ms: sync_time()?.as_secs_f64() * 1e3,
            rounds,
            seconds: time.as_secs_f64(),
        })
    }
}

fn version(program: &Path) -> anyhow::Result<String> {
    let output = Command::new(program).arg("--version").output();
    let output = output.with_context(|| format!("cannot run {program:?}"))?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text.lines().next().unwrap_or_default().replace(" Version:", "").replace(": v", " "))
}

fn sync_time() -> std::io::Result<Duration> {
    let (file, mut times) = (tempfile::tempfile()?, Vec::new());
    for block in 0..200 {
        let started = std::time::Instant::now();
        file.write_all_at(&[1; 4096], block * 4096)?;
        file.sync_data()?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2])
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { versions, cpu, cores, memory_gib, kernel, sync_ms, rounds, seconds } = self;
        write!(
            f,
            "{}. {cores} cores of {cpu}, {memory_gib} GiB, {kernel}; a synced 4 KiB append to a \
             file takes {} ms. Medians of {rounds} rounds of {seconds} s, ± half their range.",
            versions.join(", "),
            round(*sync_ms),
        )
    }
}
