//! The program `blackboard-node`.

use std::{
    io::{IsTerminal, stderr},
    panic,
    process::{self, ExitCode},
};

use blackboard_node::{
    local, node, secrets,
    settings::{Arguments, LogFormat, Mode, Tuning},
};
use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Builder;
use tracing_subscriber::EnvFilter;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// openraft logs an error for each call to a peer that is down. The node says it once instead.
const DEFAULT_LOG_FILTER: &str = "warn,blackboard_node=info,openraft=off";

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: Arguments) -> anyhow::Result<()> {
    let local = match arguments.mode {
        Some(Mode::Secrets(settings)) => return secrets::make(settings),
        Some(Mode::Local(settings)) => Some(settings),
        None => None,
    };
    let tuning = local.as_ref().map_or(arguments.node.tuning, |it| it.tuning);
    start_logging(tuning);
    abort_on_panic();
    // The usual soft limit of 1,024 files is too low for a server. Failing to raise it is no harm.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    // With one thread, the scheduler that shares no work has less to do.
    let runtime = match tuning.threads() {
        1 => Builder::new_current_thread().enable_all().build()?,
        threads => Builder::new_multi_thread().worker_threads(threads).enable_all().build()?,
    };
    runtime.block_on(async {
        match local {
            Some(settings) => local::run(settings).await,
            None => node::run(arguments.node).await,
        }
    })
}

fn start_logging(tuning: Tuning) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| DEFAULT_LOG_FILTER.into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    // Reporting a failed write would panic when the log's disk is full or its reader is gone.
    let logs = logs.log_internal_errors(false);
    match tuning.log_format {
        LogFormat::Text => logs.with_ansi(stderr().is_terminal()).with_target(false).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
}

/// A node that has lost one of its tasks would limp on. Its peers do better without it.
fn abort_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        if !blackboard_search::is_contained() {
            process::abort();
        }
    }));
}
