//! A calibration for a terminal.

use std::fmt::Write as _;

use uiproof_core::judging::calibration::{Calibration, Grade};
use uiproof_judge::vision::calibration::ENOUGH_BROKEN;

use crate::prelude::*;

/// A calibration for a terminal.
pub fn calibration(result: &Calibration) -> String {
    let (alone, behind) = (&result.alone, &result.behind_uiproof);
    let (sound, broken) = (counted(alone.true_pass.of, "sound screen"), alone.false_pass.of);
    let mut text = format!("{}: {sound} and {broken} broken\n\n", excerpt(&result.judge, 200));
    let rows = [
        ("broken, passed", alone.false_pass, behind.false_pass),
        ("sound, failed", alone.false_fail, behind.false_fail),
        ("sound, passed", alone.true_pass, behind.true_pass),
        ("undecided", alone.undecided, behind.undecided),
    ];
    writeln!(text, "{:<16}{:<26}behind uiproof", "(95% interval)", "the judge alone").ok();
    text.extend(rows.map(|(label, alone, behind)| format!("{label:<16}{alone:<26}{behind}\n")));
    text.push('\n');
    let slipped = result.trials.iter().filter(|trial| trial.fault.is_some() && trial.verdict == Verdict::Pass);
    text.extend(slipped.take(10).map(|trial| format!("false pass: {}/{}\n", result.dir, trial.screenshot)));
    text.extend(result.left_out.iter().take(10).map(|why| format!("note: {}\n", excerpt(why, 300))));
    let outcome = match result.grade {
        Grade::Trusted => format!("trusted: {}", result.reason),
        Grade::Advisory => format!("advisory: {}. Its PASS now escalates", result.reason),
        Grade::Undecided if result.trials.iter().any(|it| it.answer.is_none()) => {
            format!("undecided: {}. See above why the judge did not answer", result.reason)
        }
        Grade::Undecided => {
            format!("undecided: {}. Add flows with questions until {ENOUGH_BROKEN} faults fit", result.reason)
        }
    };
    format!("{text}{outcome}\njudge: {}\npictures and answers: {}\n", result.cost, result.dir)
}
