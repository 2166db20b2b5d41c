//! A TCP proxy that can hold back, slow down and lose what passes through it.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_IN_FLIGHT: usize = 64;

/// What happens to the bytes that go one way.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Flow {
    #[default]
    Open,
    /// Held without a sign, as by a network that drops packets, until the flow changes.
    Blocked,
    Delayed(Duration),
    BytesPerSecond(u32),
}

/// Spreads connections over its backends in turn, skipping those that refuse.
pub struct Proxy {
    pub address: SocketAddr,
    control: Arc<Control>,
    _listener: JoinSet<()>,
}

#[derive(Default)]
struct Control {
    requests: watch::Sender<Flow>,
    replies: watch::Sender<Flow>,
    severed: watch::Sender<()>,
    hindered: AtomicU64,
}

impl Proxy {
    pub async fn start(backends: Vec<SocketAddr>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, control) = (listener.local_addr()?, Arc::<Control>::default());
        let mut task = JoinSet::new();
        task.spawn(accept(listener, backends, control.clone()));
        Ok(Self { address, control, _listener: task })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn set_requests(&self, flow: Flow) {
        self.control.requests.send_replace(flow);
    }

    pub fn set_replies(&self, flow: Flow) {
        self.control.replies.send_replace(flow);
    }

    /// Closes every connection. Whatever they held is lost.
    pub fn sever(&self) {
        self.control.severed.send_replace(());
    }

    /// How many chunks have met a flow that was not open, which shows that a fault took effect.
    pub fn hindered(&self) -> u64 {
        self.control.hindered.load(Ordering::Relaxed)
    }
}

async fn accept(listener: TcpListener, mut backends: Vec<SocketAddr>, control: Arc<Control>) {
    let mut connections = JoinSet::new();
    while let Ok((front, _)) = listener.accept().await {
        connections.spawn(relay(front, backends.clone(), control.clone()));
        backends.rotate_left(1);
        while connections.try_join_next().is_some() {}
    }
}

async fn relay(
    mut front: TcpStream,
    backends: Vec<SocketAddr>,
    control: Arc<Control>,
) -> io::Result<()> {
    let mut severed = control.severed.subscribe();
    let mut back = TcpStream::connect(&backends[..]).await?;
    front.set_nodelay(true)?;
    back.set_nodelay(true)?;
    let ((front_in, front_out), (back_in, back_out)) = (front.split(), back.split());
    tokio::select! {
        biased;
        _ = severed.changed() => Ok(()),
        ended = pump(front_in, back_out, control.requests.subscribe(), &control.hindered) => ended,
        ended = pump(back_in, front_out, control.replies.subscribe(), &control.hindered) => ended,
    }
}

/// Reads and writes side by side, so that a delay adds latency and takes no bandwidth.
async fn pump(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    mut flows: watch::Receiver<Flow>,
    hindered: &AtomicU64,
) -> io::Result<()> {
    let (sender, mut chunks) = mpsc::channel::<(Instant, Vec<u8>)>(CHUNKS_IN_FLIGHT);
    let read = async move {
        let mut buffer = vec![0; CHUNK_BYTES];
        while let Ok(count @ 1..) = from.read(&mut buffer).await
            && sender.send((Instant::now(), buffer[..count].to_vec())).await.is_ok()
        {}
        Ok(())
    };
    let write = async {
        loop {
            let chunk = chunks.recv().await;
            hindered.fetch_add(u64::from(*flows.borrow() != Flow::Open), Ordering::Relaxed);
            // The end of a connection is held back too.
            let flow =
                *flows.wait_for(|flow| *flow != Flow::Blocked).await.map_err(io::Error::other)?;
            let Some((read_at, bytes)) = chunk else { return Ok(()) };
            match flow {
                Flow::Delayed(delay) => sleep_until(read_at + delay).await,
                Flow::BytesPerSecond(rate) => {
                    sleep(Duration::from_secs(bytes.len() as u64) / rate).await;
                }
                Flow::Open | Flow::Blocked => {}
            }
            to.write_all(&bytes).await?;
        }
    };
    tokio::try_join!(read, write).map(drop)
}
