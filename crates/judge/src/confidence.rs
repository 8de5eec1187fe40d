//! How sure an analysis may be after a probe has tried its claims.

pub use uiproof_core::probe::{Confidence, Impact, ProbeStatus};

/// What is left of the `original` confidence. A probe never raises it.
///
/// ```
/// use uiproof_judge::confidence::{Confidence, Impact, ProbeStatus, after_probe};
///
/// let after = |mismatch| after_probe(Confidence::High, ProbeStatus::PartiallyConfirmed, &[mismatch]);
/// assert_eq!(after(Impact::Minor), Confidence::High);
/// assert_eq!(after(Impact::AnalysisInvalid), Confidence::Medium);
/// ```
pub fn after_probe(original: Confidence, status: ProbeStatus, mismatches: &[Impact]) -> Confidence {
    let matters = mismatches.iter().any(|impact| *impact != Impact::Minor);
    match (original, status) {
        (Confidence::High, ProbeStatus::PartiallyConfirmed) if matters => Confidence::Medium,
        (Confidence::High, ProbeStatus::Contradicted) => Confidence::Medium,
        (_, ProbeStatus::Contradicted) => Confidence::Low,
        _ => original,
    }
}
