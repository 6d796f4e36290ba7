//! Who a server is, and how a client checks it.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
#[cfg(feature = "webtransport")]
use std::time::{Duration, SystemTime};

use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::congestion::transport_config;
use super::{QuicConfig, QuicError};

const ALPN: &[u8] = b"precast";
pub(super) const HTTP_3: &[u8] = b"h3";

/// Named outright, because rustls panics if it has to choose and the user's build enables two.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, and it builds with only a C compiler")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}

fn problem<E: fmt::Display>(what: &str) -> impl Fn(E) -> QuicError {
    move |error| QuicError::Certificate(format!("{what}: {error}"))
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, QuicError> {
    let found: Vec<_> =
        CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().map_err(problem("bad certificate"))?;
    match found.is_empty() {
        true => Err(QuicError::Certificate("no certificate was found; expected PEM with BEGIN CERTIFICATE".to_owned())),
        false => Ok(found),
    }
}

/// The SHA-256 hash of a certificate. It prints as hex, and parses from hex in either case, with or
/// without colons or spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    fn of(certificate: &CertificateDer<'_>) -> Self {
        let mut hash = [0; 32];
        hash.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, certificate).as_ref());
        Self(hash)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for Fingerprint {
    type Err = QuicError;

    fn from_str(text: &str) -> Result<Self, QuicError> {
        let digits = text.replace(|c: char| c == ':' || c.is_whitespace(), "");
        hex::FromHex::from_hex(digits).map(Self).map_err(problem("a fingerprint is 64 hex digits"))
    }
}

/// A server's certificate and private key.
pub struct Identity {
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
}

impl Identity {
    /// A new certificate that no authority has signed. Clients check it by its [`fingerprint`](Self::fingerprint).
    ///
    /// # Errors
    /// If the system has no randomness to make a key from.
    pub fn self_signed() -> Result<Self, QuicError> {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()])
            .map_err(problem("cannot make a certificate"))?;
        Ok(Self {
            chain: vec![made.cert.der().clone()],
            key: PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into()),
        })
    }

    /// Like [`self_signed`](Self::self_signed), and a browser can check it too, by its fingerprint.
    ///
    /// Browsers allow that only for a certificate of at most two weeks, so this one lasts 13 days. A server that
    /// runs for longer must [renew](super::Quic::set_identity) it.
    ///
    /// # Errors
    /// If the system has no randomness to make a key from.
    #[cfg(feature = "webtransport")]
    pub fn for_browsers() -> Result<Self, QuicError> {
        const HOUR: Duration = Duration::from_secs(3600);
        let failed = problem("cannot make a certificate");
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(&failed)?;
        let mut terms = rcgen::CertificateParams::new(["localhost".to_owned()]).map_err(&failed)?;
        let now = SystemTime::now();
        // A player's clock may be slow.
        terms.not_before = (now - 23 * HOUR).into();
        terms.not_after = (now + 13 * 24 * HOUR).into();
        let certificate = terms.self_signed(&key).map_err(&failed)?;
        Ok(Self { chain: vec![certificate.der().clone()], key: PrivateKeyDer::Pkcs8(key.serialize_der().into()) })
    }

    /// A certificate chain, the server's own first, and its private key, both as PEM.
    ///
    /// # Errors
    /// If either is missing or malformed.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, QuicError> {
        Ok(Self {
            chain: certificates(chain)?,
            key: PrivateKeyDer::from_pem_slice(key).map_err(problem("bad private key"))?,
        })
    }

    /// What a client pins to accept this server and no other.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.chain[0])
    }

    pub(in crate::transport) fn tls(&self) -> Result<rustls::ServerConfig, QuicError> {
        rustls::ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .and_then(|builder| {
                builder.with_no_client_auth().with_single_cert(self.chain.clone(), self.key.clone_key())
            })
            .map_err(problem("the certificate and key are not usable"))
    }

    pub(super) fn server_config(&self, settings: &QuicConfig) -> Result<quinn::ServerConfig, QuicError> {
        let mut tls = self.tls()?;
        tls.alpn_protocols = vec![ALPN.to_vec()];
        tls.alpn_protocols.extend(settings.takes_browsers.then(|| HTTP_3.to_vec()));
        let mut config =
            quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls).map_err(problem("TLS"))?));
        config.transport_config(transport_config(settings));
        Ok(config)
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").field("fingerprint", &self.fingerprint().to_string()).finish_non_exhaustive()
    }
}

/// How a client knows that it has reached the right server. There is no way to turn the check off.
#[derive(Clone, Debug)]
pub struct Trust(Anchor);

#[derive(Clone, Debug)]
enum Anchor {
    Pinned(Fingerprint),
    Roots { roots: Arc<RootCertStore>, server_name: String },
}

impl Trust {
    /// Accepts only the certificate with this fingerprint, whatever its name and dates. A matchmaker can
    /// hand it out with the address.
    pub fn pinned(fingerprint: Fingerprint) -> Self {
        Self(Anchor::Pinned(fingerprint))
    }

    /// Accepts a certificate for `server_name` that one of the authorities in `pem` has signed.
    ///
    /// # Errors
    /// If `pem` holds no usable certificate.
    pub fn roots(pem: &[u8], server_name: &str) -> Result<Self, QuicError> {
        let mut roots = RootCertStore::empty();
        match roots.add_parsable_certificates(certificates(pem)?) {
            (0, _) => Err(QuicError::Certificate("none of the root certificates is usable".to_owned())),
            _ => Ok(Self(Anchor::Roots { roots: Arc::new(roots), server_name: server_name.to_owned() })),
        }
    }

    pub(super) fn server_name(&self) -> &str {
        match &self.0 {
            Anchor::Pinned(_) => "localhost",
            Anchor::Roots { server_name, .. } => server_name,
        }
    }

    pub(super) fn client_config(&self, settings: &QuicConfig) -> Result<quinn::ClientConfig, QuicError> {
        let builder = rustls::ClientConfig::builder_with_provider(provider());
        let builder = builder.with_protocol_versions(&[&rustls::version::TLS13]).map_err(problem("TLS"))?;
        let mut tls = match &self.0 {
            Anchor::Pinned(pin) => {
                builder.dangerous().with_custom_certificate_verifier(Arc::new(Pin(*pin, provider())))
            }
            Anchor::Roots { roots, .. } => builder.with_root_certificates(Arc::clone(roots)),
        }
        .with_no_client_auth();
        tls.alpn_protocols = vec![ALPN.to_vec()];
        let mut config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).map_err(problem("TLS"))?));
        config.transport_config(transport_config(settings));
        Ok(config)
    }
}

#[derive(Debug)]
struct Pin(Fingerprint, Arc<CryptoProvider>);

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match Fingerprint::of(certificate) {
            found if found == self.0 => Ok(ServerCertVerified::assertion()),
            found => Err(rustls::Error::General(format!("the server's certificate is {found}, not the pinned one"))),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.1.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.1.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.signature_verification_algorithms.supported_schemes()
    }
}
