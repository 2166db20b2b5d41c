//! `blackboard sync`: a case's artifacts as files, both ways.
//!
//! Each `pass` compares the whole case and the whole folder with what they last agreed on, which
//! `memory` holds. Events from either side only say when to look again, so a lost one loses nothing.
//! `scan` finds the files that the `rules` let take part, and `steps` carries a change over. Only
//! `folder` opens or changes a file.

mod folder;
mod memory;
mod pass;
mod rules;
mod scan;
mod steps;

use std::{collections::BTreeSet, path::Path, sync::Arc, time::Duration};

use blackboard_client::{Case, Code, Error, Result, StreamExt};
use notify::{Event, RecursiveMode, Watcher};
use serde::Serialize;
use tokio::{sync::Notify, time::sleep};

use self::{folder::Folder, memory::Memory, pass::Mirror};
use crate::{
    output::{Output, Report},
    signals::interruptible,
};

/// The events of one save come within this time.
const SETTLING: Duration = Duration::from_millis(100);
/// It looks this often even without an event, and this soon after a failure.
const PATROL: Duration = Duration::from_secs(10);
/// With `--once`, it gives up on a path that changes during this many passes.
const MOST_PASSES: usize = 10;

#[derive(Clone, Copy)]
pub struct Options {
    pub once: bool,
    pub allow_mass_deletion: bool,
}

/// What was done about a path, or why nothing was.
#[derive(Serialize, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Notice {
    action: &'static str,
    path: String,
    detail: String,
}

impl Report for Notice {
    fn lines(&self) -> Vec<String> {
        vec![format!("{:<8} {}: {}", self.action, self.path, self.detail)]
    }
}

pub async fn run(case: Case, path: &Path, options: Options, output: Output) -> Result<()> {
    // Nothing is made on the disk for a case that cannot be read.
    let history_id = case.at(0).artifacts("").await?.cursor.history_id;
    let folder = Folder::open(path).map_err(|cause| unusable(path, cause))?;
    let memory = Memory::load(&folder, (case.id().into(), history_id))
        .map_err(|cause| unusable(path, cause))?;
    let mut mirror = Mirror::new(case.clone(), folder, memory, options, output);
    match options.once {
        true => interruptible(once(&mut mirror)).await,
        false => interruptible(follow(&mut mirror, &case)).await,
    }
}

async fn once(mirror: &mut Mirror) -> Result<()> {
    for _ in 0..MOST_PASSES {
        let outcome = mirror.pass().await?;
        match (outcome.again_in, outcome.failure) {
            (Some(pause), _) => sleep(pause).await,
            (None, Some(failure)) => return Err(failure),
            (None, None) => return Ok(()),
        }
    }
    Err(Error::new(Code::Conflict, "some files keep changing; run it again, or without --once"))
}

async fn follow(mirror: &mut Mirror, case: &Case) -> Result<()> {
    let (changed, mut watched) = (Arc::new(Notify::new()), BTreeSet::new());
    let signal = changed.clone();
    // Reading a file is an event too.
    let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        if !event.is_ok_and(|it| it.kind.is_access()) {
            signal.notify_one();
        }
    });
    let mut watcher = watcher.map_err(|cause| unusable(Path::new("the folder"), cause))?;
    loop {
        let outcome = match mirror.pass().await {
            Err(error) if error.is_retryable() => {
                eprintln!("warning: {error}; it keeps trying");
                sleep(SETTLING).await;
                continue;
            }
            outcome => outcome?,
        };
        // One watch a folder leaves the ignored ones out. A new one may have changed before its watch.
        watched.retain(|it| outcome.folders.contains(it));
        for folder in outcome.folders {
            if !watched.contains(&folder)
                && watcher.watch(&folder.0, RecursiveMode::NonRecursive).is_ok()
            {
                watched.insert(folder);
                changed.notify_one();
            }
        }
        let mut versions = case.subscribe(outcome.revision);
        tokio::select! {
            () = changed.notified() => {}
            // The next pass meets any error again.
            _ = versions.next() => {}
            () = sleep(outcome.again_in.unwrap_or(PATROL)) => {}
        }
        sleep(SETTLING).await;
    }
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Invalid, format!("cannot sync {}: {cause}", path.display()))
}
