//! Choosing the node for a call: the leader if it is among the URLs, or else any that serves.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use blackboard_proto::Standing;
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, timeout_at},
};

use crate::{Code, Error, Result, Token, link::Link, session::Session};

/// What is known of the node behind one URL.
#[derive(Clone)]
pub enum Route {
    Connecting,
    Up(Arc<Session>, Standing),
    Down(Error),
}

/// One route for each URL, which its link keeps current.
pub type Routes = watch::Sender<Vec<Route>>;

pub struct Router {
    links: Vec<Link>,
    routes: Routes,
    /// Started by the first call, and stopped when the last client goes.
    tasks: OnceLock<JoinSet<()>>,
}

impl Router {
    pub fn new(urls: &str, token: &Token) -> Result<Self> {
        let urls = urls.split(',').map(str::trim).filter(|url| !url.is_empty());
        let links = urls.map(|url| Link::new(url, token)).collect::<Result<Vec<_>>>()?;
        if links.is_empty() {
            let message = "there is no URL; give one such as http://127.0.0.1:7464";
            return Err(Error::new(Code::Invalid, message));
        }
        let routes = Routes::new(vec![Route::Connecting; links.len()]);
        Ok(Self { links, routes, tasks: OnceLock::new() })
    }

    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Waits until some node serves, or has refused the token.
    pub async fn session(&self, deadline: Instant) -> Result<Arc<Session>> {
        self.tasks.get_or_init(|| {
            let links = self.links.iter().cloned().enumerate();
            links.map(|(index, link)| link.maintain(index, self.routes.clone())).collect()
        });
        if let Some(choice) = choose(&self.routes.borrow()) {
            return choice;
        }
        let mut routes = self.routes.subscribe();
        let settled = timeout_at(deadline, routes.wait_for(|it| choose(it).is_some())).await;
        let choice = settled.ok().and_then(|routes| choose(&routes.ok()?));
        choice.unwrap_or_else(|| Err(self.outage()))
    }

    fn outage(&self) -> Error {
        let routes = self.routes.borrow();
        let causes = self.links.iter().zip(routes.iter()).map(|(link, route)| match route {
            Route::Down(error) => error.message.clone(),
            _ => format!("{} is silent", link.url),
        });
        let causes = causes.collect::<Vec<_>>().join("; ");
        Error::new(Code::Unavailable, format!("no node serves ({causes}); check that they run"))
    }
}

fn choose(routes: &[Route]) -> Option<Result<Arc<Session>>> {
    let up = routes.iter().filter_map(|route| match route {
        Route::Up(session, standing) => Some((session, (standing.term, standing.leader))),
        _ => None,
    });
    let refusal = || {
        routes.iter().find_map(|route| match route {
            Route::Down(error) if !error.is_retryable() => Some(Err(error.clone())),
            _ => None,
        })
    };
    up.max_by_key(|&(_, rank)| rank).map(|(session, _)| Ok(session.clone())).or_else(refusal)
}

impl fmt::Debug for Router {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.links.iter().map(|link| &link.url)).finish()
    }
}
