//! Taking a backup while writes go on, and restoring one into a new cluster.

use std::sync::Arc;

use blackboard_machine::{
    Caller, Command,
    restore::{self, Pairs, Step},
};
use blackboard_proto::{BackupChunk, Code, Error, RestoreResponse, backup::CHECKSUM_BYTES};
use futures::{Stream, StreamExt};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep},
};
use tokio_stream::wrappers::ReceiverStream;

use super::{Service, operating::note};
use crate::{
    backup::{Reader, Writer},
    cluster::wall_clock_ms,
    folder::FORMAT,
    limits, monitor,
    raft::{LogId, wire::BackupHeader},
    storage::Checkpoint,
};

type Chunks = mpsc::Sender<Result<BackupChunk, Error>>;

impl Service {
    /// A backup that ends early lacks its checksum, which is how its reader finds out.
    pub async fn back_up(
        self: &Arc<Self>,
        caller: &Caller,
        without_quorum: bool,
    ) -> Result<impl Stream<Item = Result<BackupChunk, Error>> + use<>, Error> {
        let checkpoint = match without_quorum {
            true => {
                self.authorize_recovery(caller).await?;
                self.cluster.checkpoint_with_whole_log().await
            }
            false => {
                self.authorize(caller).await?;
                let index =
                    self.commit_alone(Command::note(caller.id(), note("back_up", ""))).await?;
                self.barrier.catch_up(index).await?;
                Checkpoint::of(self.cluster.state.clone()).await
            }
        };
        let checkpoint = checkpoint.map_err(|fault| self.cluster.halt.in_call(fault))?;
        if checkpoint.summary.restoring {
            return Err(Error::new(
                Code::Conflict,
                "the cluster holds only part of a backup; restore it again",
            ));
        }
        let (sender, chunks) = mpsc::channel(1);
        tokio::spawn(self.clone().send_backup(checkpoint, sender));
        Ok(ReceiverStream::new(chunks))
    }

    async fn authorize_recovery(&self, caller: &Caller) -> Result<(), Error> {
        caller.operator()?;
        let (answers, own) = (self.cluster.answers().await, self.cluster.describe());
        let ours = || answers.iter().filter(|it| it.history_id == own.history_id);
        let name = &own.name;
        let message = if ours().any(|it| it.report.as_ref().is_some_and(|it| it.serving)) {
            "the cluster has a quorum, and needs no recovery; take a backup instead".into()
        } else if own.last.is_none() {
            format!("{name} has no data; ask a node that has")
        } else if let Some(later) =
            ours().find(|it| it.last.map(LogId::from) > own.last.map(LogId::from))
        {
            format!("{} has more of the log than {name}; ask that node", later.name)
        } else {
            tracing::warn!(node = name, token_id = %caller.id(), "handing out its data without a quorum");
            return Ok(());
        };
        Err(Error::new(Code::Conflict, message))
    }

    /// Gives up on a reader that stalls, since the checkpoint holds back erasure and disk space.
    async fn send_backup(self: Arc<Self>, checkpoint: Checkpoint, sender: Chunks) -> Option<()> {
        let (summary, mut writer, mut records) = (checkpoint.summary, Writer::default(), 0);
        let send = async |chunk| sender.send_timeout(chunk, limits::SNAPSHOT_STALL).await.ok();
        let chunk = |data, records| {
            Ok(BackupChunk {
                data,
                records,
                estimated_records: summary.estimated_records,
                as_of_ms: summary.time_ms,
            })
        };
        let header = BackupHeader {
            format: FORMAT,
            feature_level: summary.level,
            as_of_ms: summary.time_ms,
        };
        send(chunk(writer.start(&header), 0)).await?;
        let mut parts = checkpoint.chunks(&self.cluster.state);
        while let Some(part) = parts.next().await {
            match part {
                Ok(part) if part.pairs.is_empty() => {}
                Ok(part) => {
                    records += part.pairs.len() as u64;
                    send(chunk(writer.frame(&part), records)).await?;
                }
                Err(fault) => return send(Err(self.cluster.halt.in_call(fault))).await,
            }
        }
        send(chunk(writer.finish(), records)).await?;
        metrics::gauge!(monitor::BACKUP_SENT).set((wall_clock_ms() / 1000) as f64);
        Some(())
    }

    pub async fn restore(
        &self,
        caller: &Caller,
        checksum: &[u8],
        bytes: impl Stream<Item = Result<Vec<u8>, Error>> + Unpin,
    ) -> Result<RestoreResponse, Error> {
        self.authorize(caller).await?;
        if checksum.len() != CHECKSUM_BYTES {
            return Err(Error::new(Code::Invalid, "sha256 must be the backup's last 32 bytes"));
        }
        let (reader, header) = Reader::start(bytes).await?;
        if header.format != FORMAT || header.feature_level > self.cluster.state.applied().level {
            let message =
                "the backup is from a later version or feature level; upgrade this cluster";
            return Err(Error::new(Code::Conflict, message));
        }
        let check = || self.read(|view| restore::obstacle(view, checksum))?.map_or(Ok(()), Err);
        check()?;
        let begun =
            self.persist(Command::restore(checksum, Step::Begin(()))).await.map_err(cut_off)?;
        self.barrier.catch_up(begun).await.map_err(cut_off)?;
        if self.read(|view| restore::under_way(view))?.as_deref() != Some(checksum) {
            return Err(Error::new(
                Code::Conflict,
                "the cluster came into use meanwhile; restore into a new one",
            ));
        }
        let records = self.load(reader, checksum).await.map_err(cut_off)?;
        self.persist(Command::note(caller.id(), note("restore", ""))).await.map_err(cut_off)?;
        self.persist(Command::restore(checksum, Step::Finish(()))).await.map_err(cut_off)?;
        tracing::warn!(records, "restored a backup; later revocations and erasures are undone");
        Ok(RestoreResponse { records, as_of_ms: header.as_of_ms })
    }

    async fn load<S>(&self, mut reader: Reader<S>, checksum: &[u8]) -> Result<u64, Error>
    where
        S: Stream<Item = Result<Vec<u8>, Error>> + Unpin,
    {
        let mut records = 0;
        while let Some(part) = reader.frame::<Pairs>().await? {
            if self.cluster.is_short_of_space() {
                return Err(Error::new(
                    Code::Overloaded,
                    "a node's disk is nearly full; add space",
                ));
            }
            records += part.pairs.len() as u64;
            self.persist(Command::restore(checksum, Step::Load(part))).await?;
        }
        reader.finish(checksum).await.map(|()| records)
    }

    /// Commits a command that is harmless to repeat, through a change of leader.
    async fn persist(&self, command: Command) -> Result<u64, Error> {
        let deadline = Instant::now() + limits::SNAPSHOT_STALL;
        loop {
            match self.commit_alone(command.clone()).await {
                Err(_) if Instant::now() < deadline => sleep(limits::UPKEEP).await,
                committed => return committed,
            }
        }
    }
}

fn cut_off(cause: Error) -> Error {
    let message =
        "the restore was cut off, and the cluster may serve nothing until you run it again";
    Error { cause: Some(cause.into()), ..Error::new(Code::OutcomeUnknown, message) }
}
