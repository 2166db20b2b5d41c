//! How to reach one URL, with TLS or without.

use std::{
    fs,
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Uri};

use crate::{Code, Error, Result};

const CONNECTING: Duration = Duration::from_secs(1);
/// Room for the largest message and more, so that flow control never sets the pace.
const WINDOW_BYTES: u32 = 8 << 20;
const FRAME_BYTES: u32 = 1 << 20;

#[derive(Clone)]
pub struct Dial {
    pub url: String,
    endpoint: Endpoint,
    encrypted: bool,
    ca_file: Option<PathBuf>,
}

impl Dial {
    /// An address without a scheme gets TLS, unless it is on loopback and no authority is given.
    pub fn new(url: &str, ca_file: Option<&Path>) -> Result<Self> {
        let url = match url.contains("://") {
            true => url.to_owned(),
            false if ca_file.is_none() && is_loopback(url) => format!("http://{url}"),
            false => format!("https://{url}"),
        };
        let malformed =
            || Error::new(Code::Invalid, format!("{url:?} is not a URL like https://host:7464"));
        let endpoint = Endpoint::from_shared(url.clone()).map_err(|_| malformed())?;
        let encrypted = match endpoint.uri().scheme_str() {
            Some("https") => true,
            Some("http") => false,
            _ => return Err(malformed()),
        };
        let mut endpoint = endpoint
            .connect_timeout(CONNECTING)
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES)
            .max_frame_size(FRAME_BYTES);
        if encrypted && ca_file.is_none() {
            endpoint = secured(
                endpoint,
                ClientTlsConfig::new().with_native_roots(),
                "the system's authorities",
            )?;
        }
        let dial = Self { url, endpoint, encrypted, ca_file: ca_file.map(Into::into) };
        dial.endpoint()?;
        Ok(dial)
    }

    /// Reads the authority's file each time, so that a running host follows a change of it.
    pub fn endpoint(&self) -> Result<Endpoint> {
        let Some(file) = self.ca_file.as_ref().filter(|_| self.encrypted) else {
            return Ok(self.endpoint.clone());
        };
        let unusable =
            |cause: &str| Error::new(Code::Invalid, format!("the CA file {file:?}: {cause}"));
        let text = fs::read_to_string(file).map_err(|cause| unusable(&cause.to_string()))?;
        let start = text
            .find("-----BEGIN CERTIFICATE")
            .ok_or_else(|| unusable("it holds no certificate in PEM"))?;
        let trust = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(&text[start..]));
        secured(self.endpoint.clone(), trust, &format!("the CA file {file:?}"))
    }

    /// What a person can do about a failure to connect. The libraries give its cause only as text,
    /// and nothing but the message depends on it.
    pub fn hint(&self, cause: &str) -> &'static str {
        match self.encrypted {
            true if cause.contains("UnknownIssuer") || cause.contains("BadSignature") => {
                ", so set BLACKBOARD_CA_FILE to the cluster's ca.crt"
            }
            true if cause.contains("corrupt message") => ", so the node may expect http://",
            false if cause.contains("frame with invalid size") || cause.contains("broken pipe") => {
                ", so the node may expect https://"
            }
            _ => "",
        }
    }
}

fn secured(endpoint: Endpoint, trust: ClientTlsConfig, authorities: &str) -> Result<Endpoint> {
    let host = endpoint.uri().host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    endpoint.tls_config(trust.domain_name(host)).map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        let advice = "set BLACKBOARD_CA_FILE to the cluster's ca.crt";
        Error::new(Code::Invalid, format!("cannot use {authorities} ({cause}); {advice}"))
    })
}

fn is_loopback(address: &str) -> bool {
    let address = address.parse::<Uri>().unwrap_or_default();
    let host = address.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_counts_as_loopback() {
        for address in ["localhost:7464", "127.0.0.2:7464", "[::1]:7464"] {
            assert_eq!(Dial::new(address, None).unwrap().url, format!("http://{address}"));
        }
        for address in ["localhost.example:7464", "10.0.0.1:7464", "127.0.0.1.example:7464"] {
            assert!(!is_loopback(address), "{address}");
        }
    }
}
