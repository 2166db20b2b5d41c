//! The program `blackboard`: `arguments` defines the verbs, `verbs` runs them through the client
//! crate, and `reports` says how each result looks to a person and to a script.

mod arguments;
mod bench;
mod children;
mod console;
mod deploy;
mod identity;
mod input;
mod mcp;
mod output;
mod reports;
mod runners;
mod shell;
mod signals;
mod sync;
mod units;
mod verbs;

use std::process::ExitCode;

use clap::Parser;

use crate::{arguments::Arguments, output::Output};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let output = Output { json: arguments.json };
    match verbs::run(arguments, output).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => output.fail(&error),
    }
}
