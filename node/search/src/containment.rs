//! tantivy trusts its files, and may panic on one that is damaged while it is open. That should cost an
//! index, and not the node.

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind},
    thread,
};

use crate::{Error, Result};

/// How tantivy's names begin for the threads whose panics it turns into errors.
const OWN_THREADS: [&str; 2] = ["thrd-tantivy-index", "merge_thread_"];

thread_local! {
    static IS_CONTAINING: Cell<bool> = const { Cell::new(false) };
}

/// Turns a panic into an error.
pub fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let before = IS_CONTAINING.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINING.set(before);
    outcome.unwrap_or_else(|_| Err(Error::InternalError("it made tantivy panic".into())))
}

/// Tells a panic hook whether this thread's panic will end as an error.
pub fn is_contained() -> bool {
    let is_own = |name: &str| OWN_THREADS.iter().any(|it| name.starts_with(it));
    IS_CONTAINING.get() || thread::current().name().is_some_and(is_own)
}
