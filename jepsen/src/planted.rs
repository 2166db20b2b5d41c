//! Bugs that the checkers must catch. Each is a few replacements in a copy of the source, built in a
//! folder of its own, so no flag or feature could put one into a shipped program.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::{host, nemesis::Fault, run::Trial};

const DURATION: Duration = Duration::from_secs(15);

struct Bug {
    name: &'static str,
    breaks: &'static str,
    faults: &'static [Fault],
    /// A file, a text that it holds once, and what takes its place.
    edits: &'static [(&'static str, &'static str, &'static str)],
}

const BUGS: [Bug; 8] = [
    Bug {
        name: "no-sync",
        breaks: "Durable",
        faults: &[Fault::PowerCutAll],
        edits: &[(
            "node/src/storage/log/segment.rs",
            "self.file.sync_data()?;",
            "if self.syncs == 0 { self.file.sync_data()?; }",
        )],
    },
    Bug {
        name: "no-quorum-check",
        breaks: "Linearizable",
        faults: &[Fault::IsolatedLeader],
        edits: &[(
            "node/src/cluster/leader.rs",
            "pub async fn confirm_leadership(&self) -> Option<u64> {",
            "pub async fn confirm_leadership(&self) -> Option<u64> {
                if self.leads() { return Some(self.state.applied().index); }",
        )],
    },
    Bug {
        name: "forgotten-operation-ids",
        breaks: "Once",
        faults: &[Fault::DroppedReplies],
        edits: &[(
            "node/machine/src/cases.rs",
            "if case.may_have_receipt(operation)",
            "if case.may_have_receipt(operation) && case.revision < 50",
        )],
    },
    Bug {
        name: "revision-checked-early",
        breaks: "One winner",
        faults: &[Fault::Delay],
        edits: &[
            (
                "node/src/service/write.rs",
                "let (index, mut outcome) = loop {",
                "self.barrier.wait().await?;
                if let Err(refusal) = self.read(|view| machine::rehearse(view, caller, &command))? {
                    return Err(refusal);
                }
                if let Some(machine::Action::Request(request)) = &mut command.action
                    && let Some(Operation::Write(write)) = &mut request.operation
                {
                    write.expected_revision = Some(u64::MAX);
                }
                let (index, mut outcome) = loop {",
            ),
            (
                "node/machine/src/cases.rs",
                "expected != current",
                "expected != current && expected != u64::MAX",
            ),
        ],
    },
    Bug {
        name: "version-unchecked",
        breaks: "No lost edit",
        faults: &[Fault::Delay],
        edits: &[(
            "node/machine/src/artifacts.rs",
            "if expected == current_version",
            "if expected == current_version || expected > 0",
        )],
    },
    Bug {
        name: "holder-by-name",
        breaks: "Fenced",
        faults: &[Fault::Delay],
        edits: &[(
            "node/machine/src/tasks/claims.rs",
            "task.claim == claim.revision",
            "task.claim >= claim.revision",
        )],
    },
    Bug {
        name: "skipped-entry",
        breaks: "No missed wake-up",
        faults: &[Fault::Partition],
        edits: &[(
            "node/machine/src/feed.rs",
            "let cursor = Cursor { scope, after,",
            "let after = after + u64::from(entries.len() > 50);
            let cursor = Cursor { scope, after,",
        )],
    },
    Bug {
        name: "no-scrub",
        breaks: "Erased and revoked",
        faults: &[Fault::Kill],
        edits: &[(
            "node/src/cluster/scrub.rs",
            "try_join!(self.scrub(),",
            "try_join!(async { if finished == 0 { self.scrub().await } else { Ok(()) } },",
        )],
    },
];

/// Returns whether each of the bugs with these names, or with no names of all, was caught.
pub async fn catch(names: &[String], out: &Path) -> Result<bool> {
    let known = BUGS.iter().map(|bug| bug.name).join(", ");
    let find = |name| {
        BUGS.iter().find(|it| it.name == name).with_context(|| format!("the bugs are {known}"))
    };
    let bugs: Vec<_> = if names.is_empty() {
        BUGS.iter().collect()
    } else {
        names.iter().map(find).try_collect()?
    };
    host::prepare(bugs.iter().flat_map(|bug| bug.faults).copied().collect())?;
    let mut all_caught = true;
    for bug in bugs {
        eprintln!("building a node with the bug {}", bug.name);
        let program = Some(bug.build(&out.join("planted"))?);
        let trial =
            Trial { seed: 1, nodes: 3, duration: DURATION, faults: bug.faults.into(), program };
        let verdict = trial.run(&out.join(bug.name)).await?;
        let caught = verdict.failures().any(|finding| finding.promise == bug.breaks);
        println!(
            "{verdict}\n{}: {} by {}\n",
            bug.name,
            if caught { "caught" } else { "NOT CAUGHT" },
            bug.breaks
        );
        all_caught &= caught;
    }
    Ok(all_caught)
}

impl Bug {
    fn build(&self, folder: &Path) -> Result<PathBuf> {
        let (source, target) = (folder.join("source"), std::path::absolute(folder.join("target"))?);
        let is_source = |name: &std::ffi::OsStr| name != "target" && name != ".git";
        let files = WalkDir::new(workspace()).into_iter();
        for file in files.filter_entry(|it| {
            is_source(it.file_name()) && !target.starts_with(it.path()) || it.depth() == 0
        }) {
            let file = file?;
            let relative = file.path().strip_prefix(workspace())?;
            let copy = source.join(relative);
            if file.file_type().is_dir() {
                fs::create_dir_all(copy)?;
                continue;
            }
            // An unchanged file keeps its time, which spares cargo from building it again.
            let content = self.plant(relative, fs::read(file.path())?)?;
            if fs::read(&copy).ok().as_ref() != Some(&content) {
                fs::write(copy, content)?;
            }
        }
        // The copy outlasts a run, and so may hold files that have since been moved.
        for copy in
            WalkDir::new(&source).into_iter().flatten().filter(|it| it.file_type().is_file())
        {
            if !workspace().join(copy.path().strip_prefix(&source)?).exists() {
                fs::remove_file(copy.path())?;
            }
        }
        let mut cargo = Command::new("cargo");
        cargo.args([
            "build",
            "--offline",
            "--locked",
            "--package",
            "blackboard-node",
            "--target-dir",
        ]);
        host::output(cargo.arg(&target).current_dir(source))?;
        Ok(target.join("debug/blackboard-node"))
    }

    fn plant(&self, file: &Path, mut content: Vec<u8>) -> Result<Vec<u8>> {
        for (_, sound, flawed) in self.edits.iter().filter(|edit| Path::new(edit.0) == file) {
            let text = String::from_utf8(content)?;
            ensure!(text.matches(sound).count() == 1, "{file:?} should hold {sound:?} once");
            content = text.replace(sound, flawed).into();
        }
        Ok(content)
    }
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate lies in the workspace")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bug_still_fits_the_source() {
        for bug in &BUGS {
            for (file, ..) in bug.edits {
                let sound = fs::read(workspace().join(file)).unwrap();
                assert_ne!(bug.plant(Path::new(file), sound.clone()).unwrap(), sound);
            }
        }
    }
}
