//! The recent changes, which lie in memory over the database until there are enough to store.
//!
//! The log holds them too, so nothing is lost with them. Gathering them here means that a record
//! which is rewritten a hundred times reaches RocksDB once, and that most reads never get there.

use std::{mem, ops::Range, path::Path, sync::Arc};

use blackboard_machine::{Changes, Fault, View, keys::Key};
use bytes::Bytes;
use parking_lot::{Mutex, RwLock};

use super::{at_low_priority, database::Database};

pub struct Layers {
    pub database: Database,
    recent: RwLock<Recent>,
    /// The buffer that takes changes next. It is held while the database is written.
    spare: Mutex<Changes>,
}

#[derive(Default)]
struct Recent {
    newest: Changes,
    /// On their way into the database. They hide its keys until it has them all.
    leaving: Arc<Changes>,
}

pub struct Over<'a, V>(&'a Changes, &'a V);

/// The state as it is at one moment.
pub type StateView<'a> = Over<'a, Over<'a, Database>>;

impl Layers {
    pub fn new(database: Database) -> Self {
        Self { database, recent: RwLock::default(), spare: Mutex::default() }
    }

    pub fn read<T>(&self, reader: impl FnOnce(&StateView) -> T) -> T {
        let recent = self.recent.read();
        reader(&Over(&recent.newest, &Over(&recent.leaving, &self.database)))
    }

    /// Makes `changes` visible all at once, and returns the bytes that wait to be stored.
    pub fn write(&self, changes: &Changes) -> usize {
        let newest = &mut self.recent.write().newest;
        changes.iter().for_each(|(key, value)| newest.set(key.clone(), value));
        newest.bytes()
    }

    /// Makes everything that was written durable.
    pub fn flush(&self, scratch: &Path) -> Result<(), Fault> {
        let mut spare = self.spare.lock();
        let leaving = {
            let mut recent = self.recent.write();
            // Storing newer changes without these would leave a state that never was.
            if recent.leaving.bytes() > 0 {
                return Err(Fault::Storage("an earlier write of the state failed".into()));
            }
            recent.leaving = Arc::new(mem::replace(&mut recent.newest, mem::take(&mut spare)));
            recent.leaving.clone()
        };
        at_low_priority(|| self.database.store(&leaving, scratch))?;
        self.recent.write().leaving = Arc::default();
        *spare = Arc::into_inner(leaving).unwrap_or_default();
        spare.clear();
        Ok(())
    }
}

impl<V: View> View for Over<'_, V> {
    fn get<T>(&self, key: &Key, read: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Fault> {
        self.0.get_over(self.1, key, read)
    }

    fn scan(&self, range: Range<Key>) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        self.0.scan_over(self.1, range)
    }
}
