//! Choosing the node for a call: the leader if it is among the URLs, or else any that serves.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use blackboard_proto::{Operation, Outcome, Standing};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, timeout_at},
};

use crate::{Code, Error, Result, Token, link::Link, session::Session};

/// What is known of the node behind one URL.
#[derive(Clone)]
pub enum Route {
    /// No task keeps it: there has been no call yet, or the runtime of that call is gone.
    Idle,
    Connecting,
    Up(Arc<Session>, Standing),
    Down(Error),
}

/// One route for each URL, which its link keeps current.
pub type Routes = watch::Sender<Vec<Route>>;

/// A way to a node that needs no network. See [`Client::over`](crate::Client::over).
pub trait Transport: Send + Sync {
    /// One attempt. The client retries it.
    fn call(&self, operation: Operation) -> BoxFuture<'_, Outcome>;
}

/// Where one attempt goes.
pub enum Node<'a> {
    Remote(Arc<Session>),
    Local(&'a dyn Transport),
}

impl Node<'_> {
    /// Returns `None` if the call may have reached the node, but no reply will come.
    pub async fn call(&self, operation: Operation) -> Option<Outcome> {
        match self {
            Self::Remote(session) => session.call(operation).await,
            Self::Local(transport) => Some(transport.call(operation).await),
        }
    }

    /// Its name in an error, and its history, which within one process stays the same.
    pub fn identity(&self) -> (&str, u64) {
        match self {
            Self::Remote(session) => (&session.url, session.history_id),
            Self::Local(_) => ("this node", 0),
        }
    }
}

pub struct Router {
    local: Option<Arc<dyn Transport>>,
    links: Vec<Link>,
    routes: Routes,
    /// The profile that gave the URLs.
    origin: Option<PathBuf>,
    /// They stop when the last client goes.
    tasks: Mutex<JoinSet<()>>,
}

impl Router {
    pub fn new(urls: &str, token: &Token, ca_file: Option<&Path>) -> Result<Self> {
        let urls = urls.split(',').map(str::trim).filter(|url| !url.is_empty());
        let links = urls.map(|url| Link::new(url, token, ca_file)).collect::<Result<Vec<_>>>()?;
        if links.is_empty() {
            let message = "there is no URL; give one such as http://127.0.0.1:7464";
            return Err(Error::new(Code::Invalid, message));
        }
        let routes = Routes::new(vec![Route::Idle; links.len()]);
        Ok(Self { local: None, links, routes, origin: None, tasks: Mutex::default() })
    }

    pub fn over(transport: Arc<dyn Transport>) -> Self {
        let (links, routes) = Default::default();
        Self { local: Some(transport), links, routes, origin: None, tasks: Mutex::default() }
    }

    pub async fn node(&self, deadline: Instant) -> Result<Node<'_>> {
        match &self.local {
            Some(transport) => Ok(Node::Local(&**transport)),
            None => self.session(deadline).await.map(Node::Remote),
        }
    }

    pub fn with_origin(self, origin: Option<PathBuf>) -> Self {
        Self { origin, ..self }
    }

    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Waits until some node serves, or has refused the token.
    async fn session(&self, deadline: Instant) -> Result<Arc<Session>> {
        loop {
            {
                let routes = self.routes.borrow();
                if let Some(choice) = choose(&routes).filter(|_| !any_idle(&routes)) {
                    return choice;
                }
            }
            let mut routes = self.routes.subscribe();
            self.start_idle_links();
            let settled = routes.wait_for(|it| any_idle(it) || choose(it).is_some());
            if timeout_at(deadline, settled).await.is_err() {
                return Err(self.outage());
            }
        }
    }

    pub async fn serving_link(&self, deadline: Instant) -> Result<Link> {
        let session = self.session(deadline).await?;
        Ok(self.links.iter().find(|it| it.url == session.url).expect("a link made it").clone())
    }

    fn start_idle_links(&self) {
        let mut tasks = self.tasks.lock();
        while tasks.try_join_next().is_some() {}
        for (index, link) in self.links.iter().enumerate() {
            if matches!(self.routes.borrow()[index], Route::Idle) {
                tasks.spawn(link.clone().maintain(Post::take(self.routes.clone(), index)));
            }
        }
    }

    fn outage(&self) -> Error {
        let routes = self.routes.borrow();
        for route in routes.iter() {
            if let Route::Down(error) = route
                && error.code() == Code::Overloaded
            {
                return error.clone();
            }
        }
        let causes = self.links.iter().zip(routes.iter()).map(|(link, route)| match route {
            Route::Down(error) if error.message.starts_with(&link.url) => error.message.clone(),
            Route::Down(error) => {
                let cause = error.message.split(';').next().unwrap_or_default();
                format!("{}: {cause}", link.url)
            }
            _ => format!("{}: no answer", link.url),
        });
        let causes = causes.collect::<Vec<_>>().join("; ");
        let origin = self.origin.iter().map(|file| format!(" of {file:?}")).collect::<String>();
        let advice = "check the URLs, and that most of the nodes run and reach each other";
        Error::new(Code::Unavailable, format!("no node{origin} serves ({causes}); {advice}"))
    }
}

/// The duty to keep one route current. Once it is dropped, the next call takes it up again.
pub struct Post {
    pub routes: Routes,
    index: usize,
}

impl Post {
    fn take(routes: Routes, index: usize) -> Self {
        let post = Self { routes, index };
        post.report(Route::Connecting);
        post
    }

    pub fn report(&self, route: Route) {
        self.routes.send_modify(|routes| routes[self.index] = route);
    }
}

impl Drop for Post {
    fn drop(&mut self) {
        if let Route::Up(session, _) = &self.routes.borrow()[self.index] {
            session.close(None);
        }
        self.report(Route::Idle);
    }
}

fn any_idle(routes: &[Route]) -> bool {
    routes.iter().any(|route| matches!(route, Route::Idle))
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
