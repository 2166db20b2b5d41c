//! Looking for a text in a node's files, as someone who had taken its disk would.
//!
//! This asks RocksDB nothing, so it also finds values that are deleted or overwritten, and tables
//! that no database lists any more.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// A table's block ends in the kind of its compression and a checksum.
const TRAILER_BYTES: usize = 5;
const KINDS: [u8; 2] = [0, 4];

/// Each file under `folder`. Some may go while this looks.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let within = |path: PathBuf| if path.is_dir() { files(&path) } else { vec![path] };
    fs::read_dir(folder).into_iter().flatten().flatten().flat_map(|it| within(it.path())).collect()
}

/// The files that hold `text`, plainly or compressed.
pub fn files_holding(folder: &Path, text: &str) -> Vec<String> {
    let holding = files(folder).into_iter().filter(|file| holds(&content(file), text));
    holding.map(|file| file.display().to_string()).collect()
}

/// A file's bytes, and after them whatever they decompress to.
pub fn content(file: &Path) -> Vec<u8> {
    let mut content = fs::read(file).unwrap_or_default();
    if file.extension().is_some_and(|it| it == "sst") {
        content.extend(blocks(&content).collect::<Vec<_>>().concat());
    }
    content
}

pub fn holds(content: &[u8], text: &str) -> bool {
    memchr::memmem::find(content, text.as_bytes()).is_some()
}

/// Decompresses from every place where a block could start.
fn blocks(table: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let after_trailers =
        (TRAILER_BYTES..table.len()).filter(|at| KINDS.contains(&table[at - TRAILER_BYTES]));
    [0].into_iter().chain(after_trailers).map(|start| {
        let mut block = Vec::new();
        expand(&table[start..], &mut block);
        block
    })
}

/// A size, and then LZ4. It keeps what it had reached if the input turns out to be something else.
fn expand(mut input: &[u8], block: &mut Vec<u8>) -> Option<()> {
    let size = prost::encoding::decode_varint(&mut input).ok()? as usize;
    let length = |input: &mut &[u8], nibble: u8| {
        let (mut length, mut more) = (usize::from(nibble), nibble == 15);
        while more {
            let byte = *input.split_off_first()?;
            (length, more) = (length + usize::from(byte), byte == 255);
        }
        Some(length)
    };
    while block.len() < size {
        let token = *input.split_off_first()?;
        let literals = length(&mut input, token >> 4)?;
        block.extend(input.split_off(..literals)?);
        let distance = u16::from_le_bytes(input.split_off(..2)?.try_into().ok()?);
        let from = block.len().checked_sub(distance.into()).filter(|_| distance > 0)?;
        for at in from..from + 4 + length(&mut input, token & 15)? {
            block.push(block[at]);
        }
    }
    Some(())
}
