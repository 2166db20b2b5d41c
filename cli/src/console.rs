//! `blackboard console`: signing a browser in.
//!
//! A token in a link would show in the list of processes, and stay in the terminal. So the link leads
//! to this process, works once, and sends the browser on with the tokens in the fragment. The browser
//! may keep that too, so with an admin token at hand they are new ones that last a day.

use std::{net::Ipv4Addr, process::Stdio, sync::Arc, time::Duration};

use axum::{Router, http::header, response::Redirect, routing::get};
use blackboard_client::{Code, Error, Profile, Result, Role, Token, fresh_id};
use itertools::Itertools;
use serde::Serialize;
use tokio::{net::TcpListener, sync::Mutex, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{arguments::hosts::Identity, children, output::Report, shell::Shell};

const LIFETIME: Duration = Duration::from_hours(24);
const PATIENCE: Duration = Duration::from_mins(5);

#[derive(Serialize)]
struct Link {
    link: String,
}

pub async fn open(shell: &Shell, identity: &Identity, with_browser: bool) -> Result<()> {
    let profile = shell.profile_of(identity).await?;
    let tokens =
        tokens(shell, &profile).await?.iter().map(|it| format!("token={}", it.reveal())).join("&");
    let target = Arc::new(Mutex::new(Some(format!(
        "{}/#sign-in?{tokens}",
        serving_url(shell, &profile).await
    ))));
    let unavailable =
        |cause| Error::new(Code::Unavailable, format!("cannot listen on loopback: {cause}"));
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(unavailable)?;
    let path = format!("/{}", fresh_id());
    let link = format!("http://{}{path}", port.local_addr().map_err(unavailable)?);
    shell.output.print(&Link { link: link.clone() });
    if with_browser {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        // If there is none, the link is on the screen.
        let _ = children::command(opener, &profile)
            .arg(link)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
    }
    let used = CancellationToken::new();
    let ended = used.clone().cancelled_owned();
    let send_on = async move || {
        used.cancel();
        let headers = [(header::CACHE_CONTROL, "no-store"), (header::CONNECTION, "close")];
        target
            .lock()
            .await
            .take()
            .map(|it| (headers, Redirect::to(&it)))
            .ok_or("This link is used up.")
    };
    let serving =
        axum::serve(port, Router::new().route(&path, get(send_on))).with_graceful_shutdown(ended);
    let unused =
        |_| Error::new(Code::Unavailable, "nobody opened the link; run this again for a new one");
    timeout(PATIENCE, serving).await.map_err(unused)?.map_err(unavailable)
}

/// The agent's, and an operator's for the cluster's page if there is one.
async fn tokens(shell: &Shell, profile: &Profile) -> Result<Vec<Token>> {
    let own = shell.client(profile.agent()?).identify().await?.token.unwrap_or_default();
    let Ok(administrator) = profile.administrator().map(|it| shell.client(it)) else {
        return Ok(Vec::from_iter(profile.token.clone()));
    };
    let application = administrator.tenant(own.tenant).application(own.application);
    let mut tokens = vec![application.issue_token(own.name).lifetime(LIFETIME).await?];
    if administrator.identify().await?.token.is_some_and(|it| it.role() == Role::Operator) {
        tokens.push(administrator.issue_operator_token("console").lifetime(LIFETIME).await?);
    }
    Ok(tokens)
}

/// A page can call only the node that it came from.
async fn serving_url(shell: &Shell, profile: &Profile) -> String {
    let urls = profile.urls.split(',').map(|it| it.trim().trim_end_matches('/')).collect_vec();
    for &url in &urls {
        let node = Profile { urls: url.into(), ..profile.clone() }.agent();
        if let Ok(node) = node
            && let Some(url) = node.urls().next().map(String::from)
            && node.clone().with_deadline(shell.deadline / 10).identify().await.is_ok()
        {
            return url;
        }
    }
    urls[0].into()
}

impl Report for Link {
    fn lines(&self) -> Vec<String> {
        vec![format!("open {} to sign in; it works once", self.link)]
    }
}
