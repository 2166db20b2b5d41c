//! Accepting connections: only so many, and none that stays silent.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use futures::Stream;
use rustix::process::{Resource, getrlimit};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, Interval, MissedTickBehavior, interval_at, sleep},
};
use tonic::transport::server::Connected;

use crate::limits;

pub struct Connection {
    stream: TcpStream,
    /// HTTP/2's own keep-alive starts only after a handshake, which a stranger need never finish.
    checks: Interval,
    heard: bool,
    _slot: OwnedSemaphorePermit,
}

/// Closes those beyond `most`, or beyond what would leave the storage short of files.
pub fn accept(port: TcpListener, most: usize) -> impl Stream<Item = io::Result<Connection>> {
    let files = getrlimit(Resource::Nofile).current.map_or(most, |files| files as usize / 3);
    let slots = Arc::new(Semaphore::new(most.min(files)));
    async_stream::stream! {
        loop {
            let Ok((stream, _)) = port.accept().await else {
                sleep(limits::LEADER_RETRY).await;
                continue;
            };
            if let (Ok(_slot), Ok(())) = (slots.clone().try_acquire_owned(), stream.set_nodelay(true)) {
                let period = limits::CONNECTION_SILENCE;
                let mut checks = interval_at(Instant::now() + period, period);
                checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
                yield Ok(Connection { stream, checks, heard: false, _slot });
            }
        }
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(cx, buffer);
        self.heard |= read.is_ready();
        while read.is_pending() && self.checks.poll_tick(cx).is_ready() {
            if !std::mem::take(&mut self.heard) {
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
        }
        read
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

impl Connected for Connection {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}
