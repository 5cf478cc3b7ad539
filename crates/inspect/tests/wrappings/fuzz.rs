//! Every detector, every unwrapper and the redactor, on mutations of the wrapped examples.

use exeat_fuzz::fuzz;
use exeat_inspect::Options;
use serde::de::IgnoredAny;

use crate::cuts::streamed;
use crate::support::*;
use crate::wrap::{ALL, stacked};

/// Each as it is, in one wrapping, in two, and in JSON.
fn wrapped_examples() -> Vec<Vec<u8>> {
    let (inner, outer) = (ALL.iter().cycle(), ALL.iter().cycle().step_by(7));
    let forms = |(((_, text), &inner), &outer): (((_, String), _), _)| {
        let stacks = [vec![], vec![inner], vec![inner, outer], vec![outer, crate::wrap::Wrap::Json]];
        stacks.map(|stack| stacked(&stack, text.as_bytes()))
    };
    examples(0).into_iter().zip(inner).zip(outer).flat_map(forms).flatten().collect()
}

#[test]
fn findings_lie_in_order_in_the_input_however_it_is_read() {
    fuzz(3000, wrapped_examples(), |input| {
        let findings = scan(input);
        assert!(findings.is_sorted_by_key(|finding| finding.range.start));
        assert!(findings.iter().all(|finding| input.get(finding.range.clone()).is_some()));
        assert_eq!(streamed(input, 1 + input.len() % 61), findings);
        !findings.is_empty()
    });
}

#[test]
fn nothing_put_round_a_registered_value_hides_it() {
    fuzz(2000, wrapped_examples(), |input| {
        let (before, after) = input.split_at(input.len() / 2);
        let findings = scan([before, SECRET.as_bytes(), after].concat());
        assert!(
            findings.iter().any(|found| found.rule.name == "registered-secret" || found.unread.is_some())
        );
        true
    });
}

#[test]
fn redaction_leaves_nothing_to_find_and_keeps_text_and_json_whole() {
    let is_json = |text: &[u8]| text.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(text).is_ok();
    fuzz(3000, wrapped_examples(), |input| {
        let Ok(clean) = SCANNER.redact(input, scan(input), Options::default(), |_| true) else {
            return false;
        };
        assert_eq!(scan(&clean), []);
        assert!(str::from_utf8(&clean).is_ok() || str::from_utf8(input).is_err());
        assert!(is_json(&clean) || !is_json(input));
        clean != input
    });
}
