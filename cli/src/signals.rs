//! Ending work early in a way that lets it clean up.

use blackboard_client::{Code, Error};
use tokio::signal::unix::{SignalKind, signal};

/// Drops `work` on SIGINT or SIGTERM, which would otherwise end the process where it stands.
pub async fn interruptible<T, E: From<Error>>(
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let listen = |kind| signal(kind).expect("the runtime handles signals");
    let (mut interrupt, mut terminate) =
        (listen(SignalKind::interrupt()), listen(SignalKind::terminate()));
    tokio::select! {
        done = work => return done,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    Err(Error::new(Code::Unavailable, "interrupted").into())
}
