//! What the verbs for artifacts, and for a case's own affairs, past and forks do.

use std::io;

use blackboard_client::{
    Case, Change, Code, Error, Expect, Moment, Opening, Resolution, Result, StreamExt,
};

use crate::{
    arguments::artifacts::{ArtifactVerb, CaseVerb, Merge, Sharing},
    input, output,
    reports::{
        artifacts::{Difference, Planned, Replayed, Row},
        cases::{Description, Recorded},
    },
    shell::Shell,
    sync,
};

pub async fn run(verb: Sharing, shell: &Shell) -> Result<()> {
    match verb {
        Sharing::Artifact(verb) => artifact(verb, shell).await,
        Sharing::Case(CaseVerb::Open { case, goal, metadata, lifetime }) => {
            let metadata = metadata.map(|it| input::compact("--metadata", &it)).transpose()?;
            let (metadata_json, lifetime_ms) =
                (metadata.unwrap_or_default(), lifetime.unwrap_or(0));
            shell.change(case, Opening { goal, metadata_json, lifetime_ms }.into()).await
        }
        Sharing::Case(CaseVerb::Status { case, status }) => {
            shell.change(case, Change::status(status)).await
        }
        Sharing::Case(CaseVerb::Show(case)) => {
            shell.output.print(&Description::new(shell.view(case)?.describe().await?));
            Ok(())
        }
        Sharing::Checkpoint { case, name, revision } => {
            shell.change(case, Change::checkpoint(name, revision)).await
        }
        Sharing::Replay { case, after_revision, step } => {
            replay(shell, &shell.view(case)?, after_revision, step).await
        }
        Sharing::Fork { parent, fork, operation, fence } => {
            shell.send(operation.name(fence.guard(shell.view(parent)?.fork(fork)))).await
        }
        Sharing::Merge(it) => merge(shell, it).await,
        Sharing::Sync(it) => {
            let options =
                sync::Options { once: it.once, allow_mass_deletion: it.allow_mass_deletion };
            sync::run(
                shell.agent(it.conversation)?.case(it.case),
                &it.folder,
                options,
                shell.output,
            )
            .await
        }
    }
}

async fn artifact(verb: ArtifactVerb, shell: &Shell) -> Result<()> {
    let output = shell.output;
    match verb {
        ArtifactVerb::Write { case, path, guard, text, file, format, new: _ } => {
            let value = input::value(&path, text, file.as_deref(), format)?;
            shell.change(case, Change::put(path, guard.expect(), value)).await?;
        }
        ArtifactVerb::Patch(it) => {
            let expect = it.expected_version.map_or(Expect::Anything, Expect::Version);
            let change = Change::patch(&it.path, expect, input::patches(&it)?);
            shell.change(it.case, change).await?;
        }
        ArtifactVerb::Delete { case, path, guard } => {
            shell.change(case, Change::delete(path, guard.expect())).await?;
        }
        ArtifactVerb::Read { case, path, offset, length } => {
            let range = offset..offset.saturating_add(length.unwrap_or(u64::MAX));
            let version = shell.view(case)?.artifact(path).read_range(range).await?;
            match output.json {
                true => output.print(&Row::with_content(version)),
                false => output::write_content(&version.content),
            }
        }
        ArtifactVerb::List { case, prefix } => {
            let entries = shell.view(case)?.artifacts(&prefix).await?.entries;
            entries.into_iter().for_each(|it| output.print(&Row::new(it)));
        }
        ArtifactVerb::History { case, path } => {
            let mut versions = shell.view(case)?.artifact(&path).history().peekable();
            if std::pin::Pin::new(&mut versions).peek().await.is_none() {
                return Err(no_artifact(&path));
            }
            output.print_each(versions.boxed(), Row::new).await?;
        }
        ArtifactVerb::Diff { case, path, from } => {
            let artifact = shell.view(case)?.artifact(&path);
            // A write that lands meanwhile must not shift what is compared.
            let later =
                artifact.history().next().await.ok_or_else(|| no_artifact(&path))??.revision;
            let from = from.unwrap_or_else(|| Moment::from(later - 1));
            let diff = artifact.at(later).diff(from).await?;
            match output.json {
                true => output.print(&Difference { diff }),
                false => output::write_content(diff.as_bytes()),
            }
        }
    }
    Ok(())
}

async fn replay(shell: &Shell, case: &Case, after_revision: u64, step: bool) -> Result<()> {
    let (case, mut next) = (case.at(case.describe().await?.revision), Some(after_revision));
    while let Some(after) = next {
        let page = case.read(after).await?;
        for entry in &page.entries {
            let diff = match entry.artifact() {
                Some(it) => {
                    Some(case.at(entry.revision).artifact(&it.path).diff(entry.revision - 1).await?)
                }
                None => None,
            };
            shell.output.print(&Replayed::new(entry, diff));
            if step && entry.revision < page.revision && io::stdin().lines().next().is_none() {
                return Ok(());
            }
        }
        next = page.next_after_revision;
    }
    Ok(())
}

async fn merge(shell: &Shell, it: Merge) -> Result<()> {
    let resolution = match (it.ours, it.theirs) {
        (true, _) => Resolution::Ours,
        (_, true) => Resolution::Theirs,
        _ => Resolution::Fail,
    };
    let parent = shell.agent(it.parent.conversation)?.case(it.parent.case);
    let mut merge = parent.merge(it.fork).resolution(resolution);
    if let Some(moment) = it.through {
        merge = merge.through(moment);
    }
    if let Some(operation_id) = it.parent.operation.operation_id {
        merge = merge.operation_id(operation_id);
    }
    if let Some(claim) = &it.parent.fence.claim {
        merge = merge.under(claim);
    }
    match it.dry_run {
        true => shell.output.print(&Planned::new(merge.dry_run().await?, resolution)),
        false => shell.output.print(&Recorded::new(merge.await?)),
    }
    Ok(())
}

fn no_artifact(path: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no artifact {path:?}; check the name"))
}
