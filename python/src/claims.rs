//! A claim, whose lease the client crate renews whatever Python is doing.

use std::sync::Arc;

use blackboard_client::{Claim, proto::WriteRequest};
use futures::FutureExt;
use pyo3::prelude::*;

use crate::{
    jobs::{Home, Job},
    messages::{read, write},
};

#[pyclass(frozen, module = "blackboard_client._native")]
pub struct Holding {
    holding: blackboard_client::Holding,
    /// Unless another process renews it.
    claim: Option<Arc<Claim>>,
    home: Home,
}

impl Holding {
    pub fn renewed(claim: Claim, home: Home) -> Self {
        Self { holding: (*claim).clone(), claim: Some(claim.into()), home }
    }

    pub fn borrowed(holding: blackboard_client::Holding, home: Home) -> Self {
        Self { holding, claim: None, home }
    }
}

#[pymethods]
impl Holding {
    /// As one word.
    #[getter]
    fn token(&self) -> String {
        self.holding.token().to_string()
    }

    /// As a request has it.
    #[getter]
    fn fence(&self) -> String {
        write("Claim", self.holding.token())
    }

    #[getter]
    fn task(&self) -> Option<String> {
        self.claim.as_ref().map(|it| write("Task", it.task()))
    }

    #[getter]
    fn is_lost(&self) -> bool {
        self.claim.as_ref().is_some_and(|it| it.lost().now_or_never().is_some())
    }

    /// Records the changes of `request`, and then the update.
    fn apply(&self, update: Vec<u8>, request: Vec<u8>) -> Job {
        let holding = self.holding.clone();
        self.home.job(async move {
            let request: WriteRequest = read("WriteRequest", &request)?;
            let mut all =
                holding.apply(read("UpdateTask", &update)?).operation_id(request.operation_id);
            if let Some(revision) = request.expected_revision {
                all = all.expected_revision(revision);
            }
            let receipt = request.changes.into_iter().fold(all, |all, it| all.and(it)).await?;
            Ok(write("WriteResponse", &receipt).into())
        })
    }

    fn lost(&self) -> Job {
        let claim = self.claim.clone();
        self.home.job(async move {
            match claim {
                Some(claim) => Ok(write("Error", &claim.lost().await).into()),
                None => std::future::pending().await,
            }
        })
    }

    /// Stops renewing.
    fn detach(&self) {
        self.claim.iter().for_each(|it| it.stop_renewing());
    }
}
