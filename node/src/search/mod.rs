//! This node's search indexes: one of words for each application, and one of meanings if it opts in.
//!
//! They are derived from the state, behind the writes. A search brings its own up to date, and the
//! background does the rest as the node has time.

mod embeddings;
mod shelf;
mod upkeep;

use std::{path::PathBuf, sync::Arc};

use blackboard_machine::{Fault, Searchable};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

pub use self::{
    embeddings::Endpoint,
    shelf::{Setback, Shelf},
};
use crate::{
    cluster::Space,
    limits,
    storage::{State, StateView},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Words,
    Meanings,
}

pub struct Indexes {
    folder: PathBuf,
    state: Arc<State>,
    space: Arc<Space>,
    pub endpoint: Option<Endpoint>,
    /// By the names of their folders.
    shelves: Mutex<HashMap<String, Arc<Shelf>>>,
    /// Each is held for one step of indexing, with its entries in memory.
    steps: Semaphore,
}

impl Indexes {
    pub fn new(
        folder: PathBuf,
        state: Arc<State>,
        space: Arc<Space>,
        endpoint: Option<Endpoint>,
    ) -> Arc<Self> {
        Arc::new(Self {
            folder,
            state,
            space,
            endpoint,
            shelves: Mutex::default(),
            steps: Semaphore::new(limits::INDEXING_STEPS),
        })
    }

    /// There is none of meanings, unless the operator and the application both want it.
    pub fn shelf(
        self: &Arc<Self>,
        application: Searchable,
        contents: Contents,
    ) -> Option<Arc<Shelf>> {
        let name = self.name(application, contents)?;
        let new = || Shelf::new(self, name.clone(), application.id, contents);
        Some(self.shelves.lock().entry(name.clone()).or_insert_with(new).clone())
    }

    /// It changes with whatever would make the folder's contents wrong: the history, or the model.
    fn name(&self, application: Searchable, contents: Contents) -> Option<String> {
        let Searchable { id, history_id, by_meaning, .. } = application;
        let kind = match contents {
            Contents::Words => "words".into(),
            Contents::Meanings => {
                format!("meanings-{:016x}", self.endpoint.as_ref().filter(|_| by_meaning)?.digest())
            }
        };
        Some(format!("{}-{history_id:016x}-{kind}", id.0))
    }

    /// It runs at the caller's priority, since the applier waits for readers.
    fn read<T>(&self, reader: impl FnOnce(&StateView) -> Result<T, Fault>) -> Result<T, Fault> {
        self.state.read(reader)
    }
}
