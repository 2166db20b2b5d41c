//! The bytes of a backup.
//!
//! ```text
//! magic | header frame | frames of `Pairs` | an empty frame | SHA-256 of all before it
//! frame:  length (4) | content | checksum (8)
//! ```
//!
//! The hash lets a client check a whole file. The frames' own checksums keep a restore from storing
//! anything that was damaged since.

use blackboard_proto::{
    Code, Error,
    backup::{CHECKSUM_BYTES, MAGIC},
};
use bytes::{Buf, Bytes, BytesMut};
use futures::{Stream, StreamExt};
use prost::Message;
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::xxh3_64;

use crate::{limits, raft::wire::BackupHeader};

const LENGTH_BYTES: usize = 4;
const FRAME_CHECKSUM_BYTES: usize = 8;

/// Each method returns the next bytes.
#[derive(Default)]
pub struct Writer(Sha256);

impl Writer {
    pub fn start(&mut self, header: &BackupHeader) -> Vec<u8> {
        self.0.update(MAGIC);
        [MAGIC, &self.frame(header)].concat()
    }

    /// `content` is not empty.
    pub fn frame(&mut self, content: &impl Message) -> Vec<u8> {
        let length = content.encoded_len();
        let mut frame = Vec::with_capacity(LENGTH_BYTES + length + FRAME_CHECKSUM_BYTES);
        frame.extend((length as u32).to_le_bytes());
        content.encode_raw(&mut frame);
        frame.extend(xxh3_64(&frame).to_le_bytes());
        self.0.update(&frame);
        frame
    }

    pub fn finish(mut self) -> Vec<u8> {
        [self.frame(&()), self.0.finalize().to_vec()].concat()
    }
}

pub struct Reader<S> {
    source: S,
    buffer: BytesMut,
    hash: Sha256,
}

impl<S: Stream<Item = Result<Vec<u8>, Error>> + Unpin> Reader<S> {
    pub async fn start(source: S) -> Result<(Self, BackupHeader), Error> {
        let mut reader = Self { source, buffer: BytesMut::new(), hash: Sha256::new() };
        if reader.take(MAGIC.len()).await? != MAGIC {
            return Err(damaged("does not start as one"));
        }
        let header = reader.frame().await?.ok_or_else(|| damaged("has no header"))?;
        Ok((reader, header))
    }

    /// `None` after the last one.
    pub async fn frame<M: Message + Default>(&mut self) -> Result<Option<M>, Error> {
        self.fill(LENGTH_BYTES).await?;
        let length = (&self.buffer[..]).get_u32_le() as usize;
        if length > limits::BACKUP_FRAME_BYTES {
            return Err(damaged("has a frame of an impossible size"));
        }
        let frame = self.take(LENGTH_BYTES + length).await?;
        if self.take(FRAME_CHECKSUM_BYTES).await?.get_u64_le() != xxh3_64(&frame) {
            return Err(damaged("has a bad checksum"));
        }
        let content = (length > 0).then(|| M::decode(frame.slice(LENGTH_BYTES..)));
        content.transpose().map_err(|_| damaged("has a frame that cannot be decoded"))
    }

    /// Checks that what was read is the whole of the backup with this checksum.
    pub async fn finish(mut self, checksum: &[u8]) -> Result<(), Error> {
        let found = self.hash.clone().finalize();
        let whole = self.take(CHECKSUM_BYTES).await? == checksum && found[..] == *checksum;
        if whole { Ok(()) } else { Err(damaged("does not match its checksum")) }
    }

    async fn take(&mut self, bytes: usize) -> Result<Bytes, Error> {
        self.fill(bytes).await?;
        let taken = self.buffer.split_to(bytes).freeze();
        self.hash.update(&taken);
        Ok(taken)
    }

    async fn fill(&mut self, bytes: usize) -> Result<(), Error> {
        while self.buffer.len() < bytes {
            let more = self.source.next().await.ok_or_else(|| damaged("is cut short"))??;
            self.buffer.extend_from_slice(&more);
        }
        Ok(())
    }
}

fn damaged(how: &str) -> Error {
    Error::new(Code::Invalid, format!("the backup {how}; use another copy"))
}

#[cfg(test)]
mod tests {
    use futures::stream;

    use super::*;

    async fn read(bytes: &[u8], checksum: &[u8]) -> Result<Vec<String>, Error> {
        let (mut reader, _) =
            Reader::start(stream::iter(bytes.chunks(5).map(|it| Ok(it.to_vec())))).await?;
        let mut frames = Vec::new();
        while let Some(frame) = reader.frame().await? {
            frames.push(frame);
        }
        reader.finish(checksum).await.map(|()| frames)
    }

    #[tokio::test]
    async fn no_flipped_bit_and_no_truncation_passes() {
        let (mut writer, frames) = (Writer::default(), ["one", "two"].map(String::from));
        let mut bytes = writer.start(&BackupHeader { format: 1, ..Default::default() });
        bytes.extend(frames.iter().flat_map(|it| writer.frame(it)));
        bytes.extend(writer.finish());
        let checksum = &bytes[bytes.len() - CHECKSUM_BYTES..];
        assert_eq!(read(&bytes, checksum).await.unwrap(), frames);
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << (at % 8);
            assert!(
                read(&flipped, checksum).await.is_err()
                    && read(&bytes[..at], checksum).await.is_err()
            );
        }
    }
}
