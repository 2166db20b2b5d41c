//! Running calls, and waiting for them from a thread or from an event loop.
//!
//! The usual bridge to asyncio takes the GIL on another thread for each result. Here results gather
//! in a list, and one byte on a socket tells the loop to fetch them all.

use std::{
    io::{Read, Write},
    mem,
    os::{fd::AsRawFd, unix::net::UnixStream},
    panic::AssertUnwindSafe,
    process,
    sync::{Arc, mpsc},
    time::Duration,
};

use blackboard_client::{Code, Error, Result};
use foldhash::HashMap;
use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use pyo3::{IntoPyObjectExt, exceptions::PyRuntimeError, prelude::*};
use tokio::{
    runtime::{Builder, Runtime},
    task::AbortHandle,
};

use crate::{claims::Holding, messages::raise};

/// How often a blocked thread looks for Ctrl-C.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

/// With the process that it belongs to, since a forked child has none of its threads.
static RUNTIME: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);

#[derive(IntoPyObject)]
pub enum Output {
    Json(Option<String>),
    Holding(Holding),
}

/// The process in which a handle was made.
#[derive(Clone, Copy)]
pub struct Home(u32);

/// A call that has not begun.
#[pyclass(frozen, module = "blackboard_client._native")]
pub struct Job {
    home: Home,
    work: Mutex<Option<BoxFuture<'static, Result<Output>>>>,
}

/// The jobs of one event loop.
#[pyclass(frozen, module = "blackboard_client._native")]
pub struct Batch {
    running: Mutex<HashMap<u64, AbortHandle>>,
    finished: Arc<Finished>,
    ear: UnixStream,
}

struct Finished {
    outcomes: Mutex<Vec<(u64, Result<Output>)>>,
    bell: UnixStream,
}

impl From<String> for Output {
    fn from(json: String) -> Self {
        Self::Json(Some(json))
    }
}

impl Home {
    pub fn here() -> Self {
        Self(process::id())
    }

    /// Make random IDs within `work`: a forked thread would repeat its parent's.
    pub fn job(self, work: impl Future<Output = Result<Output>> + Send + 'static) -> Job {
        Job { home: self, work: Mutex::new(Some(work.boxed())) }
    }

    fn runtime(self) -> PyResult<&'static Runtime> {
        if self.0 != process::id() {
            let message = "this client was made before the process forked; make a new one here";
            return Err(PyRuntimeError::new_err(message));
        }
        let mut current = RUNTIME.lock();
        if let Some((_, runtime)) = current.filter(|it| it.0 == self.0) {
            return Ok(runtime);
        }
        let mut builder = Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).thread_name("blackboard").enable_all().build()?;
        Ok(current.insert((self.0, Box::leak(runtime.into()))).1)
    }
}

impl Job {
    fn start(&self, end: impl FnOnce(Result<Output>) + Send + 'static) -> PyResult<AbortHandle> {
        let work = self.work.lock().take().ok_or_else(|| PyRuntimeError::new_err("it has run"))?;
        let panicked = |_| Err(Error::new(Code::OutcomeUnknown, "the client panicked"));
        let work =
            AssertUnwindSafe(work).catch_unwind().map(move |it| end(it.unwrap_or_else(panicked)));
        Ok(self.home.runtime()?.spawn(work).abort_handle())
    }
}

#[pymethods]
impl Job {
    /// Runs it, and waits without the GIL.
    fn run(&self, py: Python) -> PyResult<Output> {
        let (sender, receiver) = mpsc::channel();
        let (task, receiver) = (self.start(move |it| drop(sender.send(it)))?, Mutex::new(receiver));
        loop {
            if let Ok(outcome) = py.detach(|| receiver.lock().recv_timeout(SIGNAL_CHECK)) {
                return outcome.map_err(raise);
            }
            py.check_signals().inspect_err(|_| task.abort())?;
        }
    }
}

#[pymethods]
impl Batch {
    #[new]
    fn new() -> PyResult<Self> {
        let (ear, bell) = UnixStream::pair()?;
        ear.set_nonblocking(true)?;
        let finished = Arc::new(Finished { outcomes: Mutex::default(), bell });
        Ok(Self { running: Mutex::default(), finished, ear })
    }

    /// It is readable when there is something to take.
    fn fileno(&self) -> i32 {
        self.ear.as_raw_fd()
    }

    fn start(&self, key: u64, job: &Job) -> PyResult<()> {
        let finished = self.finished.clone();
        let task = job.start(move |outcome| {
            let mut outcomes = finished.outcomes.lock();
            outcomes.push((key, outcome));
            if outcomes.len() == 1 {
                drop(outcomes);
                // It fails only if the loop has gone.
                let _ = (&finished.bell).write(&[0]);
            }
        })?;
        self.running.lock().insert(key, task);
        Ok(())
    }

    fn cancel(&self, key: u64) {
        if let Some(task) = self.running.lock().remove(&key) {
            task.abort();
        }
    }

    /// Each finished job's key, with its result or its exception.
    fn take(&self, py: Python) -> PyResult<Vec<(u64, Py<PyAny>)>> {
        let _ = (&self.ear).read(&mut [0; 16]);
        let outcomes = mem::take(&mut *self.finished.outcomes.lock());
        let convert = |(key, outcome): (u64, Result<Output>)| {
            self.running.lock().remove(&key);
            let value = outcome
                .map_or_else(|it| Ok(raise(it).into_value(py).into_any()), |it| it.into_py_any(py));
            Ok((key, value?))
        };
        outcomes.into_iter().map(convert).collect()
    }
}
