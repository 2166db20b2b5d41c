//! A node's certificate and key, which it reads again whenever their files change.
//!
//! The files have the names that Kubernetes and cert-manager give them. A change holds for new
//! connections, and one that does not load is ignored until it is put right.

use std::{
    fs, io,
    net::IpAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::RwLock;
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::{WebPkiClientVerifier, danger::ClientCertVerifier},
    version::TLS13,
};
use tokio::{net::TcpStream, task::spawn_blocking, time::sleep};
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};
use x509_parser::{extensions::GeneralName, parse_x509_certificate};

use crate::limits;

pub const CERTIFICATE_FILE: &str = "tls.crt";
pub const KEY_FILE: &str = "tls.key";
pub const AUTHORITY_FILE: &str = "ca.crt";
const HTTP1: &[u8] = b"http/1.1";
const HTTP2: &[u8] = b"h2";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Port {
    /// Clients prove themselves with tokens.
    Clients,
    /// Each side shows a certificate that the authority signed.
    Peers,
}

pub struct Tls {
    folder: PathBuf,
    port: Port,
    loaded: RwLock<Loaded>,
    /// Strangers can fail a handshake as often as they like.
    complaints: DefaultDirectRateLimiter,
}

#[derive(PartialEq)]
struct Files {
    certificate: Vec<u8>,
    key: Vec<u8>,
    authority: Option<Vec<u8>>,
}

struct Loaded {
    files: Files,
    expires_at_ms: u64,
    acceptor: TlsAcceptor,
    /// For the peer port.
    connector: Option<TlsConnector>,
}

impl Tls {
    pub fn load(folder: &Path, port: Port) -> anyhow::Result<Arc<Self>> {
        let loaded = Files::read(folder, port).and_then(Files::load);
        let loaded = loaded.with_context(|| format!("the TLS folder {folder:?}"))?;
        let complaints = RateLimiter::direct(Quota::per_minute(limits::HANDSHAKE_COMPLAINTS));
        Ok(Arc::new(Self { folder: folder.into(), port, loaded: RwLock::new(loaded), complaints }))
    }

    pub fn expires_at_ms(&self) -> u64 {
        self.loaded.read().expires_at_ms
    }

    pub async fn accept(&self, stream: TcpStream) -> io::Result<server::TlsStream<TcpStream>> {
        let acceptor = self.loaded.read().acceptor.clone();
        let from = stream.peer_addr()?;
        acceptor.accept(stream).await.inspect_err(|error| {
            if error.kind() == io::ErrorKind::InvalidData && self.complaints.check().is_ok() {
                tracing::warn!(%from, port = ?self.port, "a TLS handshake failed: {error}");
            }
        })
    }

    pub async fn connect(
        &self,
        host: &str,
        stream: TcpStream,
    ) -> io::Result<client::TlsStream<TcpStream>> {
        let name = ServerName::try_from(host.trim_matches(['[', ']'])).map_err(io::Error::other)?;
        let connector = self.loaded.read().connector.clone().expect("only peers are connected to");
        connector.connect(name.to_owned(), stream).await
    }

    /// Compares contents, which also sees through the links that Kubernetes swaps.
    pub async fn keep_current(self: Arc<Self>) -> anyhow::Result<()> {
        let mut reported = None;
        loop {
            sleep(limits::CERTIFICATE_CHECK).await;
            let this = self.clone();
            let failure = spawn_blocking(move || this.reload()).await?.err();
            let failure = failure.map(|error| format!("{error:#}"));
            if let Some(cause) = failure.as_ref().filter(|_| failure != reported) {
                tracing::warn!(folder = ?self.folder, "keeping the old certificate: {cause}");
            }
            reported = failure;
        }
    }

    fn reload(&self) -> anyhow::Result<()> {
        let files = Files::read(&self.folder, self.port)?;
        if files != self.loaded.read().files {
            *self.loaded.write() = files.load()?;
            tracing::info!(folder = ?self.folder, port = ?self.port, "loaded a new certificate");
        }
        Ok(())
    }
}

impl Files {
    fn read(folder: &Path, port: Port) -> anyhow::Result<Self> {
        let read =
            |name| fs::read(folder.join(name)).with_context(|| format!("cannot read {name}"));
        let authority = (port == Port::Peers).then(|| read(AUTHORITY_FILE)).transpose();
        Ok(Self {
            certificate: read(CERTIFICATE_FILE)?,
            key: read(KEY_FILE)?,
            authority: authority?,
        })
    }

    fn load(self) -> anyhow::Result<Loaded> {
        let chain = certificates(CERTIFICATE_FILE, &self.certificate)?;
        // The parser's own message may quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(without_mark(&self.key)).ok();
        let key = key.with_context(|| format!("{KEY_FILE} holds no unencrypted key in PEM"))?;
        let (_, parsed) = parse_x509_certificate(&chain[0]).ok().context("tls.crt is malformed")?;
        let expires_at_ms = parsed.validity().not_after.timestamp().max(0) as u64 * 1000;
        let unfit = || format!("{KEY_FILE} does not go with {CERTIFICATE_FILE}");
        let provider = provider();
        let server = ServerConfig::builder_with_provider(provider.clone());
        let server = server.with_safe_default_protocol_versions()?;
        let (server, connector) = match &self.authority {
            None => (server.with_no_client_auth(), None),
            Some(authority) => {
                let verifier = verifier(authority, &chain, provider.clone())?;
                let mut client = ClientConfig::builder_with_provider(provider)
                    .with_protocol_versions(&[&TLS13])?
                    .with_root_certificates(roots(authority)?)
                    .with_client_auth_cert(chain.clone(), key.clone_key())
                    .with_context(unfit)?;
                client.alpn_protocols = vec![HTTP2.into()];
                (server.with_client_cert_verifier(verifier), Some(Arc::new(client).into()))
            }
        };
        let mut server = server.with_single_cert(chain, key).with_context(unfit)?;
        server.alpn_protocols = vec![HTTP2.into(), HTTP1.into()];
        Ok(Loaded { files: self, expires_at_ms, acceptor: Arc::new(server).into(), connector })
    }
}

#[allow(deprecated, reason = "for having no post-quantum key exchange; tonic uses it too")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

/// What checks peers. A node's own chain must pass it, or it would find out at its next connection.
fn verifier(
    authority: &[u8],
    own: &[CertificateDer],
    provider: Arc<CryptoProvider>,
) -> anyhow::Result<Arc<dyn ClientCertVerifier>> {
    let verifier =
        WebPkiClientVerifier::builder_with_provider(roots(authority)?.into(), provider).build()?;
    let verified = verifier.verify_client_cert(&own[0], &own[1..], UnixTime::now());
    verified.with_context(|| {
        format!("peers that trust {AUTHORITY_FILE} would refuse {CERTIFICATE_FILE}")
    })?;
    Ok(verifier)
}

/// Checks that peers with this authority would accept the certificate.
pub fn check(authority: &[u8], certificate: &[u8]) -> anyhow::Result<()> {
    verifier(authority, &certificates(CERTIFICATE_FILE, certificate)?, provider()).map(drop)
}

/// The hosts that a certificate is for.
pub fn names(certificate: &[u8]) -> anyhow::Result<Vec<String>> {
    let chain = certificates(CERTIFICATE_FILE, certificate)?;
    let (_, parsed) = parse_x509_certificate(&chain[0]).ok().context("tls.crt is malformed")?;
    let names = parsed.subject_alternative_name()?;
    let names =
        names.iter().flat_map(|it| &it.value.general_names).filter_map(|name| match *name {
            GeneralName::DNSName(name) => Some(name.into()),
            GeneralName::IPAddress(&[a, b, c, d]) => Some(IpAddr::from([a, b, c, d]).to_string()),
            GeneralName::IPAddress(six) => Some(IpAddr::from(*six.as_array::<16>()?).to_string()),
            _ => None,
        });
    Ok(names.collect())
}

fn roots(pem: &[u8]) -> anyhow::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    for root in certificates(AUTHORITY_FILE, pem)? {
        roots.add(root).context(AUTHORITY_FILE)?;
    }
    Ok(roots)
}

fn certificates(name: &str, pem: &[u8]) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(without_mark(pem)).collect();
    let found = found.unwrap_or_default();
    ensure!(!found.is_empty(), "{name} holds no certificate in PEM");
    Ok(found)
}

fn without_mark(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}
