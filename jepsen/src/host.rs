//! What some faults need of the machine, and the namespaces that keep them from touching it.

use std::{
    env, fs,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use itertools::Itertools;

use crate::nemesis::Fault;

/// Names the namespaces that the program came from, once it runs in its own.
const OUTER: &str = "BLACKBOARD_FAULTS_OUTER_NAMESPACES";

/// Checks that `chosen` can run, or with no choice picks all that can. If any needs root, the
/// program starts again in network and mount namespaces of its own, which end with it.
pub fn prepare(chosen: Vec<Fault>) -> Result<Vec<Fault>> {
    let wanted = if chosen.is_empty() { Fault::value_variants() } else { &chosen };
    let obstacles: Vec<_> = wanted.iter().map(|&fault| (fault, obstacle(fault))).collect();
    let possible: Vec<_> = obstacles.iter().filter(|it| it.1.is_none()).map(|it| it.0).collect();
    let skipped =
        obstacles.iter().filter_map(|(fault, it)| Some(format!("{fault} needs {}", (*it)?)));
    let skipped = skipped.collect_vec().join("; ");
    ensure!(chosen.is_empty() || skipped.is_empty(), "{skipped}");
    if possible.iter().any(|fault| fault.needs_root()) {
        if !is_isolated()? {
            let error = Command::new("unshare")
                .args(["--net", "--mount", "--"])
                .arg(env::current_exe()?)
                .args(env::args_os().skip(1))
                .env(OUTER, namespaces()?.join(" "))
                .exec();
            return Err(error).context("cannot run unshare");
        }
        privileged(Command::new("ip").args(["link", "set", "lo", "up"]))?;
    }
    if !skipped.is_empty() {
        eprintln!("skipped: {skipped}");
    }
    Ok(possible)
}

/// Runs a command that changes the network or the mounts, but never the machine's own.
pub fn privileged(command: &mut Command) -> Result<String> {
    ensure!(is_isolated()?, "{command:?} may run only in this program's own namespaces");
    output(command)
}

pub fn output(command: &mut Command) -> Result<String> {
    let ran = command.stdin(Stdio::null()).output().with_context(|| format!("{command:?}"))?;
    ensure!(ran.status.success(), "{command:?}: {}", String::from_utf8_lossy(&ran.stderr));
    Ok(String::from_utf8_lossy(&ran.stdout).into_owned())
}

pub fn libfaketime() -> Option<PathBuf> {
    let debian = format!("/usr/lib/{}-linux-gnu/faketime", env::consts::ARCH);
    let folders = [&debian, "/usr/lib64/faketime", "/usr/lib/faketime"];
    folders.iter().map(|it| PathBuf::from(it).join("libfaketimeMT.so.1")).find(|it| it.exists())
}

fn obstacle(fault: Fault) -> Option<&'static str> {
    let runs = |program, flag| output(Command::new(program).arg(flag)).is_ok();
    let may_isolate = || output(Command::new("unshare").args(["--net", "--mount", "true"])).is_ok();
    match fault {
        Fault::ClockSeconds | Fault::ClockYears => libfaketime().is_none().then_some("libfaketime"),
        _ if !fault.needs_root() => None,
        _ if !may_isolate() => Some("root"),
        _ if !runs("ip", "-V") => Some("iproute2"),
        Fault::Loss => (!runs("nft", "-v")).then_some("nftables"),
        _ if !runs("xfs_io", "-V") => Some("xfsprogs"),
        _ => (!runs("mkfs.ext4", "-V")).then_some("e2fsprogs"),
    }
}

fn is_isolated() -> Result<bool> {
    let Ok(outer) = env::var(OUTER) else { return Ok(false) };
    Ok(outer.split(' ').count() == 2 && namespaces()?.iter().all(|own| !outer.contains(own)))
}

fn namespaces() -> Result<[String; 2]> {
    let name =
        |kind| fs::read_link(format!("/proc/self/ns/{kind}")).map(|it| it.display().to_string());
    Ok([name("net")?, name("mnt")?])
}
