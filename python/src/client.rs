//! A client, and the calls that are more than one request.

use std::{path::PathBuf, time::Duration};

use blackboard_client::{
    ClaimToken, Code, Error, Profile, Result,
    proto::{self, ClaimTask, GetMessageRequest, ReadInboxResponse, WaitRequest},
};
use pyo3::prelude::*;

use crate::{
    claims::Holding,
    jobs::{Home, Job, Output},
    messages::{raise, read, write},
    subscriptions::Subscription,
};

#[pyclass(frozen, module = "blackboard_client._native")]
pub struct Client {
    inner: blackboard_client::Client,
    home: Home,
}

#[pymethods]
impl Client {
    /// Without a URL it finds a profile. An address that is given gets no token from elsewhere.
    #[new]
    fn new(
        url: Option<String>,
        token: Option<&str>,
        ca_file: Option<PathBuf>,
        profile: Option<PathBuf>,
        is_host: bool,
        deadline_ms: u64,
    ) -> PyResult<Self> {
        let connect = || {
            let invalid = |message| Error::new(Code::Invalid, message);
            let mut found = match (url, profile) {
                (Some(_), Some(_)) => return Err(invalid("give url or profile, and not both")),
                (Some(_), _) if token.is_none() => {
                    return Err(invalid("give token along with url"));
                }
                (Some(urls), _) => Profile { urls, ..Profile::default() },
                (_, Some(file)) => Profile::load(&file)?,
                (None, None) => Profile::find()?,
            };
            found.ca_file = ca_file.or(found.ca_file);
            match token {
                Some(token) => Profile { token: Some(token.parse()?), ..found }.agent(),
                None if is_host => found.host(),
                None => found.agent(),
            }
        };
        let inner = connect().map_err(raise)?.with_deadline(Duration::from_millis(deadline_ms));
        Ok(Self { inner, home: Home::here() })
    }

    #[getter]
    fn deployment(&self) -> Option<u64> {
        self.inner.deployment()
    }

    fn in_conversation(&self, conversation_id: String, deployment: Option<u64>) -> Self {
        Self { inner: self.inner.with_conversation(conversation_id, deployment), home: self.home }
    }

    fn with_deadline(&self, deadline_ms: u64) -> Self {
        Self {
            inner: self.inner.clone().with_deadline(Duration::from_millis(deadline_ms)),
            home: self.home,
        }
    }

    fn call(&self, operation: String, request: Vec<u8>) -> Job {
        let client = self.inner.clone();
        self.home.job(async move { call(&client, &operation, &request).await.map(Output::from) })
    }

    fn subscribe(&self, cursor: &[u8]) -> PyResult<Subscription> {
        let cursor = read("Cursor", cursor).map_err(raise)?;
        Ok(Subscription::new(self.inner.subscribe(cursor), self.home))
    }

    fn claim(&self, case_id: String, request: Vec<u8>, wait_ms: u64) -> Job {
        let (case, home) = (self.inner.case(case_id), self.home);
        home.job(async move {
            let ClaimTask { task_id, lease_ms, capabilities, .. } = read("ClaimTask", &request)?;
            let claiming = case.claim().task(task_id).capabilities(capabilities);
            let claiming = claiming.lease(Duration::from_millis(lease_ms));
            let claim = claiming.wait(Duration::from_millis(wait_ms)).await?;
            Ok(claim.map_or(Output::Json(None), |it| Output::Holding(Holding::renewed(it, home))))
        })
    }

    fn holding(&self, token: &str) -> PyResult<Holding> {
        let token: ClaimToken = token.parse().map_err(raise)?;
        Ok(Holding::borrowed(self.inner.holding(token), self.home))
    }

    fn wait(&self, request: Vec<u8>, wait_ms: u64) -> Job {
        let client = self.inner.clone();
        self.home.job(async move {
            let WaitRequest { cursor, .. } = read("WaitRequest", &request)?;
            let news = client.follower(cursor).wait(Duration::from_millis(wait_ms)).await?;
            Ok(Output::Json(news.map(|it| write("WaitResponse", &it))))
        })
    }

    fn wait_for_reply(&self, request: Vec<u8>, wait_ms: u64) -> Job {
        let client = self.inner.clone();
        self.home.job(async move {
            let GetMessageRequest { case_id, message_id, .. } =
                read("GetMessageRequest", &request)?;
            let (case, patience) = (client.case(case_id), Duration::from_millis(wait_ms));
            let reply = case.wait_for_reply(message_id, patience).await?;
            Ok(Output::Json(reply.map(|it| write("Entry", &it))))
        })
    }

    fn mark_read(&self, sequences: Vec<u64>) -> Job {
        let client = self.inner.clone();
        self.home.job(async move { client.mark_read(sequences).await.map(|()| Output::Json(None)) })
    }

    fn inbox(&self) -> Job {
        let client = self.inner.clone();
        self.home.job(async move {
            let page = ReadInboxResponse { mail: client.inbox().await?, next_after_sequence: None };
            Ok(write("ReadInboxResponse", &page).into())
        })
    }
}

macro_rules! implement {
    ($($name:ident $variant:ident $request:ident $response:ident $writes:literal;)*) => {
        async fn call(client: &blackboard_client::Client, name: &str, json: &[u8]) -> Result<String> {
            match name {
                $(stringify!($name) => {
                    let request: proto::$request = read(stringify!($request), json)?;
                    Ok(write(stringify!($response), &client.call(request).await?))
                })*
                _ => Err(Error::new(Code::Invalid, format!("there is no operation {name:?}"))),
            }
        }
    };
}

proto::with_operations!(implement);
