//! `assert_accessible`: which of axe-core's findings fail a flow.

use uiproof_core::observation::layout::{Audit, Impact, Violation};
use uiproof_core::text::counted;

use crate::checks::failed;
use crate::{Checked, Finding, Rule};

/// Whether it fails a flow.
pub fn is_grave(violation: &Violation) -> bool {
    violation.impact >= Impact::Serious
}

fn describe(Violation { rule, impact, help, elements, .. }: &Violation) -> String {
    let more = elements.len().checked_sub(3).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    format!("{rule} ({impact}): {help}: {}{}", elements[..elements.len().min(3)].join(", "), more.unwrap_or_default())
}

/// Fails on serious and critical findings. Gives a note on the others, if there are any.
pub fn check(audit: &Audit) -> Checked<Option<String>> {
    if let Some(rule) = &audit.unknown_rule {
        let finding = Finding::new(Rule::InvalidFlow, format!("axe-core has no rule `{rule}`"));
        return Err(finding.expected("the id of a rule, as in color-contrast").into());
    }
    if audit.scope_missing {
        return Err(failed("there is nothing to audit", "nothing on the page matches `within`").into());
    }
    let (mut grave, mild): (Vec<_>, Vec<_>) = audit.violations.iter().partition(|violation| is_grave(violation));
    grave.sort_by_key(|violation| std::cmp::Reverse(violation.impact));
    let Some((first, others)) = grave.split_first() else {
        let rules: Vec<_> = mild.iter().map(|violation| violation.rule.as_str()).collect();
        return Ok((!rules.is_empty()).then(|| format!("axe-core has lesser findings: {}", rules.join(", "))));
    };
    let message = format!("the page breaks {}", counted(grave.len(), "accessibility rule"));
    let finding = Finding::new(Rule::NotAccessible, message).actual(describe(first));
    Err(others.iter().map(|violation| describe(violation)).fold(finding, Finding::cause).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn audit(found: &[(&str, Impact)]) -> Audit {
        let violation = |(rule, impact): &(&str, Impact)| Violation {
            rule: (*rule).to_owned(),
            impact: *impact,
            help: "Name it".to_owned(),
            elements: vec!["button".to_owned(); 5],
            outlines: Vec::new(),
        };
        Audit { violations: found.iter().map(violation).collect(), ..Audit::default() }
    }

    #[test]
    fn only_serious_and_critical_findings_fail_and_the_worst_comes_first() {
        assert_eq!(check(&audit(&[])), Ok(None));
        let mild = audit(&[("region", Impact::Moderate), ("empty-heading", Impact::Minor)]);
        assert_eq!(check(&mild).unwrap().unwrap(), "axe-core has lesser findings: region, empty-heading");
        let grave = [("region", Impact::Moderate), ("list", Impact::Serious), ("button-name", Impact::Critical)];
        let finding = check(&audit(&grave)).unwrap_err();
        assert_eq!(finding.actual.unwrap(), "button-name (critical): Name it: button, button, button and 2 more");
        assert_eq!((finding.rule, finding.causes.len()), (Rule::NotAccessible, 1));
    }

    #[test]
    fn an_audit_of_nothing_does_not_pass() {
        assert_eq!(check(&Audit { scope_missing: true, ..audit(&[]) }).unwrap_err().rule, Rule::CheckFailed);
        let mistyped = Audit { unknown_rule: Some("colour".to_owned()), ..audit(&[]) };
        assert_eq!(check(&mistyped).unwrap_err().rule, Rule::InvalidFlow);
    }
}
