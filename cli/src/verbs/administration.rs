//! What the verbs that use the admin token do.

use blackboard_client::{
    Application, Client, Code, Error, Limits, Result, TryStreamExt, proto::Usage,
};
use bytesize::ByteSize;

use crate::{
    arguments::administration::{
        Administration, ApplicationName, ApplicationVerb, CaseName, EraseVerb, Issue, TenantVerb,
        TokensVerb,
    },
    deploy,
    output::Output,
    reports::{
        administration::{Acted, ApplicationRow, Done, Issued, QuotaInForce, TenantRow, TokenRow},
        application::{Described, LimitsInForce},
        cases::{Extended, InCase},
    },
    shell::Shell,
    units,
};

pub async fn run(verb: Administration, shell: &Shell) -> Result<()> {
    let (admin, output) = (|| shell.administrator(), shell.output);
    match verb {
        Administration::Deploy { folder, check, tenant } => {
            output.print(&deploy::run(&folder, check, tenant.get(), admin()).await?);
        }
        Administration::Token(wanted) => output.print(&issue(&admin()?, wanted).await?),
        Administration::Tokens(verb) => tokens(&admin()?, verb, output).await?,
        Administration::Application(verb) => applications(&admin()?, verb, output).await?,
        Administration::Export(it) => {
            let entries = it.application(&admin()?).export_case(it.case).await?;
            Output { json: true }.print_each(entries, InCase::exported).await?;
        }
        Administration::Extend { case, lifetime } => {
            let application = case.application(&admin()?);
            let expires_at_ms =
                application.extend_case(case.case, units::lifetime(lifetime)).await?;
            output.print(&Extended::new(expires_at_ms));
        }
        Administration::Erase(verb) => output.print(&erase(&admin()?, verb).await?),
        Administration::Audit { tenant, cluster, after } => {
            let events = match cluster {
                true => admin()?.cluster_audit(after),
                false => admin()?.tenant(tenant.get()).audit(after),
            };
            output.print_each(events, Acted::new).await?;
        }
        Administration::Tenant(TenantVerb::Create { name }) => {
            admin()?.tenant(&name).create().await?;
            output.print(&Done::new("created", "tenant", name));
        }
        Administration::Tenant(TenantVerb::List) => {
            output.print_each(admin()?.tenants(), TenantRow::new).await?;
        }
        Administration::Tenant(TenantVerb::Quota(it)) => {
            output
                .print(&QuotaInForce::new(admin()?.tenant(&it.name).set_quota(it.quota()).await?));
        }
    }
    Ok(())
}

impl CaseName {
    pub(super) fn application(&self, admin: &Client) -> Application {
        admin.tenant(self.tenant.get()).application(&self.application)
    }
}

impl ApplicationName {
    fn application(&self, admin: &Client) -> Application {
        admin.tenant(self.tenant.get()).application(&self.name)
    }
}

async fn issue(admin: &Client, wanted: Issue) -> Result<Issued> {
    let (tenant, name) = (admin.tenant(wanted.tenant.get()), wanted.name);
    let token = match wanted.application {
        Some(it) if wanted.host => tenant.application(it).issue_host_token(name),
        Some(it) => tenant.application(it).issue_token(name),
        None if wanted.operator => admin.issue_operator_token(name),
        None => tenant.issue_administrator_token(name),
    };
    Ok(Issued::new(&token.lifetime(units::lifetime(wanted.lifetime)).await?))
}

async fn tokens(admin: &Client, verb: TokensVerb, output: Output) -> Result<()> {
    match verb {
        TokensVerb::List { application, cluster, tenant } => {
            let tokens = match application {
                Some(name) => admin.tenant(tenant.get()).application(name).tokens(),
                None if cluster => admin.operator_tokens(),
                None => admin.tenant(tenant.get()).tokens(),
            };
            output.print_each(tokens, TokenRow::new).await?;
        }
        TokensVerb::Rotate { token, grace } => {
            output.print(&Issued::new(&admin.rotate_token(token.get(), grace).await?));
        }
        TokensVerb::Revoke(token) => {
            let token_id = token.get();
            admin.revoke_token(&token_id).await?;
            output.print(&Done::new("revoked", "token", token_id));
        }
    }
    Ok(())
}

async fn applications(admin: &Client, verb: ApplicationVerb, output: Output) -> Result<()> {
    match verb {
        ApplicationVerb::Create(it) => {
            output.print(&LimitsInForce(
                it.application.application(admin).create(it.limits()).await?,
            ));
        }
        ApplicationVerb::Limits(it) => {
            let (application, changes) = (it.application.application(admin), it.limits());
            output.print(&LimitsInForce(match changes == Limits::default() {
                true => application.describe().await?.limits.unwrap_or_default(),
                false => application.set_limits(changes).await?,
            }));
        }
        ApplicationVerb::List(tenant) => {
            output
                .print_each(admin.tenant(tenant.get()).applications(), ApplicationRow::new)
                .await?;
        }
        ApplicationVerb::Show(it) => {
            output.print(&Described::new(it.application(admin).describe().await?));
        }
    }
    Ok(())
}

async fn erase(admin: &Client, verb: EraseVerb) -> Result<Done> {
    match verb {
        EraseVerb::Case { case: it, with_forks } => {
            match with_forks {
                true => it.application(admin).erase_case_with_forks(&it.case).await?,
                false => it.application(admin).erase_case(&it.case).await?,
            }
            Ok(Done::new("erased", "case", it.case))
        }
        EraseVerb::Application { application: it, yes: true } => {
            it.application(admin).erase().await?;
            Ok(Done::new("erased", "application", it.name))
        }
        EraseVerb::Tenant { name, yes: true } => {
            admin.tenant(&name).erase().await?;
            Ok(Done::new("erased", "tenant", name))
        }
        EraseVerb::Application { application: wanted, .. } => {
            let all: Vec<_> =
                admin.tenant(wanted.tenant.get()).applications().try_collect().await?;
            let usage = all.into_iter().find(|it| it.name == wanted.name).and_then(|it| it.usage);
            Err(unconfirmed("application", &wanted.name, usage))
        }
        EraseVerb::Tenant { name, .. } => {
            let all: Vec<_> = admin.tenants().try_collect().await?;
            let usage = all.into_iter().find(|it| it.name == name).and_then(|it| it.usage);
            Err(unconfirmed("tenant", &name, usage))
        }
    }
}

fn unconfirmed(noun: &str, name: &str, usage: Option<Usage>) -> Error {
    let Some(Usage { stored_bytes, cases }) = usage else {
        return Error::new(Code::NotFound, format!("there is no {noun} {name:?}; check the name"));
    };
    let message = format!(
        "this would erase the {noun} {name:?} for good, with its tokens and {cases} cases ({}); \
         add --yes to go ahead",
        ByteSize(stored_bytes)
    );
    Error::new(Code::Invalid, message)
}
