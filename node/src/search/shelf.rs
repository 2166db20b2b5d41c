//! The place of one index, which is opened when it is needed and made again when it is damaged.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Weak},
};

use blackboard_machine::{self as machine, ApplicationId, Fault, Searchable, Source};
use blackboard_search::{Document, Index, Progress, Snapshot, Text, contain};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    task::{spawn_blocking, yield_now},
    time::Instant,
};

use super::{Contents, Indexes};
use crate::{folder, limits, monitor, storage::at_low_priority};

/// Why an index could not go on.
#[derive(Debug, thiserror::Error)]
pub enum Setback {
    /// The state's own trouble, which stops the node.
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("{0}")]
    Passing(String),
}

pub struct Shelf {
    indexes: Weak<Indexes>,
    name: String,
    folder: PathBuf,
    application: ApplicationId,
    contents: Contents,
    /// Held while the index or its folder changes.
    index: tokio::sync::Mutex<Option<Index>>,
    /// Held for a whole step, which may wait long for embeddings. An erasure does not wait for this.
    stepping: tokio::sync::Mutex<()>,
    snapshot: watch::Sender<Option<Snapshot>>,
    pub(super) condition: Mutex<Condition>,
}

#[derive(Clone, Default)]
pub(super) struct Condition {
    pub progress: Progress,
    pub used_at: Option<Instant>,
    pub searched_at: Option<Instant>,
    pub checked_at: Option<Instant>,
    /// Why the last step failed, and when.
    pub setback: Option<(String, Instant)>,
}

impl Condition {
    pub fn is_check_due(&self) -> bool {
        self.checked_at.is_none_or(|it| it.elapsed() > limits::INDEX_CHECK)
    }
}

impl Shelf {
    pub(super) fn new(
        indexes: &Arc<Indexes>,
        name: String,
        application: ApplicationId,
        contents: Contents,
    ) -> Arc<Self> {
        let folder = indexes.folder.join(&name);
        let progress = Index::progress_in(&folder).unwrap_or_default();
        Arc::new(Self {
            indexes: Arc::downgrade(indexes),
            name,
            folder,
            application,
            contents,
            index: Default::default(),
            stepping: Default::default(),
            snapshot: Default::default(),
            condition: Mutex::new(Condition { progress, ..Condition::default() }),
        })
    }

    /// The index, once it has every entry up to `position`. Dropping this stops it after its step.
    pub async fn reach(self: &Arc<Self>, position: u64) -> Result<Snapshot, Setback> {
        self.condition.lock().searched_at = Some(Instant::now());
        loop {
            if let Some(snapshot) = self.snapshot().filter(|it| it.position >= position) {
                return Ok(snapshot);
            }
            self.step(position).await?;
        }
    }

    /// As far as it has got, if it is open.
    pub fn snapshot(&self) -> Option<Snapshot> {
        self.snapshot.borrow().clone()
    }

    /// Takes in some entries, unless it has reached `position` by its turn.
    pub(super) async fn step(self: &Arc<Self>, position: u64) -> Result<(), Setback> {
        let (this, (sender, outcome)) = (self.clone(), tokio::sync::oneshot::channel());
        // Once begun it must end, whether or not the searcher still waits.
        tokio::spawn(async move {
            let _turn = this.stepping.lock().await;
            if sender.is_closed() {
                return;
            }
            let recent = this
                .condition
                .lock()
                .setback
                .clone()
                .filter(|it| it.1.elapsed() < limits::INDEXING_RETRY);
            let outcome = match recent {
                _ if this.snapshot().is_some_and(|it| it.position >= position) => Ok(()),
                Some((cause, _)) => Err(Setback::Passing(cause)),
                None => this.take_in().await.inspect_err(|it| this.note(it)),
            };
            let _ = sender.send(outcome);
        });
        outcome.await.map_err(|_| Setback::Passing("the node is stopping".into()))?
    }

    /// Takes out every case that is erased by now.
    pub(super) async fn erase(self: &Arc<Self>) -> Result<(), Fault> {
        let Some(indexes) = self.indexes.upgrade() else { return Ok(()) };
        loop {
            let mut index = self.index.lock().await;
            let (mut through, mut case_ids) = (self.condition.lock().progress.erased, Vec::new());
            while case_ids.len() < limits::INDEX_ERASURES {
                let page =
                    indexes.read(|view| machine::erasures(view, self.application, through))?;
                let Some(last) = page.last() else { break };
                through = last.0;
                case_ids.extend(page.into_iter().map(|it| it.1));
                yield_now().await;
            }
            if case_ids.is_empty() {
                return Ok(());
            }
            // If it fails, the whole folder is gone, which does as well.
            let erase = move |open: Index| open.erase(case_ids.into_iter(), through);
            if let Err(setback) = self.change(&mut index, erase).await {
                self.note(&setback);
                return self.remove_folder(&mut index).await;
            }
        }
    }

    /// For an index that a search has found damaged.
    pub async fn condemn(&self) -> Result<(), Fault> {
        metrics::counter!(monitor::INDEXES_DISCARDED).increment(1);
        self.discard().await
    }

    pub(super) async fn discard(&self) -> Result<(), Fault> {
        self.remove_folder(&mut *self.index.lock().await).await
    }

    pub(super) async fn close(&self) {
        self.close_held(&mut *self.index.lock().await).await;
    }

    async fn take_in(self: &Arc<Self>) -> Result<(), Setback> {
        let indexes = self
            .indexes
            .upgrade()
            .ok_or_else(|| Setback::Passing("the node is stopping".into()))?;
        let mut index = self.index.lock().await;
        if index.is_none() {
            self.check_wanted(&indexes)?;
            let _step = indexes.steps.acquire().await;
            // A damaged one is thrown away, and the second try makes an empty one.
            if let Err(setback) = self.change(&mut index, Ok).await {
                tracing::warn!(index = self.name, "making the search index again: {setback}");
                self.change(&mut index, Ok).await?;
            }
            tokio::spawn(indexes.clone().close_least_used());
            return Ok(());
        } else if indexes.space.own.lock().is_short() {
            return Err(Setback::Passing("this node's disk is nearly full".into()));
        }
        drop(index);
        let before = self.condition.lock().progress;
        let (_step, documents, reached) = match &indexes.endpoint {
            Some(endpoint) if self.contents == Contents::Meanings => {
                let (sources, reached) =
                    self.sources(&indexes, before.indexed, limits::EMBEDDING_STEP_BYTES).await?;
                let documents = endpoint.documents(sources).await.map_err(Setback::Passing)?;
                (
                    None,
                    Box::new(documents.into_iter()) as Box<dyn Iterator<Item = _> + Send>,
                    reached,
                )
            }
            _ => {
                let step = indexes.steps.acquire().await;
                let (sources, reached) =
                    self.sources(&indexes, before.indexed, limits::INDEXING_STEP_BYTES).await?;
                let document = |it: Source| {
                    Document::of_words(&it.entry, &Text::of(&it.entry, it.content), &it.links)
                };
                (Some(step), Box::new(sources.into_iter().filter_map(document)) as _, reached)
            }
        };
        let mut index = self.index.lock().await;
        self.check_wanted(&indexes)?;
        // After an erasure or a discard meanwhile, these may be the wrong entries.
        let add = move |mut open: Index| match open.progress() == before {
            true => open.add(documents, reached).map(|()| open),
            false => Ok(open),
        };
        self.change(&mut index, add).await
    }

    fn check_wanted(&self, indexes: &Indexes) -> Result<(), Setback> {
        let name = |it: Searchable| indexes.name(it, self.contents);
        match indexes.read(|view| machine::searchable(view, self.application))?.and_then(name) {
            Some(name) if name == self.name => Ok(()),
            _ => Err(Setback::Passing("the application has changed".into())),
        }
    }

    /// It reads a little at a time, so that no write waits for it.
    async fn sources(
        &self,
        indexes: &Indexes,
        mut after: u64,
        max_bytes: usize,
    ) -> Result<(Vec<Source>, u64), Fault> {
        let (mut all, each) = (Vec::new(), limits::INDEXING_READ_BYTES.min(max_bytes));
        let mut bytes = 0;
        while bytes < max_bytes {
            let (sources, reached) =
                indexes.read(|view| machine::sources(view, self.application, after, each))?;
            if std::mem::replace(&mut after, reached) == reached {
                break;
            }
            bytes += each.max(sources.iter().map(Source::bytes).sum());
            all.extend(sources);
            yield_now().await;
        }
        Ok((all, after))
    }

    /// Opens the index if need be, and changes it. Any failure throws it away.
    async fn change(
        &self,
        held: &mut Option<Index>,
        change: impl FnOnce(Index) -> blackboard_search::Result<Index> + Send + 'static,
    ) -> Result<(), Setback> {
        let (open, folder) = (held.take(), self.folder.clone());
        let checks = open.is_none() && self.condition.lock().is_check_due();
        if checks {
            self.condition.lock().checked_at = Some(Instant::now());
        }
        let work = move || change(open.map_or_else(|| Index::open(&folder, checks), Ok)?);
        let changed = spawn_blocking(move || at_low_priority(|| contain(work))).await;
        match changed.map_err(|_| Setback::Passing("the node is stopping".into()))? {
            Ok(index) => {
                let mut condition = self.condition.lock();
                (condition.progress, condition.used_at, condition.setback) =
                    (index.progress(), Some(Instant::now()), None);
                self.snapshot.send_replace(Some(held.insert(index).snapshot()));
                Ok(())
            }
            Err(error) => {
                metrics::counter!(monitor::INDEXES_DISCARDED).increment(1);
                self.remove_folder(held).await?;
                Err(Setback::Passing(error.to_string()))
            }
        }
    }

    async fn close_held(&self, held: &mut Option<Index>) {
        self.snapshot.send_replace(None);
        if let Some(index) = held.take() {
            let _ = spawn_blocking(move || index.close()).await;
        }
    }

    async fn remove_folder(&self, held: &mut Option<Index>) -> Result<(), Fault> {
        self.close_held(held).await;
        self.condition.lock().progress = Progress::default();
        remove(self.folder.clone()).await
    }

    fn note(&self, setback: &Setback) {
        let earlier = self.condition.lock().setback.replace((setback.to_string(), Instant::now()));
        if earlier.is_none() {
            tracing::warn!(index = self.name, "indexing is held up: {setback}");
        }
    }
}

/// A merge that was cut short may still add a file, so it tries more than once.
pub(super) async fn remove(path: PathBuf) -> Result<(), Fault> {
    let remove = move || {
        let removed = (0..3).map(|_| folder::remove_folder(&path)).find(Result::is_ok);
        removed.unwrap_or_else(|| fs::remove_file(&path))?;
        path.parent().filter(|it| it.exists()).map_or(Ok(()), folder::sync)
    };
    let removed = spawn_blocking(remove).await.unwrap_or(Ok(()));
    removed.map_err(|cause| Fault::Storage(format!("cannot remove a search index: {cause}")))
}
