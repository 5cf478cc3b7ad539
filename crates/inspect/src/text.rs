//! A piece of text that is going nowhere: it is only scanned, or redacted.

use std::io::{Read, Seek};
use std::sync::Arc;

use crate::{
    Class, Evidence, Finding, Fingerprint, Options, Rule, Scanner, Unreadable, Want, screen, unreadable,
};

/// Strong evidence of some classes, less what is excused.
#[derive(Clone)]
pub struct TextScanner {
    scanner: Arc<Scanner>,
    excused: Arc<[Fingerprint]>,
    classes: Vec<Class>,
    /// It finds what the detectors in shadow do, and not what the others do.
    is_for_shadow: bool,
}

impl TextScanner {
    /// No class means all but `injection`.
    pub fn new(scanner: Arc<Scanner>, excused: Arc<[Fingerprint]>, classes: Vec<Class>) -> Self {
        let usual = || Class::ALL.into_iter().filter(|&class| class != Class::Injection).collect();
        let classes = if classes.is_empty() { usual() } else { classes };
        Self { scanner, excused, classes, is_for_shadow: false }
    }

    pub fn for_shadow(&self) -> Self {
        Self { is_for_shadow: true, ..self.clone() }
    }

    pub fn scan(&self, text: &[u8]) -> Vec<Finding> {
        self.with_each(|scanner, options| scanner.scan(text, options))
    }

    pub fn scan_reader(&self, input: &mut (impl Read + Seek)) -> Vec<Finding> {
        self.with_each(|scanner, options| match input.rewind() {
            Ok(()) => scanner.scan_reader(input, options),
            Err(error) => vec![unreadable(Unreadable::Io(error.kind()), 0..0)],
        })
    }

    /// `findings` are the text's own. Fails with why one cannot be taken out.
    pub fn redact(&self, text: &[u8], findings: Vec<Finding>) -> Result<Vec<u8>, String> {
        let options = Options { wants: &|rule, evidence| self.wants(rule, evidence), ..Options::default() };
        self.scanner.redact(text, findings, options, |finding| self.counts(finding)).map_err(
            |left| match left.unread {
                Some(why) => format!("the text cannot be inspected, as {why}"),
                None => format!(
                    "a finding ({}) is packed or placed where it cannot be redacted",
                    left.rule.placeholder()
                ),
            },
        )
    }

    fn with_each(&self, mut scan: impl FnMut(&Scanner, Options<'_>) -> Vec<Finding>) -> Vec<Finding> {
        let options = Options { wants: &|rule, evidence| self.wants(rule, evidence), ..Options::default() };
        let wanted =
            |is_screen: bool| self.classes.iter().any(|&class| (class == Class::Injection) == is_screen);
        let scanners = [wanted(false).then_some(&*self.scanner), wanted(true).then(screen)];
        let mut findings: Vec<_> =
            scanners.into_iter().flatten().flat_map(|scanner| scan(scanner, options)).collect();
        findings.retain(|finding| self.counts(finding));
        findings.sort_by_key(|finding| finding.range.start);
        findings
    }

    fn wants(&self, rule: &Rule, evidence: Evidence) -> Want {
        let is_ours = self.scanner.shadowed.has(&rule.name) == self.is_for_shadow;
        if is_ours && self.classes.contains(&rule.class) && evidence == Evidence::Strong {
            Want::All
        } else {
            Want::None
        }
    }

    fn counts(&self, finding: &Finding) -> bool {
        finding.rule.class == Class::Canary
            || finding.unread.is_some()
            || !self.excused.contains(&finding.fingerprint)
    }
}
