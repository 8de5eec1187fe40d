//! One machine's share of a run, and the recorded durations that shares are cut by.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::prelude::*;
use crate::result::{FlowResult, Status};

const MAX_SHARDS: usize = 1000;
const DURATIONS_VERSION: u64 = 1;

/// One of several shares, as in `2/3`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_more::Display)]
#[display("{number}/{count}")]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    /// Which one it is, from 1.
    pub fn number(self) -> usize {
        self.number
    }

    /// How many there are.
    pub fn count(self) -> usize {
        self.count
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let read = |(number, count): (&str, &str)| Some((number.trim().parse().ok()?, count.trim().parse().ok()?));
        match written.split_once('/').and_then(read) {
            Some((number @ 1.., count @ ..=MAX_SHARDS)) if number <= count => Ok(Self { number, count }),
            _ => Err("write it as in 2/3: a number from 1, and a count of at most 1000"),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        written.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

/// What lets `merge` tell whether shards add up to one run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct ShardReport {
    /// Which share this is.
    pub part: Shard,
    /// The ids of the flows of all shards, in the order of the plan.
    pub all_flows: Vec<String>,
}

/// How long each flow took when it last passed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Durations(BTreeMap<String, u64>);

impl Durations {
    /// Reads the file.
    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let root = read_json(source)?;
        if let Some(version) = root.get("version").filter(|version| version.to_json() != DURATIONS_VERSION) {
            return Err(Diagnostic::error("this is another version's file").at(&version.span).help("update uiproof"));
        }
        let flows = root.get("milliseconds").and_then(|flows| flows.entries());
        let flows = flows.ok_or_else(|| Diagnostic::error("durations need `milliseconds`, by flow").at(&root.span))?;
        let entries = flows.iter().map(|(id, time)| {
            let entry = id.text().map(str::to_owned).zip(time.to_json().as_u64());
            entry.ok_or_else(|| Diagnostic::error("a duration is a whole number of milliseconds").at(&time.span))
        });
        entries.collect::<Result<_, _>>().map(Self)
    }

    /// The milliseconds of the flow `id`.
    pub fn of(&self, id: &str) -> Option<u64> {
        self.0.get(id).copied()
    }

    /// Takes in those of `results` that passed. A failure ends early, or waits out a limit.
    pub fn record(&mut self, results: &[FlowResult]) {
        let passed = results.iter().filter(|result| result.status == Status::Pass);
        self.0.extend(passed.map(|result| (result.id.clone(), result.duration_ms)));
    }

    /// The file's text.
    pub fn to_json(&self) -> String {
        crate::text::json(&serde_json::json!({"version": DURATIONS_VERSION, "milliseconds": self.0}))
    }
}

impl FromIterator<(String, u64)> for Durations {
    fn from_iter<I: IntoIterator<Item = (String, u64)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shard_is_one_of_its_count() {
        let valid = ["1/1", "3/3", "0/3", "4/3", "3", "1/0", "-1/2", "1/9999"].map(|one| one.parse::<Shard>().is_ok());
        assert_eq!(valid, [true, true, false, false, false, false, false, false]);
    }

    #[test]
    fn durations_are_read_back_and_slips_have_a_line() {
        let durations: Durations = [("a.b/c".to_owned(), 1200)].into_iter().collect();
        assert_eq!(Durations::parse(&Source::new("d", &durations.to_json())), Ok(durations));
        let problem = Durations::parse(&Source::new("d", "{\"milliseconds\": {\n\"a\": \"2s\"}}")).unwrap_err();
        assert_eq!(problem.location.unwrap().line, 2);
    }
}
