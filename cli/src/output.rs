//! Printing. Agents' text is untrusted, so nothing in it may drive the terminal.

use std::{
    error::Error as _,
    io::{self, ErrorKind, IsTerminal, Write},
    process::{self, ExitCode},
};

use blackboard_client::{Error, Listing, TryStreamExt};
pub use blackboard_reports::Report;
use itertools::Itertools;

use crate::reports::refusal::Refusal;

/// Tells a script that the write may be recorded, unlike after a refusal (1) or bad usage (2).
const OUTCOME_UNKNOWN: u8 = 3;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn print(self, report: &impl Report) {
        write(self.text(report).as_bytes());
    }

    pub async fn print_each<T, R: Report>(
        self,
        mut items: Listing<T>,
        report: fn(T) -> R,
    ) -> Result<(), Error> {
        while let Some(item) = items.try_next().await? {
            self.print(&report(item));
        }
        Ok(())
    }

    fn text(self, report: &impl Report) -> String {
        let lines = match self.json {
            true => vec![serde_json::to_string(report).expect("reports are plain data")],
            false => report.lines(),
        };
        let exact = self.json && !io::stdout().is_terminal();
        lines.into_iter().map(|line| if exact { line } else { printable(&line) } + "\n").collect()
    }

    pub fn fail(self, error: &Error) -> ExitCode {
        // The exit code must tell of the error, whatever becomes of standard output.
        let _ = io::stdout().write_all(self.text(&Refusal::new(error)).as_bytes());
        let cause = error.source().map(|cause| format!(" ({cause})")).unwrap_or_default();
        eprintln!("{}", printable(&format!("error: {error}{cause}")));
        if error.may_have_applied() { OUTCOME_UNKNOWN.into() } else { ExitCode::FAILURE }
    }
}

pub fn write(bytes: &[u8]) {
    match io::stdout().write_all(bytes) {
        Ok(()) => {}
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => process::exit(0),
        Err(error) => {
            eprintln!("error: cannot write to standard output: {error}");
            // Whatever the verb wrote is recorded, so this must not pass for a refusal.
            process::exit(OUTCOME_UNKNOWN.into());
        }
    }
}

/// An artifact's bytes: as they are for a program, and made harmless for a terminal.
pub fn write_content(bytes: &[u8]) {
    if !io::stdout().is_terminal() {
        return write(bytes);
    }
    for line in String::from_utf8_lossy(bytes).lines() {
        write((line.split('\t').map(printable).join("\t") + "\n").as_bytes());
    }
}

/// Writes control and text-direction characters as JSON escapes.
fn printable(line: &str) -> String {
    let mut printable = String::with_capacity(line.len());
    for c in line.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            printable += &format!("\\u{:04x}", u32::from(c));
        } else {
            printable.push(c);
        }
    }
    printable
}
