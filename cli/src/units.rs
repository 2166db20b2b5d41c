//! Counts, sizes and durations as a person writes them, in flags and in files.
//!
//! The schema lifts a limit with 0. A person has to say so in a word, since they may mean "nothing".

use std::{num::NonZero, str::FromStr, time::Duration};

use bytesize::ByteSize;

type Parsed<T> = Result<T, &'static str>;

fn lifts(text: &str) -> bool {
    ["none", "never", "forever"].iter().any(|word| text.trim().eq_ignore_ascii_case(word))
}

pub fn count<T: TryFrom<u64> + Default>(text: &str) -> Parsed<T> {
    if lifts(text) {
        return Ok(T::default());
    }
    let count = NonZero::<u64>::from_str(&text.trim().replace('_', "")).ok();
    count.and_then(|it| it.get().try_into().ok()).ok_or("give a count above 0, or \"none\"")
}

pub fn bytes(text: &str) -> Parsed<u64> {
    let size = text.trim().parse().ok().map(|ByteSize(bytes)| bytes).filter(|&bytes| bytes > 0);
    if lifts(text) { Ok(0) } else { size.ok_or("give a size such as 10GiB, or \"none\"") }
}

pub fn content_bytes(text: &str) -> Parsed<u32> {
    let size = bytes(text).ok().filter(|&bytes| bytes > 0).and_then(|it| it.try_into().ok());
    size.ok_or("give a size such as 64KiB, up to 1MiB")
}

pub fn milliseconds(text: &str) -> Parsed<u64> {
    let ms =
        humantime::parse_duration(text.trim()).ok().and_then(|it| it.as_millis().try_into().ok());
    let ms = ms.filter(|&ms| ms > 0);
    if lifts(text) { Ok(0) } else { ms.ok_or("give a duration such as 30d or 12h, or \"never\"") }
}

/// Erasure cannot be undone, so a unit that some take for months must be spelt out.
pub fn erasure_delay(text: &str) -> Parsed<u64> {
    match text.split(|c: char| !c.is_alphabetic()).any(|unit| unit.eq_ignore_ascii_case("m")) {
        true => Err("write \"min\" or \"months\" in place of \"m\""),
        false => milliseconds(text),
    }
}

/// What [`milliseconds`] gave, with `None` for no end.
pub fn lifetime(ms: u64) -> Option<Duration> {
    (ms > 0).then(|| Duration::from_millis(ms))
}

pub fn show_count(count: u64) -> String {
    if count == 0 { "none".into() } else { count.to_string() }
}

pub fn show_bytes(bytes: u64) -> String {
    if bytes == 0 { "none".into() } else { ByteSize(bytes).to_string() }
}

/// `endless` is the word for 0.
pub fn show_duration(ms: u64, endless: &str) -> String {
    const DAY_MS: u64 = 24 * 60 * 60 * 1000;
    match lifetime(ms) {
        None => endless.into(),
        Some(_) if ms.is_multiple_of(DAY_MS) => format!("{}d", ms / DAY_MS),
        Some(duration) => humantime::format_duration(duration).to_string(),
    }
}
