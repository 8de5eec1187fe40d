//! The screens that a calibration collects.

use uiproof_core::judging::calibration::Plant;

use crate::prelude::*;

/// A screen with its question, sound or with a fault.
pub(crate) struct Specimen {
    pub plant: Option<Plant>,
    pub judgement: Judgement,
}

/// For each question that a flow has reached: its sound screen, then the broken ones.
#[derive(Default)]
pub(crate) struct Specimens(pub Mutex<Vec<(String, Vec<Specimen>)>>);

impl Specimens {
    pub fn add(&self, flow: &str, screens: Vec<Specimen>) {
        let (mut all, step) = (locked(&self.0), |screens: &[Specimen]| screens.first().map(|it| it.judgement.step));
        // A flow may start over.
        all.retain(|(other, earlier)| other != flow || step(earlier) != step(&screens));
        all.push((flow.to_owned(), screens));
    }
}
