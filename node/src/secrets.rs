//! `blackboard-node secrets`: everything that a cluster on several hosts must keep secret.
//!
//! ```text
//! tls/         ca.crt, tls.crt and tls.key, for every node
//! node.env     the cluster's secret and the admin token, for every node
//! profile.env  for the operator's command line
//! ca.key       for renewing the certificate; no node needs it
//! ```
//!
//! Run again, it keeps all of them but the nodes' certificate and key, and the names in that.

use std::{
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::{self, Path},
    time::{Duration, SystemTime},
};

use anyhow::{Context, ensure};
use blackboard_client::{Profile, Token};
use itertools::Itertools;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::{DnsName, ServerName};

use crate::{
    folder::replace_file,
    settings::SecretsSettings,
    tls::{self, AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE},
};

const AUTHORITY_KEY_FILE: &str = "ca.key";
const NODE_FILE: &str = "node.env";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const AUTHORITY_DAYS: u32 = 20 * 365;
/// So that a forwarded port passes too.
const LOOPBACK: [&str; 2] = ["localhost", "127.0.0.1"];

/// Writes the folder, and says what is in it.
pub fn make(settings: SecretsSettings) -> anyhow::Result<()> {
    let hosts: Vec<_> = settings.hosts.iter().map(|host| host.trim()).unique().collect();
    for host in &hosts {
        let valid = ServerName::try_from(host.strip_prefix("*.").unwrap_or(host)).is_ok();
        ensure!(valid, "--hosts: {host:?} is not a host's name or address; give it without a port");
    }
    let services = settings.kubernetes.as_deref().map(service_names).transpose()?;
    let folder = path::absolute(&settings.folder)?;
    let tls = folder.join("tls");
    let in_folder = || format!("in {folder:?}");
    DirBuilder::new().recursive(true).mode(0o700).create(&tls).with_context(in_folder)?;

    let authority = authority(&folder, &tls).with_context(in_folder)?;
    let names = hosts.iter().copied().chain(LOOPBACK).map(String::from);
    let earlier = earlier_names(&tls.join(CERTIFICATE_FILE))?;
    let names = names.chain(services.into_iter().flatten()).chain(earlier).unique().collect();
    let mut node = parameters("Blackboard node", names, settings.days)?;
    node.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    node.extended_key_usages =
        vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    node.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let certificate = node.signed_by(&key, &authority)?.pem();
    tls::check(&fs::read(tls.join(AUTHORITY_FILE))?, certificate.as_bytes()).with_context(
        || format!("{AUTHORITY_KEY_FILE} in {folder:?} is not the key of {AUTHORITY_FILE}"),
    )?;
    write(&tls.join(CERTIFICATE_FILE), &certificate)?;
    write(&tls.join(KEY_FILE), &key.serialize_pem())?;
    let until = node.not_after.date();

    if folder.join(NODE_FILE).exists() {
        println!("Renewed the certificate until {until}.");
        println!("Copy {tls:?} to every node, or apply the manifests again.");
        println!("If the hosts have changed, edit BLACKBOARD_URL in {} too.", Profile::FILE);
        return Ok(());
    }
    let url = |host: &&str| match host.contains(':') {
        true => format!("https://[{host}]:{}", settings.port),
        false => format!("https://{host}:{}", settings.port),
    };
    let urls = hosts.iter().filter(|host| !host.starts_with('*')).map(url).join(",");
    let urls = if urls.is_empty() { url(&LOOPBACK[0]) } else { urls };
    let token = Token::from_random(rand::random());
    let variables = format!(
        "BLACKBOARD_NODE_CLUSTER_SECRET={:032x}\nBLACKBOARD_NODE_ADMIN_TOKEN={}\n",
        rand::random::<u128>(),
        token.reveal()
    );
    let ca_file = Some(tls.join(AUTHORITY_FILE));
    let profile = Profile { urls, admin_token: Some(token), ca_file, ..Profile::default() };
    write(&folder.join(Profile::FILE), &profile.to_file())?;
    write(&folder.join(NODE_FILE), &variables)?;
    println!(
        "Wrote {folder:?}:
  tls/         for each node's --tls; valid until {until}
  node.env     for each node's environment
  profile.env  for `blackboard --profile`; it holds the admin token
  ca.key       for renewing the certificate; keep it off the nodes"
    );
    Ok(())
}

/// A renewal keeps them, since a client may still dial any of them.
fn earlier_names(file: &Path) -> anyhow::Result<Vec<String>> {
    if !file.exists() {
        return Ok(Vec::new());
    }
    tls::names(&fs::read(file)?).with_context(|| {
        format!("cannot read the names in {file:?}; delete it, and name every host")
    })
}

/// Those of the two Services in `deploy/base`.
fn service_names(namespace: &str) -> anyhow::Result<Vec<String>> {
    let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-';
    ensure!(
        namespace.chars().all(is_allowed) && DnsName::try_from(format!("{namespace}.svc")).is_ok(),
        "--kubernetes: {namespace:?} is not a namespace's name"
    );
    let mut names = vec!["blackboard".into(), format!("blackboard.{namespace}")];
    for service in ["blackboard", "*.blackboard-peers"] {
        names.extend(["svc", "svc.cluster.local"].map(|it| format!("{service}.{namespace}.{it}")));
    }
    Ok(names)
}

/// The folder's authority, or a new one if it has none.
fn authority(folder: &Path, tls: &Path) -> anyhow::Result<Issuer<'static, KeyPair>> {
    let mut authority = parameters("Blackboard authority", Vec::new(), AUTHORITY_DAYS)?;
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    let (key_file, certificate_file) = (folder.join(AUTHORITY_KEY_FILE), tls.join(AUTHORITY_FILE));
    if !key_file.exists() {
        ensure!(
            !certificate_file.exists(),
            "{AUTHORITY_KEY_FILE} is missing; put it back, or start afresh in another folder"
        );
        write(&key_file, &KeyPair::generate()?.serialize_pem())?;
    }
    let key = KeyPair::from_pem(&fs::read_to_string(key_file)?).context(AUTHORITY_KEY_FILE)?;
    if !certificate_file.exists() {
        write(&certificate_file, &authority.self_signed(&key)?.pem())?;
    }
    Ok(Issuer::new(authority, key))
}

fn parameters(name: &str, hosts: Vec<String>, days: u32) -> anyhow::Result<CertificateParams> {
    let mut parameters = CertificateParams::new(hosts)?;
    parameters.distinguished_name.push(DnType::CommonName, name);
    // A day early, for hosts whose clocks are behind.
    parameters.not_before = (SystemTime::now() - DAY).into();
    parameters.not_after = (SystemTime::now() + DAY * days).into();
    Ok(parameters)
}

fn write(file: &Path, content: &str) -> anyhow::Result<()> {
    replace_file(file, content.as_bytes()).with_context(|| format!("cannot write {file:?}"))
}
