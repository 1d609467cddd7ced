//! Checks a server's certificate as libpq does. That accepts what browsers do not, and what the recipes in PostgreSQL's
//! manual make: a self-signed CA certificate as the server's own, version 1, and a host named only in the CN.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::oid::db::{rfc4519, rfc5912};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage, NameConstraints, SubjectAltName};

use crate::address::{Tls, Trust};

const LONGEST_CHAIN: usize = 5;

/// Makes every check, and refuses a certificate only for one that `sslmode` asks for.
#[derive(Debug)]
pub struct Verifier {
    wanted: Trust,
    /// What the server's certificate earned.
    pub earned: OnceLock<Trust>,
    roots: RootCertStore,
    /// Those of the roots that the user's own file holds.
    own_roots: Vec<Certificate>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// Trusts the given CA file alone, or else the system's roots.
    pub fn new(tls: &Tls) -> Result<Arc<Self>, String> {
        let (certificates, own_roots) = match &tls.root_certificate {
            Some(path) => {
                let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
                let certificates = read.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
                let parsed = parse_all(&certificates);
                (certificates, parsed)
            }
            None => (rustls_native_certs::load_native_certs().certs, Vec::new()),
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        let algorithms = provider().signature_verification_algorithms;
        Ok(Arc::new(Self { wanted: tls.trust, earned: OnceLock::new(), roots, own_roots, algorithms }))
    }

    pub fn config(self: Arc<Self>) -> Result<ClientConfig, Error> {
        let versions = ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions()?;
        Ok(versions.dangerous().with_custom_certificate_verifier(self).with_no_client_auth())
    }

    fn check_issuer(&self, own: &CertificateDer, others: &[CertificateDer], now: UnixTime) -> Result<(), Error> {
        let usual = ParsedCertificate::try_from(own).and_then(|parsed| {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, others, now, self.algorithms.all)
        });
        usual.or_else(|error| {
            let unusual = Certificate::from_der(own).ok().filter(|own| is_authority(own) || has_no_extensions(own));
            if unusual.is_some_and(|own| self.leads_to_own_root(&own, &parse_all(others), now)) {
                Ok(())
            } else {
                Err(error)
            }
        })
    }

    fn leads_to_own_root(&self, own: &Certificate, others: &[Certificate], now: UnixTime) -> bool {
        let has_signed = |issuer: &Certificate, subject: &Certificate| {
            let is_unconstrained = matches!(issuer.tbs_certificate.get::<NameConstraints>(), Ok(None));
            let signed = subject.tbs_certificate.to_der().unwrap_or_default();
            issuer.tbs_certificate.subject == subject.tbs_certificate.issuer
                && is_unconstrained
                && is_current(issuer, now)
                && is_current(subject, now)
                && signature_holds(issuer, self.algorithms.all, &signed, subject.signature.raw_bytes())
        };
        let may_issue = |root: &Certificate| root == own || is_authority(root) || has_no_extensions(root);
        // Each link of the chain, with the number of authorities from it down to the server's own certificate.
        let issuer_of = |&(subject, depth): &(&Certificate, usize)| {
            let issuer =
                others.iter().find(|other| is_authority(other) && may_sign(other, depth) && has_signed(other, subject));
            issuer.map(|issuer| (issuer, depth + 1))
        };
        std::iter::successors(Some((own, 0)), issuer_of).take(LONGEST_CHAIN).any(|(link, depth)| {
            self.own_roots
                .iter()
                .any(|root| may_issue(root) && (root == own || may_sign(root, depth)) && has_signed(root, link))
        })
    }

    /// The library's own check cannot read the key of a version 1 certificate.
    fn check_handshake(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Option<HandshakeSignatureValid> {
        let certificate = Certificate::from_der(certificate).ok().filter(has_no_extensions)?;
        let (_, algorithms) = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme)?;
        signature_holds(&certificate, algorithms, message, signed.signature()).then(HandshakeSignatureValid::assertion)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        others: &[CertificateDer],
        host: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (earned, fault) = match self.check_issuer(own, others, now) {
            Err(error) => (Trust::Anyone, Some(error)),
            Ok(()) if !names_host(own, host) => (Trust::Issuer, Some(CertificateError::NotValidForName.into())),
            Ok(()) => (Trust::IssuerAndHost, None),
        };
        self.earned.get_or_init(|| earned);
        fault.filter(|_| earned < self.wanted).map_or(Ok(ServerCertVerified::assertion()), Err)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms)
            .or_else(|error| self.check_handshake(message, certificate, signed).ok_or(error))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms)
            .or_else(|error| self.check_handshake(message, certificate, signed).ok_or(error))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// The hash that ties a SCRAM login to this certificate (RFC 5929, section 4.1), where its signature names one.
pub fn binding_hash(certificate: &CertificateDer) -> Option<Vec<u8>> {
    let algorithm = match Certificate::from_der(certificate).ok()?.signature_algorithm.oid {
        rfc5912::SHA_1_WITH_RSA_ENCRYPTION | rfc5912::SHA_256_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_256 => {
            &ring::digest::SHA256
        }
        rfc5912::SHA_384_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_384 => &ring::digest::SHA384,
        rfc5912::SHA_512_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_512 => &ring::digest::SHA512,
        _ => return None,
    };
    Some(ring::digest::digest(algorithm, certificate).as_ref().to_vec())
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but the MySQL driver uses it too")]
fn provider() -> crypto::CryptoProvider {
    crypto::ring::default_provider()
}

fn parse_all(certificates: &[CertificateDer]) -> Vec<Certificate> {
    certificates.iter().filter_map(|certificate| Certificate::from_der(certificate).ok()).collect()
}

fn has_no_extensions(certificate: &Certificate) -> bool {
    certificate.tbs_certificate.extensions.is_none()
}

fn is_authority(certificate: &Certificate) -> bool {
    matches!(certificate.tbs_certificate.get(), Ok(Some((_, BasicConstraints { ca: true, .. }))))
}

/// Whether its key usage and path length let it sign a certificate that has so many authorities below it.
fn may_sign(authority: &Certificate, authorities_below: usize) -> bool {
    let fields = &authority.tbs_certificate;
    let longest = fields.get::<BasicConstraints>().ok().flatten().and_then(|(_, limits)| limits.path_len_constraint);
    fields.get::<KeyUsage>().is_ok_and(|usage| usage.is_none_or(|(_, usage)| usage.key_cert_sign()))
        && longest.is_none_or(|longest| authorities_below <= longest.into())
}

fn is_current(certificate: &Certificate, now: UnixTime) -> bool {
    let validity = certificate.tbs_certificate.validity;
    let [from, until] = [validity.not_before, validity.not_after].map(|time| time.to_unix_duration().as_secs());
    (from..=until).contains(&now.as_secs())
}

fn signature_holds(
    signer: &Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = signer.tbs_certificate.subject_public_key_info.subject_public_key.raw_bytes();
    algorithms.iter().any(|algorithm| algorithm.verify_signature(key, message, signature).is_ok())
}

/// The common name counts only in a certificate that has no alternative names.
fn names_host(certificate: &CertificateDer, host: &ServerName) -> bool {
    if ParsedCertificate::try_from(certificate).is_ok_and(|parsed| verify_server_name(&parsed, host).is_ok()) {
        return true;
    }
    let Ok(Certificate { tbs_certificate: fields, .. }) = Certificate::from_der(certificate) else { return false };
    let host = host.to_str();
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    let is_host = |name: &[u8]| {
        name.eq_ignore_ascii_case(host.as_bytes())
            || wildcard.iter().any(|any| name.eq_ignore_ascii_case(any.as_bytes()))
    };
    let mut subject = fields.subject.0.iter().flat_map(|part| part.0.iter());
    matches!(fields.get::<SubjectAltName>(), Ok(None))
        && subject.find(|part| part.oid == rfc4519::CN).is_some_and(|name| is_host(name.value.value()))
}
