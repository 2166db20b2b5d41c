//! The flags of the verbs that use the admin token.

use std::{path::PathBuf, time::Duration};

use blackboard_client::{Limits, Quota, Token};
use clap::{ArgGroup, Args, Subcommand};

use crate::units;

#[derive(Subcommand)]
pub enum Administration {
    /// Check an application's files, and put them in force (administrator)
    Deploy {
        /// The folder that holds application.yaml
        folder: PathBuf,
        /// Only check the files, and show what would change
        #[arg(long)]
        check: bool,
        #[command(flatten)]
        tenant: TenantName,
    },
    /// Issue a token, and print it (administrator)
    Token(Issue),
    /// List, rotate and revoke tokens (administrator)
    #[command(subcommand)]
    Tokens(TokensVerb),
    /// Manage applications (administrator)
    #[command(subcommand)]
    Application(ApplicationVerb),
    /// Print every entry of a case as JSON Lines, even if it has expired (administrator)
    Export(CaseName),
    /// Put off the expiry of a case (administrator)
    Extend {
        #[command(flatten)]
        case: CaseName,
        /// How long from now it stays accessible, such as 90d, or "forever"
        #[arg(long, value_name = "DURATION", value_parser = units::milliseconds)]
        lifetime: u64,
    },
    /// Erase a case, an application or a tenant, for good (administrator)
    #[command(subcommand)]
    Erase(EraseVerb),
    /// Print the log of administrative acts (administrator)
    Audit {
        #[command(flatten)]
        tenant: TenantName,
        /// Print the acts that belong to no tenant (operator)
        #[arg(long, conflicts_with = "tenant")]
        cluster: bool,
        /// Start after this sequence number
        #[arg(long, default_value_t = 0, value_name = "N")]
        after: u64,
    },
    /// Manage tenants (operator)
    #[command(subcommand)]
    Tenant(TenantVerb),
}

#[derive(Args)]
#[command(group = ArgGroup::new("reach").required(true).args(["application", "administrator", "operator"]))]
pub struct Issue {
    /// The agent or the person; for the other roles, a label for listings and the audit log
    #[arg(value_name = "AGENT")]
    pub name: String,
    /// The application that the token is for
    #[arg(long, value_name = "NAME")]
    pub application: Option<String>,
    /// Make a host's token, which captures evidence and which no model may see
    #[arg(long, conflicts_with_all = ["administrator", "operator"])]
    pub host: bool,
    /// Make a token that manages the tenant
    #[arg(long)]
    pub administrator: bool,
    /// Make a token that manages the whole cluster
    #[arg(long, conflicts_with = "tenant")]
    pub operator: bool,
    /// How long the token works, such as 30d
    #[arg(long, value_name = "DURATION", value_parser = units::milliseconds, default_value = "forever")]
    pub lifetime: u64,
    #[command(flatten)]
    pub tenant: TenantName,
}

#[derive(Subcommand)]
pub enum TokensVerb {
    /// List tokens, with the IDs that the other verbs take
    List {
        /// List only this application's
        #[arg(long, value_name = "NAME")]
        application: Option<String>,
        /// List the operators' tokens (operator)
        #[arg(long, conflicts_with_all = ["application", "tenant"])]
        cluster: bool,
        #[command(flatten)]
        tenant: TenantName,
    },
    /// Print a new token that takes the place of one
    Rotate {
        #[command(flatten)]
        token: TokenId,
        /// How much longer the old token works
        #[arg(long, default_value = "1h", value_name = "DURATION", value_parser = humantime::parse_duration)]
        grace: Duration,
    },
    /// End a token, and its open streams
    Revoke(TokenId),
}

#[derive(Args)]
pub struct TokenId {
    /// The token's ID, or the token itself
    #[arg(value_name = "ID")]
    given: String,
}

impl TokenId {
    pub fn get(self) -> String {
        self.given.parse().map_or(self.given, |token: Token| token.id())
    }
}

#[derive(Subcommand)]
pub enum TenantVerb {
    /// Create a tenant
    Create {
        /// The tenant's name
        name: String,
    },
    /// List tenants, with what they store and their quotas; an administrator sees their own
    List,
    /// Change the parts of a tenant's quota that are given; "none" lifts one
    Quota(TenantQuota),
}

#[derive(Args)]
pub struct TenantQuota {
    /// The tenant's name
    pub name: String,
    /// The most that it may store, such as 10GiB
    #[arg(long, value_name = "SIZE", value_parser = units::bytes)]
    bytes: Option<u64>,
    /// The most cases, expired ones included
    #[arg(long, value_name = "COUNT", value_parser = units::count::<u64>)]
    cases: Option<u64>,
    /// The most connected clients on each node, and the most subscriptions that wait there
    #[arg(long, value_name = "COUNT", value_parser = units::count::<u32>)]
    streams: Option<u32>,
    /// The most requests a second, on each node
    #[arg(long, value_name = "COUNT", value_parser = units::count::<u32>)]
    rate: Option<u32>,
}

impl TenantQuota {
    pub fn quota(&self) -> Quota {
        let Self { bytes, cases, streams, rate, .. } = *self;
        Quota { stored_bytes: bytes, cases, streams, requests_per_second: rate }
    }
}

#[derive(Subcommand)]
pub enum ApplicationVerb {
    /// Create an application in which any agent may do anything; `deploy` makes one with grants
    Create(ApplicationLimits),
    /// Change the limits that are given, and print them all
    Limits(ApplicationLimits),
    /// List a tenant's applications
    List(TenantName),
    /// Print an application's deployment, members and limits
    Show(ApplicationName),
}

#[derive(Subcommand)]
pub enum EraseVerb {
    /// Erase a case; its ID stays closed
    Case {
        #[command(flatten)]
        case: CaseName,
        /// Erase its forks, and theirs, too; without this, a case that has any is refused
        #[arg(long)]
        with_forks: bool,
    },
    /// Erase an application, with its cases and tokens
    Application {
        #[command(flatten)]
        application: ApplicationName,
        /// Go ahead; without this, only say how much would be erased
        #[arg(long)]
        yes: bool,
    },
    /// Erase a tenant, with its applications, tokens and audit log (operator)
    Tenant {
        /// The tenant's name
        name: String,
        /// Go ahead; without this, only say how much would be erased
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct TenantName {
    /// The tenant [default: an administrator's own, and "default" for an operator]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    tenant: Option<String>,
}

impl TenantName {
    pub fn get(&self) -> &str {
        self.tenant.as_deref().unwrap_or_default()
    }
}

#[derive(Args)]
pub struct ApplicationName {
    /// The application's name
    pub name: String,
    #[command(flatten)]
    pub tenant: TenantName,
}

#[derive(Args)]
pub struct CaseName {
    /// The case's ID
    pub case: String,
    /// The application that holds it
    #[arg(long, value_name = "NAME")]
    pub application: String,
    #[command(flatten)]
    pub tenant: TenantName,
}

#[derive(Args)]
pub struct ApplicationLimits {
    #[command(flatten)]
    pub application: ApplicationName,
    /// The most observations in a case, or "none" [at first: 100]
    #[arg(long, value_name = "COUNT", value_parser = units::count::<u64>)]
    case_observations: Option<u64>,
    /// The most entries in a page, up to 1000 [at first: 20]
    #[arg(long, value_name = "COUNT")]
    page_entries: Option<u32>,
    /// The largest observation, up to 1MiB [at first: 8KiB]
    #[arg(long, value_name = "SIZE", value_parser = units::content_bytes)]
    observation_size: Option<u32>,
    /// The largest version of an artifact, up to 1MiB [at first: 1MiB]
    #[arg(long, value_name = "SIZE", value_parser = units::content_bytes)]
    artifact_size: Option<u32>,
    /// How long a new case stays accessible, such as 30d, or "forever" [at first: 14d]
    #[arg(long, value_name = "DURATION", value_parser = units::milliseconds)]
    case_lifetime: Option<u64>,
    /// The most cases, expired ones included [at first: none]
    #[arg(long, value_name = "COUNT", value_parser = units::count::<u64>)]
    max_cases: Option<u64>,
    /// The most that it may store, such as 10GiB [at first: none]
    #[arg(long, value_name = "SIZE", value_parser = units::bytes)]
    max_bytes: Option<u64>,
    /// Erase each case this long after it expired, those that already have too [at first: never]
    #[arg(long, value_name = "DURATION", value_parser = units::erasure_delay)]
    erase_expired_after: Option<u64>,
    /// Whether agents may publish only what a host captured [at first: false]
    #[arg(long, value_name = "BOOL")]
    require_capture: Option<bool>,
    /// Whether its text goes to the nodes' embeddings endpoint, to be searched by meaning [at first: false]
    #[arg(long, value_name = "BOOL")]
    search_by_meaning: Option<bool>,
}

impl ApplicationLimits {
    pub fn limits(&self) -> Limits {
        Limits {
            case_observations: self.case_observations,
            page_entries: self.page_entries,
            observation_bytes: self.observation_size,
            artifact_bytes: self.artifact_size,
            case_lifetime_ms: self.case_lifetime,
            max_cases: self.max_cases,
            max_stored_bytes: self.max_bytes,
            erase_expired_after_ms: self.erase_expired_after,
            require_capture: self.require_capture,
            search_by_meaning: self.search_by_meaning,
        }
    }
}
