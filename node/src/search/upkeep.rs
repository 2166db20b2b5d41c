//! Indexing in the background, erasing, and letting go of what is not needed.

use std::{fs, sync::Arc};

use blackboard_machine::{self as machine, ApplicationId, Fault, Searchable};
use itertools::Itertools;
use tokio::{
    task::yield_now,
    time::{Instant, sleep},
};

use super::{
    Contents, Indexes, Shelf,
    shelf::{self, Setback},
};
use crate::{limits, monitor};

impl Indexes {
    /// Gives each application that is behind a step in turn. While the node is busy with writes, it
    /// leaves out the indexes that nobody searches.
    pub async fn keep_current(self: &Arc<Self>, contents: Contents) -> Fault {
        let mut last_acts = None;
        loop {
            sleep(limits::INDEXING_PAUSE).await;
            let round = async {
                // Only an administrative act or a restore ends an index's use, and both move this.
                let acts = self.read(|view| machine::acts(view))?;
                if contents == Contents::Words && last_acts.replace(acts) != Some(acts) {
                    self.remove_unwanted().await?;
                }
                // The first look at the traffic is short, and each later one lasts a step.
                let (mut since, mut before) = (Instant::now(), total(&self.applications().await?));
                sleep(limits::TRAFFIC_LOOK).await;
                loop {
                    let applications = self.applications().await?;
                    let written = total(&applications).saturating_sub(before);
                    let seconds = since.elapsed().as_secs_f64();
                    let is_busy = written as f64 > limits::BUSY_ENTRIES_PER_SECOND * seconds;
                    (since, before) = (Instant::now(), total(&applications));
                    if !self.step_each(applications, contents, is_busy).await? {
                        return Ok(());
                    }
                }
            };
            if let Err(fault) = round.await {
                return fault;
            }
        }
    }

    /// Afterwards no file of an index holds anything that was erased before the call.
    pub async fn scrub(self: &Arc<Self>) -> Result<(), Fault> {
        self.remove_unwanted().await?;
        for name in self.folders() {
            let shelf = self.shelves.lock().get(&name).cloned();
            if let Some(shelf) = shelf {
                shelf.erase().await?;
                self.clone().close_least_used().await;
            }
        }
        Ok(())
    }

    /// Those of erased applications, other histories and other models.
    async fn remove_unwanted(self: &Arc<Self>) -> Result<(), Fault> {
        // One that is made from here on is wanted, and is not in this list.
        let known = self.shelves.lock().keys().cloned().collect_vec();
        let (mut unwanted, mut wanted) =
            (self.folders().into_iter().chain(known).unique().collect_vec(), Vec::new());
        for application in self.applications().await? {
            for contents in [Contents::Words, Contents::Meanings] {
                self.shelf(application, contents);
                wanted.extend(self.name(application, contents));
            }
        }
        wanted.sort();
        unwanted.retain(|it| wanted.binary_search(it).is_err());
        for name in unwanted {
            let shelf = self.shelves.lock().get(&name).cloned();
            match shelf {
                Some(shelf) => shelf.discard().await?,
                None => shelf::remove(self.folder.join(&name)).await?,
            }
            self.shelves.lock().remove(&name);
        }
        Ok(())
    }

    /// An open index holds three threads, and maps its files.
    pub(super) async fn close_least_used(self: Arc<Self>) {
        let open = self
            .shelves
            .lock()
            .values()
            .filter(|it| it.snapshot().is_some())
            .cloned()
            .collect_vec();
        let last_use = |it: &Arc<Shelf>| {
            let condition = it.condition.lock();
            std::cmp::Reverse(condition.used_at.max(condition.searched_at))
        };
        for shelf in open.into_iter().sorted_by_cached_key(last_use).skip(limits::OPEN_INDEXES) {
            shelf.close().await;
        }
    }

    /// Returns whether any is still far behind.
    async fn step_each(
        self: &Arc<Self>,
        applications: Vec<Searchable>,
        contents: Contents,
        is_busy: bool,
    ) -> Result<bool, Fault> {
        let (mut lag, mut goes_on) = (0, false);
        for application in applications {
            let Some(shelf) = self.shelf(application, contents) else { continue };
            let behind =
                || application.position.saturating_sub(shelf.condition.lock().progress.indexed);
            let condition = shelf.condition.lock().clone();
            // Its next use opens it again, which reads every byte.
            if condition.is_check_due() && shelf.snapshot().is_some() {
                shelf.close().await;
            }
            let is_searched =
                condition.searched_at.is_some_and(|it| it.elapsed() < limits::SEARCH_INTEREST);
            if behind() > 0 && (is_searched || !is_busy) {
                match shelf.step(application.position).await {
                    Ok(()) => goes_on |= behind() > 0,
                    Err(Setback::Fault(fault)) => return Err(fault),
                    Err(Setback::Passing(_)) => {}
                }
            }
            lag += behind();
        }
        let contents = if contents == Contents::Words { "words" } else { "meanings" };
        metrics::gauge!(monitor::INDEX_LAG, "of" => contents).set(lag as f64);
        Ok(goes_on)
    }

    async fn applications(&self) -> Result<Vec<Searchable>, Fault> {
        let (mut all, mut after) = (Vec::new(), ApplicationId(0));
        loop {
            let ids = self.read(|view| machine::applications_after(view, after))?;
            let Some(&last) = ids.last() else { return Ok(all) };
            for id in ids {
                all.extend(self.read(|view| machine::searchable(view, id))?);
                yield_now().await;
            }
            after = last;
        }
    }

    fn folders(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries.filter_map(|it| it.file_name().into_string().ok()).collect()
    }
}

fn total(applications: &[Searchable]) -> u64 {
    applications.iter().map(|it| it.position).sum()
}
