//! Bringing a fork's entries into its parent, by a plan that the node worked out.
//!
//! Planning compares texts, which is slow and rests on a library. So the machine only checks that
//! what the plan saw still holds, and copies. A merge starts where the last one of that fork ended.

use blackboard_proto::{
    Code, Entry, Merge, MergePlan, MergeStep, Merged, PlanMergeRequest, PlanMergeResponse,
    Provenance, entry::Body,
};

use crate::{
    View,
    access::Reader,
    artifacts,
    draft::{Draft, Fact},
    failure::{Failure, refusal},
    findings, forks,
    history::History,
    ids::Position,
    keys,
    transaction::Transaction,
};

/// The revisions that a plan must cover, and the parent's that it is for. It has no steps yet.
pub fn outline(
    view: &impl View,
    reader: &Reader,
    request: &PlanMergeRequest,
) -> Result<PlanMergeResponse, Failure> {
    let merge = request.merge.as_deref().expect("a checked request has one");
    let parent = History::for_reader(view, reader, &request.case_id)?;
    let fork = fork_of(view, &parent, &merge.fork_id)?;
    let after_revision = fork.head.merged_through;
    let through_revision = fork.revision_at(view, &merge.through)?.max(after_revision);
    let plan = Some(MergePlan { after_revision, through_revision, steps: Vec::new() });
    Ok(PlanMergeResponse { plan, conflicts: Vec::new(), revision: parent.head.revision })
}

pub fn apply(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    Merge { fork_id, plan, .. }: Merge,
) -> Result<(), Failure> {
    let mut fork = fork_of(state, &draft.history, &fork_id)?;
    let (after, newest) = (fork.head.merged_through, fork.head.revision);
    let fits = |it: &MergePlan| {
        it.after_revision == after && (after..=newest).contains(&it.through_revision)
    };
    let MergePlan { through_revision, steps, .. } =
        *plan.filter(|it| fits(it)).ok_or_else(outdated)?;
    for step in steps {
        take(state, draft, &fork, through_revision, step)?;
    }
    fork.head.merged_through = through_revision;
    state.put(keys::case(fork.application, &fork_id), &fork.head);
    Ok(draft.add(Body::Merged(Merged { fork_id, through_revision }))?)
}

fn take(
    view: &impl View,
    draft: &mut Draft,
    fork: &History,
    through: u64,
    step: MergeStep,
) -> Result<(), Failure> {
    let MergeStep { revision, expected_version, combined, settled, .. } = step;
    let (merger, entry) = (draft.author, fork.at(view, revision)?.ok_or_else(outdated)?);
    let author = if combined.is_some() { merger.name.into() } else { entry.author };
    let fact = match entry.body {
        Some(body @ Body::Observation(_)) => {
            merger.require(merger.grants.publish, "publish")?;
            Fact { evidence_id: entry.evidence_id, ..body.into() }
        }
        Some(Body::Finding(mut event)) if event.finding.is_some() => {
            merger.require(merger.grants.findings, "findings")?;
            let now = findings::find(view, fork, revision, through)?.ok_or_else(outdated)?;
            (event.finding_id, event.state) = (draft.next().0, now.state);
            event.reason = now
                .moves
                .last()
                .and_then(Entry::finding)
                .map(|it| it.reason.clone())
                .unwrap_or_default();
            // Beyond the fork point, the parent's revisions are other entries.
            let references = event.finding.iter_mut().flat_map(|it| &mut it.references);
            for own in
                references.filter(|it| it.case_id.is_empty() && it.revision > fork.head.inherited())
            {
                own.case_id = fork.case_id.into();
            }
            Body::Finding(event).into()
        }
        Some(Body::Artifact(artifact)) => {
            merger.require(merger.grants.artifacts, "artifacts")?;
            let current = draft.history.value(view, &artifact.path, draft.history.head.revision)?;
            if current.map_or(0, |it| it.revision) != expected_version {
                return Err(outdated());
            }
            match combined {
                _ if settled => return Ok(()),
                Some(text) => artifacts::version(artifact.path.clone(), artifact.format(), text),
                None => {
                    let (position, all) = (Position(entry.position), 0..artifact.size);
                    let content = artifacts::content(view, fork.application, position, all)?;
                    Fact { content, ..Body::Artifact(artifact).into() }
                }
            }
        }
        _ => return Err(outdated()),
    };
    let provenance =
        Provenance { merged_by: merger.name.into(), fork_id: fork.case_id.into(), revision };
    Ok(draft.add(Fact { author: Some(author), provenance: Some(provenance.into()), ..fact })?)
}

fn fork_of<'a>(
    view: &impl View,
    parent: &History,
    fork_id: &'a str,
) -> Result<History<'a>, Failure> {
    let fork = forks::other(view, parent.application, "the fork", fork_id)?;
    if fork.head.origin.as_ref().is_none_or(|it| it.parent_id != parent.case_id) {
        let message = format!("{fork_id:?} is not a fork of this case; merge it into its parent");
        return Err(refusal(Code::Invalid, message));
    }
    Ok(fork)
}

/// The node then plans again.
fn outdated() -> Failure {
    refusal(Code::Unavailable, "the cases changed while the merge was worked out; try again")
}
