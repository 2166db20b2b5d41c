//! What the verbs for tasks and plans do.

use blackboard_client::{
    Change, Code, Error, Expect, NewStep, NewTask, Patch, Result, TaskAction, TaskQuery, Write,
};
use blackboard_proto::UpdateTask;
use itertools::Itertools;

use crate::{
    arguments::tasks::{Claim, Create, Held, Named, PlanVerb, TaskVerb, Under},
    input,
    reports::tasks,
    shell::Shell,
};

pub async fn task(verb: TaskVerb, shell: &Shell) -> Result<()> {
    let output = shell.output;
    let hold = async |action, Held { held, note }| {
        shell.send(update(shell, held, UpdateTask::new(0, action, note.unwrap_or_default()))?).await
    };
    let decide = async |action, Named { case, task, note }| {
        shell.change(case, UpdateTask::new(task, action, note.unwrap_or_default()).into()).await
    };
    match verb {
        TaskVerb::Create(it) => create(shell, it).await?,
        TaskVerb::Claim(it) => claim(shell, it).await?,
        TaskVerb::List { case, state, kind, holder } => {
            let states = state.into_iter().map(Into::into).collect();
            let query = TaskQuery {
                states,
                r#type: kind.unwrap_or_default(),
                holder: holder.unwrap_or_default(),
            };
            output.print_each(shell.current(case)?.tasks(query), tasks::row).await?;
        }
        TaskVerb::Show { case, task } => {
            output.print(&tasks::whole(shell.current(case)?.task(task).await?, None));
        }
        TaskVerb::Renew { claim } => {
            output.print(&tasks::lease(shell.plain_agent()?.holding(claim).renew().await?));
        }
        TaskVerb::Start(it) => hold(TaskAction::Start, it).await?,
        TaskVerb::Block(it) => hold(TaskAction::Block, it).await?,
        TaskVerb::Note(it) => hold(TaskAction::Note, it).await?,
        TaskVerb::Fail(it) => hold(TaskAction::Fail, it).await?,
        TaskVerb::Release(it) => hold(TaskAction::Release, it).await?,
        TaskVerb::Complete { held, summary, finding, artifact, append } => {
            let completion = UpdateTask::new(0, TaskAction::Complete, summary);
            let completion =
                UpdateTask { finding_ids: finding, artifact_versions: artifact, ..completion };
            let appends = (append.into_iter().tuples())
                .map(|(path, text)| Change::patch(path, Expect::Anything, [Patch::append(text)]));
            shell.send(appends.fold(update(shell, held, completion)?, Write::and)).await?;
        }
        TaskVerb::Approve(it) => decide(TaskAction::Approve, it).await?,
        TaskVerb::Reject(it) => decide(TaskAction::Reject, it).await?,
        TaskVerb::Cancel(it) => decide(TaskAction::Cancel, it).await?,
        TaskVerb::Revoke(it) => decide(TaskAction::Revoke, it).await?,
        TaskVerb::Retry(it) => decide(TaskAction::Retry, it).await?,
        TaskVerb::Depend { case, task, on } => {
            shell.write(case, |case| case.add_dependencies(task, on)).await?;
        }
        TaskVerb::ReleaseClaim { case, task } => {
            case.application(&shell.administrator()?).release_claim(&case.case, task).await?;
            output.print(&tasks::released(task));
        }
    }
    Ok(())
}

async fn create(shell: &Shell, it: Create) -> Result<()> {
    let Create {
        case, title, priority, depends_on, max_attempts, requires, needs_sign_off, ..
    } = it;
    let [description, r#type, capability] =
        [it.description, it.kind, it.capability].map(Option::unwrap_or_default);
    let task = NewTask {
        title,
        description,
        r#type,
        priority,
        depends_on,
        capability,
        max_attempts,
        requires,
        needs_sign_off,
    };
    shell.output.print(&tasks::created(
        "task",
        shell.write_quietly(case, |case| case.create_task(task)).await?,
    ));
    Ok(())
}

async fn claim(shell: &Shell, Claim { case, task, lease, capability, wait }: Claim) -> Result<()> {
    if task == Some(0) {
        return Err(Error::new(Code::Invalid, "no task has the ID 0; leave it out for the next"));
    }
    let claiming =
        shell.current(case)?.claim().task(task.unwrap_or(0)).lease(*lease).capabilities(capability);
    let message = "no task is ready for the agent's capabilities; --wait longer, or see `blackboard task list`";
    let claim = claiming
        .wait(wait.unwrap_or_default())
        .await?
        .ok_or_else(|| Error::new(Code::NotFound, message))?;
    shell.output.print(&tasks::whole(claim.task().clone(), Some(claim.detach())));
    Ok(())
}

fn update(
    shell: &Shell,
    Under { claim, operation, conversation }: Under,
    update: UpdateTask,
) -> Result<Write> {
    Ok(operation.name(shell.agent(conversation)?.holding(claim).apply(update)))
}

pub async fn plan(verb: PlanVerb, shell: &Shell) -> Result<()> {
    match verb {
        PlanVerb::Set { case, tasks, file, reasoning, ordered, name } => {
            let steps = match file {
                Some(file) => input::steps(&file)?,
                None => tasks.iter().map(|it| NewStep::from(&**it)).collect(),
            };
            shell
                .write(case, |case| {
                    case.plan().shared(name.name).ordered(ordered).set(reasoning, steps)
                })
                .await
        }
        PlanVerb::Get { case, name } => {
            shell
                .output
                .print(&tasks::plan(shell.current(case)?.plan().shared(name.name).get().await?));
            Ok(())
        }
        PlanVerb::Done { case, task_index, summary, name } => {
            shell
                .write(case, |case| case.plan().shared(name.name).mark_done(task_index, summary))
                .await
        }
    }
}
