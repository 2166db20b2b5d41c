//! Ending work early in a way that lets it clean up.

use blackboard_client::{Code, Error};
use tokio::signal::unix::{SignalKind, signal};

/// Ends on SIGINT or SIGTERM, which from this call on no longer end the process where it stands.
pub fn stop_request() -> impl Future<Output = ()> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
    let [mut interrupt, mut terminate] =
        kinds.map(|kind| signal(kind).expect("the runtime handles signals"));
    async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

/// Drops `work` on a request to stop.
pub async fn interruptible<T, E: From<Error>>(
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    tokio::select! {
        done = work => done,
        () = stop_request() => Err(Error::new(Code::Unavailable, "interrupted").into()),
    }
}
