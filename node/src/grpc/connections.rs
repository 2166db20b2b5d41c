//! Accepting connections: only so many, and none that stays silent.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use futures::{Stream, StreamExt};
use rustix::process::{Resource, getrlimit};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, Interval, MissedTickBehavior, interval_at, sleep, timeout},
};
use tokio_rustls::server::TlsStream;
use tokio_util::either::Either;
use tonic::transport::server::Connected;

use crate::{limits, tls::Tls};

pub struct Connection {
    stream: Either<TcpStream, Box<TlsStream<TcpStream>>>,
    /// HTTP/2's own keep-alive starts only after a handshake, which a stranger need never finish.
    checks: Interval,
    has_moved: bool,
    _slot: OwnedSemaphorePermit,
}

/// Closes those beyond `most`, or beyond what would leave the storage short of files.
pub fn accept(
    port: TcpListener,
    most: usize,
    tls: Option<Arc<Tls>>,
) -> impl Stream<Item = io::Result<Connection>> {
    let files = getrlimit(Resource::Nofile).current.map_or(most, |files| files as usize / 3);
    let slots = Arc::new(Semaphore::new(most.min(files)));
    let openings = async_stream::stream! {
        loop {
            let Ok((stream, _)) = port.accept().await else {
                sleep(limits::LEADER_RETRY).await;
                continue;
            };
            if let Ok(slot) = slots.clone().try_acquire_owned() {
                yield open(stream, slot, tls.clone());
            }
        }
    };
    // The slots bound the handshakes, and a slow one holds up no other.
    openings.buffer_unordered(usize::MAX).filter_map(async |opened| opened.ok().map(Ok))
}

async fn open(
    stream: TcpStream,
    _slot: OwnedSemaphorePermit,
    tls: Option<Arc<Tls>>,
) -> io::Result<Connection> {
    stream.set_nodelay(true)?;
    let stream = match tls {
        Some(tls) => Either::Right(timeout(limits::HANDSHAKE, tls.accept(stream)).await??.into()),
        None => Either::Left(stream),
    };
    let period = limits::CONNECTION_SILENCE;
    let mut checks = interval_at(Instant::now() + period, period);
    checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    Ok(Connection { stream, checks, has_moved: false, _slot })
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(cx, buffer);
        self.has_moved |= read.is_ready();
        while read.is_pending() && self.checks.poll_tick(cx).is_ready() {
            if !std::mem::take(&mut self.has_moved) {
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
        let written = Pin::new(&mut self.stream).poll_write(cx, bytes);
        self.has_moved |= written.is_ready();
        written
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(cx, parts);
        self.has_moved |= written.is_ready();
        written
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
