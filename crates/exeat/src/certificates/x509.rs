//! The few fields of a certificate that the gate acts on. Signatures are left to rustls.

use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use rustls::pki_types::CertificateDer;
use yasna::models::TaggedDerValue;
use yasna::tags::TAG_UTCTIME;
use yasna::{ASN1Result, BERReader, Tag, parse_der};

const COMMON_NAME: &[u64] = &[2, 5, 4, 3];
const SUBJECT_KEY_ID: &[u64] = &[2, 5, 29, 14];
const KEY_USAGE: &[u64] = &[2, 5, 29, 15];
const BASIC_CONSTRAINTS: &[u64] = &[2, 5, 29, 19];
const AUTHORITY_KEY_ID: &[u64] = &[2, 5, 29, 35];

const KEY_CERT_SIGN: u8 = 0x04;

/// Names and the key are in DER, as they stand in the certificate.
#[derive(Clone)]
pub struct Certificate {
    pub der: CertificateDer<'static>,
    pub subject: Vec<u8>,
    issuer: Vec<u8>,
    pub public_key: Vec<u8>,
    pub not_before: SystemTime,
    pub not_after: SystemTime,
    pub extensions: Extensions,
}

#[derive(Clone, Default)]
pub struct Extensions {
    pub key_id: Option<Vec<u8>>,
    pub issuer_key_id: Option<Vec<u8>>,
    pub is_ca: bool,
    pub are_constraints_critical: bool,
    /// How many CAs may stand below it.
    pub path_length: Option<u64>,
    /// `None` if it lists no usages.
    pub signs_certificates: Option<bool>,
}

impl Certificate {
    pub fn read(der: CertificateDer<'static>) -> Result<Self> {
        let parts = members(&der)?;
        let fields = members(parts.first().context("it is empty")?)?;
        let [_version, _serial, _algorithm, issuer, validity, subject, public_key, rest @ ..] = &fields[..]
        else {
            anyhow::bail!("it is not of version 3");
        };
        let (not_before, not_after) = parse_der(validity, |dates| {
            dates.read_sequence(|dates| Ok((time(dates.next())?, time(dates.next())?)))
        })?;
        let mut extensions = Extensions::default();
        if let Some(listed) = rest.last() {
            parse_der(listed, |listed| {
                listed.read_tagged(Tag::context(3), |listed| {
                    listed.read_sequence_of(|each| extensions.note(each))
                })
            })?;
        }
        let [subject, issuer, public_key] = [subject, issuer, public_key].map(Vec::clone);
        Ok(Self { der, subject, issuer, public_key, not_before, not_after, extensions })
    }

    /// The identifiers tell two CAs of one name apart.
    pub fn is_issued_by(&self, other: &Self) -> bool {
        let ids = self.extensions.issuer_key_id.as_ref().zip(other.extensions.key_id.as_ref());
        self.issuer == other.subject && ids.is_none_or(|(wanted, own)| wanted == own)
    }

    pub fn is_root(&self) -> bool {
        self.is_issued_by(self)
    }

    pub fn confirm_in_date(&self) -> Result<()> {
        let (now, shown) = (SystemTime::now(), humantime::format_rfc3339_seconds);
        ensure!(now < self.not_after, "{} expired at {}", self.name(), shown(self.not_after));
        ensure!(self.not_before <= now, "{} is not valid before {}", self.name(), shown(self.not_before));
        Ok(())
    }

    /// For messages.
    pub fn name(&self) -> String {
        let attribute = |pair: BERReader<'_, '_>| {
            pair.read_sequence(|pair| Ok((pair.next().read_oid()?, pair.next().read_tagged_der()?)))
        };
        let parts =
            parse_der(&self.subject, |name| name.collect_sequence_of(|part| part.collect_set_of(attribute)));
        let common = parts.into_iter().flatten().flatten().find(|(id, _)| id.components() == COMMON_NAME);
        common.map_or("the certificate".into(), |(_, name)| {
            format!("the certificate of {:?}", String::from_utf8_lossy(name.value()))
        })
    }
}

impl Extensions {
    fn note(&mut self, extension: BERReader<'_, '_>) -> ASN1Result<()> {
        let (id, is_critical, value) = extension.read_sequence(|fields| {
            Ok((fields.next().read_oid()?, flag(fields)?, fields.next().read_bytes()?))
        })?;
        match &id.components()[..] {
            SUBJECT_KEY_ID => self.key_id = Some(parse_der(&value, |id| id.read_bytes())?),
            AUTHORITY_KEY_ID => {
                let parts = parse_der(&value, |all| all.collect_sequence_of(|part| part.read_tagged_der()))?;
                let id = parts.iter().find(|part| part.tag() == Tag::context(0));
                self.issuer_key_id = id.map(TaggedDerValue::value).map(Vec::from);
            }
            KEY_USAGE => {
                let (usages, _) = yasna::parse_ber(&value, |usages| usages.read_bitvec_bytes())?;
                self.signs_certificates =
                    Some(usages.first().is_some_and(|first| first & KEY_CERT_SIGN != 0));
            }
            BASIC_CONSTRAINTS => {
                self.are_constraints_critical = is_critical;
                (self.is_ca, self.path_length) = parse_der(&value, |all| {
                    all.read_sequence(|fields| {
                        Ok((flag(fields)?, fields.read_optional(|length| length.read_u64())?))
                    })
                })?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn flag(fields: &mut yasna::BERReaderSeq<'_, '_>) -> ASN1Result<bool> {
    fields.read_optional(|flag| flag.read_bool()).map(Option::unwrap_or_default)
}

fn time(reader: BERReader<'_, '_>) -> ASN1Result<SystemTime> {
    let time: SystemTime = match reader.lookahead_tag()? {
        TAG_UTCTIME => (*reader.read_utctime()?.datetime()).into(),
        _ => (*reader.read_generalized_time()?.datetime()).into(),
    };
    // An earlier one could not be printed.
    Ok(time.max(SystemTime::UNIX_EPOCH))
}

/// Those of a sequence, each in DER.
pub fn members(der: &[u8]) -> ASN1Result<Vec<Vec<u8>>> {
    parse_der(der, |sequence| sequence.collect_sequence_of(|member| member.read_der()))
}

pub fn sequence(members: &[Vec<u8>]) -> Vec<u8> {
    yasna::construct_der(|writer| {
        writer.write_sequence(|writer| members.iter().for_each(|member| writer.next().write_der(member)));
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_a_certificate_that_is_read_can_be_described() {
        // A made-up Ed25519 key, so that each run tries the same inputs.
        let key = const_hex::decode(format!("302e020100300506032b657004220420{}", "07".repeat(32))).unwrap();
        let mut authority = rcgen::CertificateParams::default();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Constrained(1));
        authority.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
        authority.use_authority_key_identifier_extension = true;
        let example = authority.self_signed(&rcgen::KeyPair::try_from(key).unwrap()).unwrap();
        exeat_fuzz::fuzz(2000, [example.der()], |der| {
            let Ok(certificate) = Certificate::read(der.to_vec().into()) else { return false };
            let _ = (certificate.confirm_in_date(), certificate.is_root());
            assert!(certificate.name().starts_with("the certificate"));
            assert_eq!(sequence(&members(der).unwrap()), der);
            true
        });
    }
}
