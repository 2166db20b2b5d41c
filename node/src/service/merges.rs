//! Working out a merge, from reads that the caller could make itself. The machine then checks that
//! the plan still holds, so a plan that another write has overtaken is made again.

use std::{collections::BTreeMap, time::Duration};

use blackboard_machine::{self as machine, Caller, Command};
use blackboard_proto::{
    Checked, Code, Conflict, Error, Merge, MergePlan, MergeStep, Outcome, PlanMergeRequest,
    PlanMergeResponse, ReadArtifactRequest, ReadRequest, Resolution, Value, WriteRequest,
    change::Intent,
    entry::Body,
    limits::{WRITE_BYTES, WRITE_CHANGES},
    read_request::Start,
};
use prost::Message;
use tokio::{task::spawn_blocking, time::Instant};

use super::{Holder, Service, overloaded};
use crate::{
    limits,
    three_way::{self, Choice},
};

const ADVICE: &str =
    "nothing was merged; decide for ours or theirs, after editing that side if need be";

/// What a fork has done since it was last merged.
#[derive(Default)]
struct News {
    /// The observations and findings, which come along as they are.
    copies: Vec<u64>,
    /// The newest revision of each, and its size.
    paths: BTreeMap<String, (u64, usize)>,
    bytes: usize,
    /// How far into the fork one write is sure to go, once that is known to be short of the end.
    fits_through: Option<u64>,
}

impl Service {
    pub(super) async fn merge(
        &self,
        caller: &Caller,
        write: WriteRequest,
        merge: Merge,
    ) -> Outcome {
        let deadline = Instant::now() + limits::REPLANNING;
        let with = |plan: Option<MergePlan>| {
            let merge = Merge { plan: plan.map(Into::into), ..merge.clone() };
            Checked::new(WriteRequest {
                changes: vec![Intent::Merge(merge).into()],
                ..write.clone()
            })
        };
        let is_outdated =
            |outcome: &Outcome| outcome.as_ref().is_err_and(|it| it.code() == Code::Unavailable);
        loop {
            // A receipt, or a refusal that needs no plan, comes before whatever planning would find.
            let unplanned = Command::request(caller.id(), with(None)?);
            self.barrier.wait().await?;
            let outcome = self.read(|view| machine::rehearse(view, caller, &unplanned))?;
            if !is_outdated(&outcome) {
                return outcome;
            }
            let (case_id, conversation) = (write.case_id.clone(), write.conversation.clone());
            let request =
                PlanMergeRequest { case_id, merge: Some(merge.clone().into()), conversation };
            let PlanMergeResponse { plan, conflicts, .. } =
                self.plan_merge(caller, request).await?;
            if merge.resolution() == Resolution::Fail {
                Error::of_conflicts(conflicts, ADVICE)?;
            }
            let outcome = self.write(caller, with(plan)?).await;
            if !is_outdated(&outcome) || Instant::now() >= deadline {
                return outcome;
            }
        }
    }

    pub(super) async fn dry_run(&self, caller: &Caller, request: PlanMergeRequest) -> Outcome {
        self.barrier.wait().await?;
        let mut planned = self.plan_merge(caller, request).await?;
        let steps = planned.plan.iter_mut().flat_map(|it| &mut it.steps);
        steps.flat_map(|it| &mut it.combined).for_each(Vec::clear);
        Ok(planned.into())
    }

    async fn plan_merge(
        &self,
        caller: &Caller,
        request: PlanMergeRequest,
    ) -> Result<PlanMergeResponse, Error> {
        let _slot =
            self.merge_slots.take(Holder::of(caller), 1).ok_or_else(|| overloaded("merges"))?;
        let mut planned = self.ask(caller, request.clone()).await?;
        let (merge, plan) =
            (request.merge.unwrap_or_default(), planned.plan.get_or_insert_default());
        let (fork_id, resolution) = (&merge.fork_id, merge.resolution());
        let news = self.news(caller, fork_id, plan).await?;
        let copied = |&revision| MergeStep { revision, ..MergeStep::default() };
        plan.steps = news.copies.iter().map(copied).collect();
        let mut bytes = news.bytes - news.paths.values().map(|it| it.1).sum::<usize>();
        let mut time = limits::COMPARING;
        for (path, &(revision, size)) in &news.paths {
            let (_, base) = self.value(caller, fork_id, path, plan.after_revision).await?;
            let (_, theirs) = self.value(caller, fork_id, path, revision).await?;
            if theirs == base {
                continue;
            }
            let (version, ours) =
                self.value(caller, &request.case_id, path, planned.revision).await?;
            let (choice, conflict) = self.choose(caller, [base, ours, theirs], resolution, &mut time).await.ok_or_else(|| {
                let message = format!("the texts take too long to compare, at {path:?}; write the version that you want on both sides, or merge in parts");
                Error::new(Code::TooLarge, message)
            })?;
            let (settled, combined, size) = match choice {
                Choice::Ours => (true, None, 0),
                Choice::Theirs => (false, None, size),
                Choice::Combined(text) => (false, Some(text), 0),
            };
            bytes += size + combined.as_ref().map_or(0, Vec::len);
            planned.conflicts.extend(conflict.map(|reason| Conflict {
                path: path.clone(),
                current_version: version,
                reason,
                patch: None,
            }));
            let (path, expected_version) = (path.clone(), version);
            plan.steps.push(MergeStep { revision, path, expected_version, combined, settled });
            if plan.steps.len() > WRITE_CHANGES || bytes > WRITE_BYTES {
                return Err(news.too_large());
            }
        }
        if bytes > WRITE_BYTES {
            return Err(news.too_large());
        }
        plan.steps.sort_by_key(|it| it.revision);
        Ok(planned)
    }

    async fn news(&self, caller: &Caller, fork_id: &str, plan: &MergePlan) -> Result<News, Error> {
        let (mut news, mut next) = (News::default(), Some(plan.after_revision));
        while let Some(after) = next {
            let (start, at) =
                (Some(Start::AfterRevision(after)), Some(plan.through_revision.into()));
            let request = ReadRequest { case_id: fork_id.into(), start, at, conversation: None };
            let page = self.ask(caller, request).await?;
            page.entries.into_iter().for_each(|it| news.add(it.revision, it.body));
            if news.copies.len() > WRITE_CHANGES || news.paths.len() > limits::MERGED_PATHS {
                return Err(news.too_large());
            }
            next = page.next_after_revision;
        }
        Ok(news)
    }

    /// A path's version and value at a revision, or 0 and none.
    pub(super) async fn value(
        &self,
        caller: &Caller,
        case_id: &str,
        path: &str,
        revision: u64,
    ) -> Result<(u64, Option<Value>), Error> {
        let (case_id, path, at) = (case_id.into(), path.into(), Some(revision.into()));
        match self
            .ask(caller, ReadArtifactRequest { case_id, path, at, ..Default::default() })
            .await
        {
            Ok(found) => Ok((found.version(), Some(found.into_value()))),
            Err(error) if error.code() == Code::NotFound => Ok((0, None)),
            Err(error) => Err(error),
        }
    }

    /// Comparing texts can take long, so each tenant has one thread for it, and none that serves. It
    /// takes from `time`, and gives up when that is spent.
    async fn choose(
        &self,
        caller: &Caller,
        values: [Option<Value>; 3],
        resolution: Resolution,
        time: &mut Duration,
    ) -> Option<(Choice, Option<String>)> {
        if values[0] == values[1] {
            return Some((Choice::Theirs, None));
        }
        let turn = self.comparing.lock().entry(caller.tenancy().0).or_default().clone();
        let (turn, allowed) = (turn.lock_owned().await, *time);
        let compared = spawn_blocking(move || {
            let (_turn, started) = (turn, std::time::Instant::now());
            (three_way::choose(&values, resolution, started + allowed), started.elapsed())
        });
        let (chosen, took) = compared.await.expect("comparing texts does not fail");
        *time = time.checked_sub(took)?;
        Some(chosen)
    }
}

impl News {
    fn add(&mut self, revision: u64, body: Option<Body>) {
        match body {
            Some(Body::Observation(it)) => {
                self.copies.push(revision);
                self.bytes += it.json_bytes();
            }
            Some(Body::Finding(it)) if it.finding.is_some() => {
                self.copies.push(revision);
                self.bytes += it.encoded_len();
            }
            Some(Body::Artifact(it)) => {
                let replaced = self.paths.insert(it.path, (revision, it.size as usize));
                self.bytes = self.bytes + it.size as usize - replaced.map_or(0, |it| it.1);
            }
            _ => {}
        }
        if self.copies.len() + self.paths.len() > WRITE_CHANGES || self.bytes > WRITE_BYTES {
            self.fits_through.get_or_insert(revision - 1);
        }
    }

    fn too_large(&self) -> Error {
        let part =
            self.fits_through.map_or("an earlier revision".into(), |it| format!("revision {it}"));
        let message = format!(
            "a merge is one write, of up to {WRITE_CHANGES} changes and {WRITE_BYTES} bytes; merge \
             through the fork's {part}, and then again"
        );
        Error::new(Code::TooLarge, message)
    }
}
