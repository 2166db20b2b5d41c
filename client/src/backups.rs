//! Backups, as files. One is whole, and checked, before it gets its name or is restored.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use blackboard_proto::{
    BackUpRequest, BackupChunk, RestoreChunk, RestoreResponse,
    backup::{CHECKSUM_BYTES, MAGIC},
};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    task::spawn_blocking,
    time::timeout,
};
use tonic::Streaming;

use crate::{Client, Code, Error, Result, link::Link};

const CHUNK_BYTES: usize = 256 << 10;
/// A node that sends nothing for this long is gone.
const SILENCE: std::time::Duration = std::time::Duration::from_secs(60);

/// What a backup holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backup {
    /// The size of the file.
    pub bytes: u64,
    /// The stored records: entries, receipts, tokens and the rest.
    pub records: u64,
    /// The cluster time of its last write, in milliseconds since 1970.
    pub as_of_ms: u64,
}

impl Client {
    /// Writes everything that was acknowledged before this call to a new file, while the cluster
    /// goes on serving. `progress` gets how much is done, and of about how much.
    pub async fn back_up(
        &self,
        file: impl AsRef<Path>,
        progress: impl Fn(u64, u64),
    ) -> Result<Backup> {
        let partial = partial(file.as_ref())?;
        let chunks = self.through_a_serving_node(|link| request(link, false)).await?;
        download(chunks, partial, file.as_ref(), progress).await
    }

    /// The same from a cluster that has lost its quorum for good: all that its furthest node has.
    /// That may lack acknowledged writes, and hold some whose outcome was unknown.
    pub async fn recover(
        &self,
        file: impl AsRef<Path>,
        progress: impl Fn(u64, u64),
    ) -> Result<Backup> {
        let (partial, mut refusals) = (partial(file.as_ref())?, Vec::new());
        for link in self.router.links() {
            match request(link.clone(), true).await {
                Ok(chunks) => return download(chunks, partial, file.as_ref(), progress).await,
                Err(error) => refusals.push(error),
            }
        }
        Err(refusals.into_iter().min_by_key(Error::is_retryable).expect("a client has a URL"))
    }

    /// Loads a backup into a cluster that has not been used. Whatever was revoked or erased after the
    /// backup comes back, and cursors from before get [`Code::HistoryChanged`].
    pub async fn restore(
        &self,
        file: impl AsRef<Path>,
        progress: impl Fn(u64, u64) + Clone + Send + 'static,
    ) -> Result<Backup> {
        let file = file.as_ref();
        let (checksum, bytes) = verify(file.into()).await?;
        let upload = |link: Link| {
            let (mut sha256, progress) = (checksum.clone(), progress.clone());
            async move {
                let mut source = tokio::fs::File::open(file).await.map_err(unusable(file))?;
                // After a failure to read, the node finds the backup cut short.
                let chunks = async_stream::stream! {
                    let (mut data, mut sent) = (Vec::with_capacity(CHUNK_BYTES), 0);
                    while let Ok(read @ 1..) = source.read_buf(&mut data).await {
                        sent += read as u64;
                        progress(sent, bytes);
                        let data = std::mem::replace(&mut data, Vec::with_capacity(CHUNK_BYTES));
                        yield RestoreChunk { data, sha256: std::mem::take(&mut sha256) };
                    }
                };
                let message =
                    "the restore was cut off; run it again, unless `status` shows no trace of it";
                let restored = link.connect().await?.restore(link.authorized(chunks)).await;
                restored.map_err(|it| {
                    Error::from_status(&it).unwrap_or(Error::new(Code::OutcomeUnknown, message))
                })
            }
        };
        let RestoreResponse { records, as_of_ms } =
            self.through_a_serving_node(upload).await?.into_inner();
        Ok(Backup { bytes, records, as_of_ms })
    }
}

/// Checks a backup without a cluster, and returns its size.
pub async fn verify_backup(file: impl AsRef<Path>) -> Result<u64> {
    Ok(verify(file.as_ref().into()).await?.1)
}

async fn request(link: Link, without_quorum: bool) -> Result<(Link, Streaming<BackupChunk>)> {
    let answer =
        link.connect().await?.back_up(link.authorized(BackUpRequest { without_quorum })).await;
    let chunks = answer.map_err(|status| link.error(&status))?.into_inner();
    Ok((link, chunks))
}

/// A file beside `file` that only its owner can read, and that goes away unless it is kept.
fn partial(file: &Path) -> Result<NamedTempFile> {
    if file.exists() {
        return Err(Error::new(Code::Conflict, format!("{file:?} exists; choose another name")));
    }
    NamedTempFile::with_prefix_in(".partial-", folder(file)).map_err(unusable(file))
}

fn folder(file: &Path) -> PathBuf {
    file.with_file_name("").join(".")
}

async fn download(
    (link, mut chunks): (Link, Streaming<BackupChunk>),
    partial: NamedTempFile,
    file: &Path,
    progress: impl Fn(u64, u64),
) -> Result<Backup> {
    let (mut target, mut backup) =
        (tokio::fs::File::from(partial.reopen().map_err(unusable(file))?), Backup::default());
    let silent = |_| Error::new(Code::Unavailable, format!("{} fell silent; try again", link.url));
    while let Some(chunk) =
        timeout(SILENCE, chunks.message()).await.map_err(silent)?.map_err(|it| link.error(&it))?
    {
        target.write_all(&chunk.data).await.map_err(unusable(file))?;
        (backup.records, backup.as_of_ms) = (chunk.records, chunk.as_of_ms);
        progress(chunk.records, chunk.estimated_records.max(chunk.records));
    }
    target.flush().await.and(target.sync_all().await).map_err(unusable(file))?;
    let incomplete =
        |_| Error::new(Code::Unavailable, "the backup did not arrive whole; try again");
    backup.bytes = verify_backup(partial.path()).await.map_err(incomplete)?;
    let kept = partial.persist_noclobber(file).map_err(|it| it.error);
    kept.and_then(|_| File::open(folder(file))?.sync_all()).map_err(unusable(file))?;
    Ok(backup)
}

/// The file's checksum and its size, if it is a whole backup.
async fn verify(file: PathBuf) -> Result<(Vec<u8>, u64)> {
    let check = move || {
        let refuse = |cause| Err(Error::new(Code::Invalid, format!("{file:?} {cause}")));
        if !file.metadata().map_err(unusable(&file))?.is_file() {
            return refuse("is not a regular file; a backup is read twice, so save it first");
        }
        let mut source =
            BufReader::with_capacity(CHUNK_BYTES, File::open(&file).map_err(unusable(&file))?);
        if !source.fill_buf().map_err(unusable(&file))?.starts_with(MAGIC) {
            return refuse("is not a backup of Blackboard");
        }
        match checksum(source).map_err(unusable(&file))? {
            Some(found) => Ok(found),
            None => refuse("is damaged or cut short; use another copy"),
        }
    };
    spawn_blocking(check).await.map_err(|_| Error::new(Code::Unavailable, "the runtime stopped"))?
}

/// The checksum that a backup ends in and its size, if the rest of it has that hash.
fn checksum(source: BufReader<File>) -> io::Result<Option<(Vec<u8>, u64)>> {
    let bytes = source.get_ref().metadata()?.len();
    let (mut content, mut hash) =
        (source.take(bytes.saturating_sub(CHECKSUM_BYTES as u64)), Sha256::new());
    while let part @ [_, ..] = content.fill_buf()? {
        hash.update(part);
        let read = part.len();
        content.consume(read);
    }
    let mut stated = Vec::new();
    content.into_inner().read_to_end(&mut stated)?;
    Ok((hash.finalize()[..] == stated).then_some((stated, bytes)))
}

fn unusable(file: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::new(Code::Invalid, format!("cannot use {file:?}: {cause}"))
}
