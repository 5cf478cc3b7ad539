//! The certificates in a file of the operator's.

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";

/// All of them and at least one, or else why not.
pub fn certificates_in(pem: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    // The parser passes over these without a word. `cat` makes them of files with a byte-order mark or no last newline.
    let is_astray = |line: &str| line.rfind(BEGIN).is_some_and(|at| at > 0) && !line.starts_with('#');
    if let Some(before) = pem.lines().flat_map(|line| line.split('\r')).position(is_astray) {
        return Err(format!("line {} has something, perhaps unseen, before `{BEGIN}`", before + 1));
    }
    match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(all) if all.is_empty() => Err("it holds no PEM certificate".into()),
        read => read.map_err(|_| "its PEM is damaged or cut short".into()),
    }
}
