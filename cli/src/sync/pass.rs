//! One pass: deciding for each path which side changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::PathBuf,
    time::{Duration, Instant},
};

use blackboard_client::{Artifacts, Case, Code, Error, Result, StreamExt};
use futures::stream;
use itertools::Itertools;

use super::{
    Notice, Options,
    folder::{Folder, OWN},
    memory::Memory,
    rules::{self, Rules},
    scan::Scan,
    steps::{Place, Step},
    unusable,
};
use crate::output::Output;

/// Files count as deleted once no more have gone for this long. An editor that saves by renaming
/// is done by then, and so is `rm -r`.
const DELETION_QUIET: Duration = Duration::from_secs(1);
/// Deletions within this time count as one toward "most of the files".
const DELETION_SPELL: Duration = Duration::from_secs(60);
const TRANSFERS_AT_ONCE: usize = 16;

pub struct Mirror {
    case: Case,
    folder: Folder,
    memory: Memory,
    options: Options,
    output: Output,
    scan: Scan,
    /// The files that the last pass found missing, and since when they have been just those.
    missing: (Vec<String>, Instant),
    deleted_at: Vec<Instant>,
    /// The obstacles of the last pass, which are not told again.
    told: BTreeSet<Notice>,
}

#[derive(Default)]
pub struct Outcome {
    pub revision: u64,
    pub folders: BTreeSet<(PathBuf, u64)>,
    /// Set if something is left for another pass.
    pub again_in: Option<Duration>,
    /// Why a path was refused or could not be written, if one was.
    pub failure: Option<Error>,
    obstacles: BTreeSet<Notice>,
}

impl Mirror {
    pub fn new(
        case: Case,
        folder: Folder,
        memory: Memory,
        options: Options,
        output: Output,
    ) -> Self {
        let (scan, missing) = (Scan::default(), (Vec::new(), Instant::now()));
        let (deleted_at, told) = Default::default();
        Self { case, folder, memory, options, output, scan, missing, deleted_at, told }
    }

    pub async fn pass(&mut self) -> Result<Outcome> {
        let Artifacts { entries, cursor } = self.case.artifacts("").await?;
        self.check_case(cursor.history_id)?;
        let board: BTreeMap<_, _> = (entries.iter())
            .filter_map(|it| Some((it.artifact()?.path.as_str(), it.revision)))
            .collect();
        let mut outcome = Outcome { revision: cursor.after, ..Outcome::default() };
        let is_for_rules =
            |(step, path): &(Step, String)| *step <= Step::Fetch && rules::is_file_of_rules(path);
        let mut steps = self.plan(&board, &mut outcome)?;
        // New rules decide what else takes part.
        if steps.iter().any(is_for_rules) {
            steps.retain(is_for_rules);
            self.take(&steps, &mut outcome).await?;
            steps = self.plan(&board, &mut outcome)?;
            steps.retain(|it| !is_for_rules(it));
        }
        self.folder.was_empty = false;
        outcome.again_in =
            self.hold_deletions(&mut steps).into_iter().chain(outcome.again_in).min();
        for wave in steps.chunk_by(|a, b| (a.0 == Step::Remove) == (b.0 == Step::Remove)) {
            self.take(wave, &mut outcome).await?;
        }
        self.memory.tidy(&self.folder).map_err(|it| self.unusable(it))?;
        outcome.obstacles.difference(&self.told).for_each(|it| self.output.print(it));
        self.told = std::mem::take(&mut outcome.obstacles);
        Ok(Outcome { folders: self.scan.folders.clone(), ..outcome })
    }

    fn check_case(&self, history_id: u64) -> Result<()> {
        let (case_id, history) = &self.memory.case;
        let (code, other) = match (case_id == self.case.id(), *history == history_id) {
            (true, true) => return Ok(()),
            (false, _) => (Code::Invalid, format!("the case {case_id:?}")),
            (true, false) => (
                Code::HistoryChanged,
                "this case in another cluster or application, or before a restore".into(),
            ),
        };
        let message =
            format!("the folder mirrors {other}; use another, or delete its {OWN} to start afresh");
        Err(Error::new(code, message))
    }

    /// Scans the folder, and returns the steps in their order.
    fn plan(
        &mut self,
        board: &BTreeMap<&str, u64>,
        outcome: &mut Outcome,
    ) -> Result<Vec<(Step, String)>> {
        self.scan = Scan::of(&self.folder, &self.scan);
        self.folder.check().map_err(|it| self.unusable(it))?;
        let (agreed, mut rules, mut steps) =
            (&self.memory.files, Rules::of(&self.folder.path), Vec::new());
        let skipped: BTreeMap<_, _> =
            self.scan.skipped.iter().map(|(path, cause)| (&**path, &**cause)).collect();
        outcome
            .obstacles
            .extend(skipped.iter().map(|(path, cause)| notice("skipped", path, cause)));
        let here = agreed.keys().chain(self.scan.paths()).map(String::as_str);
        for path in board.keys().copied().chain(here).unique() {
            let (known, version, hash) =
                (agreed.get(path), board.get(path).copied(), self.scan.hash(path));
            let is_newer = version != known.map(|it| it.version);
            let is_edited = hash != known.map(|it| &*it.hash);
            let step = match (version, hash) {
                _ if !is_newer && !is_edited || skipped.contains_key(path) => continue,
                (Some(_), None) if rules.leave_out(path) || !self.folder.lacks(path) => {
                    let cause = "the board has it, and here its path is ignored or out of reach";
                    outcome.obstacles.insert(notice("skipped", path, cause));
                    continue;
                }
                (Some(_), _) if is_newer => Step::Fetch,
                (Some(version), None) => Step::Delete(version),
                (None, None) => Step::Forget,
                (None, Some(_)) if !is_edited => Step::Remove,
                (version, Some(_)) => Step::Send(version),
            };
            steps.push((step, path.to_owned()));
        }
        steps.sort();
        Ok(steps)
    }

    /// Puts deletions off until they have stopped. If most of the files are then gone, it fetches
    /// them again instead. Returns how long to wait.
    fn hold_deletions(&mut self, steps: &mut Vec<(Step, String)>) -> Option<Duration> {
        let is_deletion = |step: &Step| matches!(step, Step::Delete(_));
        let missing =
            steps.iter().filter(|it| is_deletion(&it.0)).map(|it| it.1.clone()).collect_vec();
        let count = missing.len();
        if missing != self.missing.0 {
            self.missing = (missing, Instant::now());
        }
        let wait = DELETION_QUIET.checked_sub(self.missing.1.elapsed());
        if count == 0 || wait.is_some() {
            steps.retain(|it| !is_deletion(&it.0));
            return wait.filter(|_| count > 0);
        }
        self.missing.0.clear();
        self.deleted_at.retain(|it| it.elapsed() < DELETION_SPELL);
        let (gone, left) = (count + self.deleted_at.len(), self.scan.paths().count());
        if gone <= left || self.options.allow_mass_deletion {
            self.deleted_at.extend(vec![Instant::now(); count]);
            return None;
        }
        steps.iter_mut().filter(|it| is_deletion(&it.0)).for_each(|it| it.0 = Step::Fetch);
        let detail = format!(
            "most of the files are gone, so {count} are fetched again; to delete them on the board, \
             use --once --allow-mass-deletion"
        );
        self.tell("kept", ".", detail);
        None
    }

    async fn take(&mut self, steps: &[(Step, String)], outcome: &mut Outcome) -> Result<()> {
        let Self { case, folder, memory, scan, .. } = &*self;
        let take = async |(step, path): &(Step, String)| {
            let (artifact, known, found) =
                (case.artifact(path), memory.files.get(path), scan.hash(path));
            let place =
                Place { folder, artifact, path, known, found, takes_any_rules: folder.was_empty };
            let (known, news) = place.take(*step).await?;
            memory.note(path, &known).map_err(|it| self.unusable(it))?;
            let is_conflict = news.as_ref().is_some_and(|it| it.0 == "conflict");
            news.into_iter().for_each(|(action, detail)| self.tell(action, path, detail));
            Ok::<_, Error>((known, is_conflict))
        };
        let taken: Vec<_> =
            stream::iter(steps).map(take).buffered(TRANSFERS_AT_ONCE).collect().await;
        for ((_, path), taken) in steps.iter().zip(taken) {
            match taken {
                Ok((known, is_conflict)) => {
                    self.memory.learn(path, known);
                    // A copy that was kept goes to the board in the next pass.
                    outcome.again_in = is_conflict.then_some(Duration::ZERO).or(outcome.again_in);
                }
                // The other side moved meanwhile.
                Err(error) if matches!(error.code(), Code::Conflict | Code::NotFound) => {
                    outcome.again_in = Some(Duration::ZERO);
                }
                Err(error) => {
                    outcome.obstacles.insert(notice("failed", path, &error.message));
                    outcome.failure = Some(error);
                }
            }
        }
        Ok(())
    }

    fn tell(&self, action: &'static str, path: &str, detail: String) {
        self.output.print(&notice(action, path, &detail));
    }

    fn unusable(&self, cause: io::Error) -> Error {
        unusable(&self.folder.path, cause)
    }
}

fn notice(action: &'static str, path: &str, detail: &str) -> Notice {
    Notice { action, path: path.into(), detail: detail.into() }
}
