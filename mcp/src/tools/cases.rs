//! Observations, and a case's own affairs.

use blackboard_client::{Change, Code, Grants, Opening, Resolution, Result};
use blackboard_proto::{ListCasesRequest, Merge, change::Intent};
use blackboard_reports::{
    artifacts::Planned,
    cases::{Description, InCase, Listed, Read},
};
use serde_json::json;

use super::{Call, Target, Tool, always, if_reader};
use crate::{
    answer::{Answer, ENTRY_BYTES, RESULT_BYTES, fitting_entries, start_of},
    arguments::{arguments, invalid},
};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reads(
            "blackboard_read",
            if_reader,
            read,
            "Read a page of a case's observations and other entries. If next_after_revision is set, there are more.",
        ),
        Tool::writes(
            "blackboard_publish",
            |it| it.publish,
            publish,
            "Share a tool's result, by the blackboard_evidence_id that came with it.",
        ),
        Tool::reads(
            "entry_read",
            always,
            read_entry,
            "Read one long entry in pieces. The ID of a task, finding or message is its revision.",
        ),
        Tool::reads("case_list", if_reader, list, "List cases."),
        Tool::reads(
            "case_show",
            if_reader,
            show,
            "Show a case's goal, status, checkpoints and parent.",
        ),
        Tool::writes(
            "case_update",
            |it| it.manage,
            update,
            "Open a case with a goal (once), set its status, or name a checkpoint.",
        ),
        Tool::writes(
            "case_fork",
            Grants::forks,
            fork,
            "Start a new case from this one's observations, artifacts and findings.",
        ),
        Tool::writes(
            "case_merge",
            Grants::forks,
            merge,
            "Merge a fork's work into its parent case, all or nothing.",
        ),
    ]
}

arguments! {
    pub struct Page {
        case_id: String,
        after_revision: Option<u64>,
    }

    pub struct Publication {
        case_id: String,
        /// The case's revision as you last read it; 0 if new
        expected_revision: u64,
        evidence_id: String,
        /// Your own name for this write; keep it when you retry
        operation_id: String,
    }

    pub struct Piece {
        case_id: Option<String>,
        revision: u64,
        offset: Option<u32>,
    }

    pub struct List {
        prefix: Option<String>,
        /// As left_out gives it
        after: Option<String>,
    }

    pub struct Show {
        case_id: Option<String>,
    }

    pub struct Update {
        goal: Option<String>,
        status: Option<String>,
        checkpoint: Option<String>,
        target: Target,
    }

    pub struct Fork {
        fork_id: String,
        at_revision: Option<u64>,
        target: Target,
    }

    pub struct Merging {
        fork_id: String,
        /// Who wins a conflict; ours is the parent
        resolution: Option<Resolution>,
        dry_run: bool,
        target: Target,
    }
}

async fn read(call: Call, Page { case_id, after_revision }: Page) -> Result<Answer> {
    let mut page = call.board.case(Some(case_id)).read(after_revision.unwrap_or(0)).await?;
    let kept = fitting_entries(&page.entries, ENTRY_BYTES, RESULT_BYTES);
    if let Some(first_left_out) = page.entries.drain(kept..).next() {
        page.next_after_revision = Some(first_left_out.revision - 1);
    }
    let more = page
        .next_after_revision
        .map(|it| format!("There are more: call again with after_revision {it}."));
    let answer = Answer::of_content(Read::new(page)).leaving_out(more);
    Ok(answer.cutting("observations", ENTRY_BYTES).cutting("other_entries", ENTRY_BYTES))
}

async fn publish(call: Call, it: Publication) -> Result<Answer> {
    let target =
        Target { case_id: Some(it.case_id), operation_id: Some(it.operation_id), claim: None };
    let change = Change::evidence(it.evidence_id);
    call.record(target, |case| case.write([change]).expected_revision(it.expected_revision)).await
}

async fn read_entry(call: Call, Piece { case_id, revision, offset }: Piece) -> Result<Answer> {
    let case = call.board.case(case_id);
    let entry = match case.at(revision).newest().await {
        // Its recipient needs no right to the case.
        Err(error) if error.code() == Code::Denied => case.message(revision).await?.entry,
        found => found?,
    };
    let entry = entry.ok_or_else(|| invalid("revisions are counted from 1; give a higher one"))?;
    let whole = serde_json::to_string(&InCase::exported(entry)).expect("reports are plain data");
    let start = whole.floor_char_boundary(offset.unwrap_or(0) as usize);
    let piece = start_of(&whole[start..], RESULT_BYTES);
    let end = start + piece.len();
    let more = (end < whole.len()).then(|| format!("There is more: call again with offset {end}."));
    Ok(Answer::of_content(json!({"bytes": whole.len(), "json": piece})).leaving_out(more))
}

async fn list(call: Call, List { prefix, after }: List) -> Result<Answer> {
    let [prefix, after_case_id] = [prefix, after].map(Option::unwrap_or_default);
    let cases =
        call.board.client.list(ListCasesRequest { prefix, after_case_id, conversation: None });
    Answer::of_listing("cases", cases, |it| it.case_id.clone().into(), Listed::new).await
}

async fn show(call: Call, Show { case_id }: Show) -> Result<Answer> {
    Ok(Answer::of_content(Description::new(call.board.case(case_id).describe().await?)))
}

async fn update(call: Call, Update { goal, status, checkpoint, target }: Update) -> Result<Answer> {
    let opening = goal.map(|goal| Opening { goal, ..Opening::default() }.into());
    let changes =
        [opening, status.map(Change::status), checkpoint.map(|it| Change::checkpoint(it, None))];
    call.record(target, |case| case.write(changes.into_iter().flatten())).await
}

async fn fork(call: Call, Fork { fork_id, at_revision, target }: Fork) -> Result<Answer> {
    call.record(target, |case| at_revision.map_or(case.clone(), |it| case.at(it)).fork(fork_id))
        .await
}

async fn merge(
    call: Call,
    Merging { fork_id, resolution, dry_run, target }: Merging,
) -> Result<Answer> {
    let resolution = resolution.unwrap_or_default();
    if dry_run {
        let preview =
            call.board.case(target.case_id).merge(fork_id).resolution(resolution).dry_run().await?;
        return Ok(Answer::of_content(Planned::new(preview, resolution)));
    }
    let merge = Merge { fork_id, resolution: resolution.into(), ..Merge::default() };
    call.record(target, |case| case.write([Intent::Merge(merge).into()])).await
}
