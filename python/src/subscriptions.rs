//! A subscription. Waiting and taking are two steps, so a wait that is cancelled loses no entry.

use std::{collections::VecDeque, sync::Arc};

use blackboard_client::{Cursor, Entry, Result, StreamExt};
use futures::FutureExt;
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::{
    jobs::{Home, Job, Output},
    messages::{raise, write},
};

/// The entries that one wait may fetch ahead.
const AHEAD: usize = 256;

/// With the place after it. An error is the last, and stays.
type Fetched = Result<(Entry, Cursor)>;

#[pyclass(frozen, module = "blackboard_client._native")]
pub struct Subscription {
    stream: Arc<tokio::sync::Mutex<blackboard_client::Subscription>>,
    fetched: Arc<Mutex<VecDeque<Fetched>>>,
    cursor: Mutex<Cursor>,
    home: Home,
}

impl Subscription {
    pub fn new(stream: blackboard_client::Subscription, home: Home) -> Self {
        let cursor = Mutex::new(stream.cursor().clone());
        Self { stream: Arc::new(stream.into()), fetched: Arc::default(), cursor, home }
    }
}

#[pymethods]
impl Subscription {
    #[getter]
    fn cursor(&self) -> String {
        write("Cursor", &*self.cursor.lock())
    }

    /// Ends when there is something to take.
    fn fetch(&self) -> Job {
        let (stream, fetched) = (self.stream.clone(), self.fetched.clone());
        self.home.job(async move {
            let mut stream = stream.lock().await;
            let is_empty = fetched.lock().is_empty();
            let mut next = if is_empty { stream.next().await } else { None };
            let mut batch = Vec::new();
            while let Some(item) = next {
                batch.push(item.map(|it| (it, stream.cursor().clone())));
                next =
                    (batch.len() < AHEAD).then(|| stream.next().now_or_never()).flatten().flatten();
            }
            fetched.lock().extend(batch);
            Ok(Output::Json(None))
        })
    }

    /// The entry stays if Ctrl-C interrupts `parse`.
    fn take<'py>(&self, parse: Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(next) = self.fetched.lock().pop_front() else { return Ok(None) };
        let parsed = next.as_ref().map_err(|it| raise(it.clone())).and_then(|(entry, cursor)| {
            let entry = parse.call1((write("Entry", entry),))?;
            parse.py().check_signals()?;
            *self.cursor.lock() = cursor.clone();
            Ok(Some(entry))
        });
        parsed.inspect_err(|_| self.fetched.lock().push_front(next))
    }
}
