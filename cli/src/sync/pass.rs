//! One pass: deciding for each path which side changed, and carrying that over.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::PathBuf,
    time::{Duration, Instant},
};

use blackboard_client::{Artifacts, Case, Code, Error, Expect, Format, Result, StreamExt};
use futures::stream;
use itertools::Itertools;

use super::{
    Notice, Options,
    folder::{self, Folder, OWN},
    memory::{Known, Memory},
    scan::{self, Scan},
    unusable,
};
use crate::{input, output::Output};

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

pub struct Outcome {
    pub revision: u64,
    pub folders: BTreeSet<(PathBuf, u64)>,
    /// Set if something is left for another pass.
    pub again_in: Option<Duration>,
    /// Why a path was refused or could not be written, if one was.
    pub failure: Option<Error>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// It comes first, since it may make room for another path.
    Remove,
    Forget,
    Fetch,
    Send(Option<u64>),
    Delete(u64),
}

/// What the two sides now agree on, and what to tell.
type Done = (Option<Known>, Option<(&'static str, String)>);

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
        self.scan = Scan::of(&self.folder, &self.memory.withheld, &self.scan);
        self.folder.check().map_err(|it| self.unusable(it))?;
        let (mut steps, mut obstacles) = self.plan(&board);
        let mut again_in = self.hold_deletions(&mut steps);
        if steps.iter().any(|(step, path)| *step <= Step::Fetch && scan::is_rules(path)) {
            self.memory.withheld.extend(self.scan.ignored(&self.folder));
            self.memory.store_withheld(&self.folder).map_err(|it| self.unusable(it))?;
        }

        let mut outcomes = Vec::new();
        for wave in steps.chunk_by(|a, b| (a.0 == Step::Remove) == (b.0 == Step::Remove)) {
            let taken =
                stream::iter(wave).map(async |(step, path)| (path, self.take(*step, path).await));
            outcomes.extend(taken.buffered(TRANSFERS_AT_ONCE).collect::<Vec<_>>().await);
        }
        let mut failure = None;
        for (path, outcome) in outcomes {
            match outcome {
                Ok((known, news)) => {
                    self.agree(path, known);
                    // A copy that was kept goes to the board in the next pass.
                    if news.as_ref().is_some_and(|it| it.0 == "conflict") {
                        again_in = Some(Duration::ZERO);
                    }
                    news.into_iter().for_each(|(action, detail)| self.tell(action, path, detail));
                }
                // The other side moved meanwhile.
                Err(error) if matches!(error.code(), Code::Conflict | Code::NotFound) => {
                    again_in = Some(Duration::ZERO);
                }
                Err(error) => {
                    obstacles.insert(notice("failed", path, &error.message));
                    failure = Some(error);
                }
            }
        }
        if !steps.is_empty() {
            self.memory.store_agreed(&self.folder).map_err(|it| self.unusable(it))?;
        }
        obstacles.difference(&self.told).for_each(|it| self.output.print(it));
        self.told = obstacles;
        Ok(Outcome {
            revision: cursor.after,
            folders: self.scan.folders.clone(),
            again_in,
            failure,
        })
    }

    fn check_case(&mut self, history_id: u64) -> Result<()> {
        let (case_id, history) =
            self.memory.agreed.case.get_or_insert((self.case.id().into(), history_id));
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

    /// The steps in their order, and what stands in the way of other paths.
    fn plan(&self, board: &BTreeMap<&str, u64>) -> (Vec<(Step, String)>, BTreeSet<Notice>) {
        let agreed = &self.memory.agreed.files;
        let skipped = self.scan.skipped.iter().map(|(path, cause)| notice("skipped", path, cause));
        let (mut steps, mut obstacles) = (Vec::new(), skipped.collect::<BTreeSet<_>>());
        let here = agreed.keys().chain(self.scan.paths()).map(String::as_str);
        for path in board.keys().copied().chain(here).unique() {
            let (known, version, hash) =
                (agreed.get(path), board.get(path).copied(), self.scan.hash(path));
            let is_newer = version != known.map(|it| it.version);
            let is_edited = hash != known.map(|it| &*it.hash);
            let is_barred = scan::is_reserved(path) || hash.is_none() && !self.folder.lacks(path);
            let step = match (version, hash) {
                _ if !is_newer && (is_barred || !is_edited) => continue,
                (Some(_), _) if is_barred => {
                    let cause =
                        "the board has it, and here its path is ignored, reserved or a link";
                    obstacles.insert(notice("skipped", path, cause));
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
        (steps, obstacles)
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

    async fn take(&self, step: Step, path: &str) -> Result<Done> {
        let (artifact, known) = (self.case.artifact(path), self.memory.agreed.files.get(path));
        let (known_hash, on_disk) = (known.map(|it| &*it.hash), |it| self.unusable_file(it));
        let conflict =
            |kept| ("conflict", format!("both sides changed it; yours is kept as {kept}"));
        Ok(match step {
            Step::Forget => (None, None),
            Step::Remove => {
                let kept =
                    self.folder.remove(path, known_hash.unwrap_or_default()).map_err(on_disk)?;
                (
                    None,
                    Some(kept.map_or(("removed", "it was deleted on the board".into()), conflict)),
                )
            }
            Step::Fetch => {
                let found = artifact.read().await?;
                let author = found.entry.as_ref().map(|it| it.author.clone()).unwrap_or_default();
                let (version, value) = (found.version(), found.into_value());
                let (hash, json) = (folder::hash(&value.content), value.format == Format::Json);
                let news = match self.scan.hash(path) == Some(&hash) {
                    true => None,
                    false => {
                        let kept =
                            self.folder.put(path, &value.content, known_hash).map_err(on_disk)?;
                        Some(kept.map_or(
                            ("fetched", format!("version {version}, by {author}")),
                            conflict,
                        ))
                    }
                };
                (Some(Known { version, hash, json }), news)
            }
            Step::Send(replaced) => {
                let content = self.folder.read(path).map_err(on_disk)?;
                let hash = folder::hash(&content);
                let value = input::guess(path, content, known.is_some_and(|it| it.json));
                let (json, expect) =
                    (value.format == Format::Json, replaced.map_or(Expect::New, Expect::Version));
                let version = artifact.write(expect, value).await?.revision;
                let news = match (replaced, known) {
                    (None, Some(_)) => (
                        "conflict",
                        format!("it was deleted on the board; yours is version {version}"),
                    ),
                    _ => ("sent", format!("version {version}")),
                };
                (Some(Known { version, hash, json }), Some(news))
            }
            Step::Delete(version) => {
                let revision = artifact.delete(Expect::Version(version)).await?.revision;
                (None, Some(("deleted", format!("at revision {revision}"))))
            }
        })
    }

    fn agree(&mut self, path: &str, known: Option<Known>) {
        match known {
            Some(known) => self.memory.agreed.files.insert(path.into(), known),
            None => self.memory.agreed.files.remove(path),
        };
    }

    fn tell(&self, action: &'static str, path: &str, detail: String) {
        self.output.print(&notice(action, path, &detail));
    }

    fn unusable(&self, cause: io::Error) -> Error {
        unusable(&self.folder.path, cause)
    }

    /// A file that came or went since the scan is a matter for the next pass.
    fn unusable_file(&self, cause: io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists => {
                Error::new(Code::Conflict, cause.to_string())
            }
            _ => self.unusable(cause),
        }
    }
}

fn notice(action: &'static str, path: &str, detail: &str) -> Notice {
    Notice { action, path: path.into(), detail: detail.into() }
}
