//! Flipped bits and truncation, in the files of a node that is down.

use std::{fs, io, path::Path};

use itertools::Itertools;
use rand::{RngExt, seq::IndexedRandom};
use walkdir::WalkDir;

use super::{Fault, schedule::Dice};

/// Damages one file, and says how. A node that is starting over may have none.
pub fn inflict(fault: Fault, store: &Path, dice: &mut Dice) -> io::Result<Option<String>> {
    // The log is a few files among the state's many, so each gets half of the damage.
    let part = if dice.random() { "log" } else { "state" };
    let is_read_back = |name: &str| {
        let prefixes = ["segment", "mark", "MANIFEST", "CURRENT"];
        name.ends_with(".sst") || prefixes.iter().any(|prefix| name.starts_with(prefix))
    };
    let files = (WalkDir::new(store).sort_by_file_name().into_iter())
        .filter_entry(|it| it.depth() != 1 || it.file_name().to_string_lossy().starts_with(part))
        .filter_map(Result::ok)
        .filter(|it| is_read_back(&it.file_name().to_string_lossy()))
        .collect_vec();
    let Some(file) = files.choose(dice) else { return Ok(None) };
    let mut bytes = fs::read(file.path())?;
    // A segment ends in zeros that nothing reads.
    let Some(last) = bytes.iter().rposition(|&byte| byte != 0) else { return Ok(None) };
    let offset = dice.random_range(0..=last);
    match fault {
        Fault::Truncation => bytes.truncate(offset),
        _ => bytes[offset] ^= 1 << dice.random_range(0..8),
    }
    fs::write(file.path(), bytes)?;
    Ok(Some(format!("{} at byte {offset}", file.file_name().display())))
}
