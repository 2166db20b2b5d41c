//! The test's own namespace, and the manifests as an operator would apply them to it.

use std::{
    path::Path,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;
use xshell::{Cmd, Shell, cmd};

/// Long enough to pull an image and attach a volume.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Namespace {
    pub name: String,
    pub image: String,
    context: String,
    /// In a copy of `deploy/`, so that an operator's own secrets are neither used nor replaced.
    shell: Shell,
    folder: TempDir,
}

#[derive(Debug, Deserialize)]
pub struct Status {
    pub history_id: String,
    pub leader: Option<String>,
    pub members: Vec<Member>,
}

#[derive(Debug, Deserialize)]
pub struct Member {
    pub name: String,
    pub node_id: String,
    role: String,
    reachable: bool,
}

impl Namespace {
    pub fn create(context: String, image: String) -> Result<Self> {
        let name = format!("blackboard-test-{:08x}", rand::random::<u32>());
        let (shell, folder) = (Shell::new()?, TempDir::new()?);
        let (deploy, copy) =
            (Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy"), folder.path());
        cmd!(shell, "cp -R {deploy}/base {deploy}/components {deploy}/overlays {copy}")
            .quiet()
            .run()?;
        shell.create_dir(copy.join("secrets"))?;
        shell.copy_file(deploy.join("secrets/kustomization.yaml"), copy.join("secrets"))?;
        let node = blackboard_harness::program("blackboard-node")?;
        cmd!(shell, "{node} secrets {copy}/secrets --kubernetes {name}").read()?;

        let namespace = Self { name, image, context, shell, folder };
        namespace.kubectl(&format!("create namespace {} --save-config", namespace.name))?;
        println!("working in the namespace {}; delete it if you interrupt this", namespace.name);
        Ok(namespace)
    }

    pub fn delete(&self) -> Result<()> {
        self.kubectl(&format!("delete namespace {} --wait=false", self.name)).map(drop)
    }

    pub fn command(&self, words: &str) -> Cmd<'_> {
        let (Self { context, name, .. }, words) = (self, words.split_whitespace());
        cmd!(self.shell, "kubectl --context {context} --namespace {name} {words...}")
    }

    pub fn kubectl(&self, words: &str) -> Result<String> {
        output(self.command(words))
    }

    /// Applies one of `deploy/overlays`, with further components, to this namespace.
    pub fn apply(&self, overlay: &str, components: &[&str], flags: &str) -> Result<()> {
        let folder = self.folder.path().join("test");
        let kustomization = json!({
            "namespace": self.name,
            "resources": [format!("../overlays/{overlay}")],
            "components": Vec::from_iter(components.iter().map(|it| format!("../components/{it}"))),
            "images": [{"name": "blackboard", "newName": self.image_name(), "newTag": self.image_tag()}],
        });
        self.shell.write_file(folder.join("kustomization.yaml"), kustomization.to_string())?;
        output(self.command(&format!("apply --warnings-as-errors {flags} -k")).arg(folder))
            .map(drop)
    }

    /// Runs a verb of `blackboard` in a node's pod, until it passes: the pod may be restarting.
    pub fn operate(&self, verb: &str) -> Result<String> {
        eventually(|| self.kubectl(&format!("exec blackboard-0 -- blackboard {verb}")))
    }

    pub fn status(&self) -> Result<Status> {
        Ok(serde_json::from_str(&self.operate("status --json")?)?)
    }

    /// Waits until there are so many pods, all current and ready, and those are the voters.
    pub fn settle(&self, nodes: usize) -> Result<Status> {
        eventually(|| {
            self.kubectl(&format!("rollout status statefulset/blackboard --timeout={PATIENCE:?}"))?;
            let ready = r#"{.items[*].status.conditions[?(@.type=="Ready")].status}"#;
            let ready = self.kubectl(&format!(
                "get pods -l app.kubernetes.io/component=node -o jsonpath={ready}"
            ))?;
            ensure!(ready == vec!["True"; nodes].join(" "), "the pods' readiness is {ready:?}");
            let status = self.status()?;
            let voters = status.members.iter().filter(|it| it.reachable && it.role != "learner");
            ensure!(voters.count() == nodes && status.members.len() == nodes, "{status:?}");
            ensure!(status.leader.is_some(), "{status:?}");
            Ok(status)
        })
    }

    /// What helps to explain a failure.
    pub fn describe(&self) -> String {
        let logs = "logs -l app.kubernetes.io/name=blackboard --all-containers --prefix --tail=40";
        ["get pods,pvc -o wide", "events --types=Warning", logs]
            .map(|words| self.kubectl(words).unwrap_or_else(|error| format!("{error:#}")))
            .join("\n\n")
    }

    fn image_name(&self) -> &str {
        self.image.rsplit_once(':').map_or(&self.image, |it| it.0)
    }

    fn image_tag(&self) -> &str {
        self.image.rsplit_once(':').map_or("latest", |it| it.1)
    }
}

/// What a command printed. If it fails, the error has all of that.
pub fn output(command: Cmd<'_>) -> Result<String> {
    let line = command.to_string();
    let output = command.ignore_status().output()?;
    let [out, error] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    ensure!(output.status.success(), "`{line}` failed: {error}{out}");
    Ok(out.trim().into())
}

pub fn eventually<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(_) if started.elapsed() < PATIENCE => sleep(Duration::from_millis(500)),
            outcome => return outcome.with_context(|| format!("still, after {PATIENCE:?}")),
        }
    }
}
