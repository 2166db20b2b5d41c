//! `blackboard mcp`: an agent's tools over standard input and output.

mod wrap;

use std::{process, time::Duration};

use blackboard_client::{Code, Error, Result, fresh_id};
use blackboard_mcp::{Board, Setting};
use rmcp::{ServerHandler, ServiceExt, service::ServerInitializeError, transport::io::stdio_pipes};
use tokio::time::timeout;

use self::wrap::Wrapper;
use crate::{arguments::hosts::Mcp, shell::Shell, signals};

/// Clients kill a server that lingers once they have closed its input.
const PARTING: Duration = Duration::from_secs(1);

pub async fn run(shell: &Shell, flags: Mcp) -> Result<()> {
    let profile = shell.profile_of(&flags.seat.identity).await?;
    let (fixed, agent) = (flags.seat.setting(), shell.client(profile.agent()?));
    let setting = Setting {
        // A conversation of its own must not mean a cursor of its own, or a restart would miss news.
        cursor: Some(fixed.cursor()),
        conversation: Some(fixed.conversation.clone().unwrap_or_else(fresh_id)),
        claim: flags.fence.claim.clone(),
        ..fixed.clone()
    };
    let board = Board::new(&agent, setting.clone());
    let serving = async {
        if !flags.wrap {
            return serve(board.clone()).await;
        }
        let (wrapper, mut server) =
            Wrapper::start(shell, &profile, &flags, &setting, board.clone()).await?;
        let served = serve(wrapper).await;
        let _ = server.close().await;
        served
    };
    tokio::select! {
        served = serving => served?,
        never = board.keep_claims() => match never {},
    }
    if fixed.conversation.is_none() {
        let _ = timeout(PARTING, board.release_claims()).await;
    }
    // The runtime would wait for a read of standard input that may never end.
    process::exit(0)
}

async fn serve(server: impl ServerHandler) -> Result<()> {
    let serving = async {
        match server.serve(stdio_pipes()).await {
            Ok(running) => drop(running.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(cause) => {
                return Err(Error::new(
                    Code::Invalid,
                    format!("the MCP client did not begin well: {cause}"),
                ));
            }
        }
        Ok(())
    };
    tokio::select! {
        served = serving => served,
        () = signals::stop_request() => Ok(()),
    }
}
