//! Which of a flow's steps ask a judge, and which read-backs belong to each question.

use super::{Action, ActionKind, Flow};

impl Flow {
    /// Whether any step has a question or a reading for a judge.
    pub fn asks_judge(&self) -> bool {
        self.steps.iter().any(|step| match &step.action {
            Action::ReadBack(read_back) => !read_back.shown.is_empty(),
            action => action.properties().question.is_some(),
        })
    }

    /// Whether the read-back at `read_back` corroborates the question at `question`: they are in one stage, or about
    /// one screen.
    pub fn backs(&self, read_back: usize, question: usize) -> bool {
        let stage = self.steps[question].stage;
        stage.is_some() && stage == self.steps[read_back].stage || self.share_screen(read_back, question)
    }

    /// The question that also reads the `shown` values of the read-back at `index`: the next one, if it is about the
    /// same screen and can fail the flow. Without one, they are a question of their own.
    pub fn reader_of(&self, index: usize) -> Option<usize> {
        let is_check = |at: &usize| {
            let properties = self.steps[*at].action.properties();
            properties.kind == ActionKind::Look && properties.question.is_some_and(|question| question.critical)
        };
        let reader = (index..self.steps.len()).find(is_check)?;
        (self.share_screen(index, reader) && self.steps[index].stage == self.steps[reader].stage).then_some(reader)
    }

    fn share_screen(&self, a: usize, b: usize) -> bool {
        self.steps[a.min(b)..=a.max(b)].iter().skip(1).all(|step| step.action.kind() == ActionKind::Look)
    }
}

#[cfg(test)]
mod tests {
    use crate::flow::{Flow, NoIncludes, parse};
    use crate::input::Source;
    use crate::project::config::Config;

    fn flow(text: &str) -> Flow {
        let text = text
            .replace("READ", "{action: read_back, http: /, shown: [{id: n, path: $.n, what: n}]}")
            .replace("ASK", "{action: llm-check, criteria: fine}")
            .replace("CLICK", "{action: click, target: Next}");
        parse("f", &Source::new("f", &text), &Config::default(), &NoIncludes).value.unwrap()
    }

    #[test]
    fn a_read_back_belongs_to_its_screen() {
        let flow = flow("steps: [READ, ASK, READ, CLICK, ASK]");
        assert_eq!([flow.reader_of(0), flow.reader_of(2)], [Some(1), None]);
        assert_eq!([flow.backs(0, 1), flow.backs(2, 1), flow.backs(2, 4)], [true, true, false]);
    }

    #[test]
    fn a_read_back_backs_its_whole_stage_and_no_later_one() {
        let flow = flow("stages: [{steps: [READ, CLICK], rubric: a}, {steps: [CLICK], rubric: b}]");
        assert_eq!((flow.reader_of(0), flow.backs(0, 2), flow.backs(0, 4)), (None, true, false));
        assert_eq!(flow.stages, ["stage 1", "stage 2"]);
    }
}
