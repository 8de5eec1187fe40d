//! `test-debt.json` and `chunk.json`. Other tools write them too, so every key that is not ours is kept.

use crate::input::{counter, respell};
use crate::prelude::*;

type Object = Map<String, Json>;

/// Reads a JSON object in which each of `objects` and `lists`, if present, is one.
fn read(source: &Arc<Source>, objects: &[&str], lists: &[&str]) -> Result<Object, Diagnostic> {
    let kept = |problem: Diagnostic| problem.help(format!("fix or delete it; {} is left as it is", source.name()));
    let root = read_json(source).map_err(kept)?;
    let wrong = |keys: &[&str], wanted: &str, fits: fn(&Json) -> bool| {
        let (key, node) =
            keys.iter().filter_map(|key| Some((key, root.get(key)?))).find(|(_, node)| !fits(&node.to_json()))?;
        Some(Diagnostic::error(format!("`{key}` must be {wanted}")).at(&node.span))
    };
    let problem = wrong(objects, "an object", Json::is_object).or_else(|| wrong(lists, "a list", Json::is_array));
    match (problem, root.to_json()) {
        (Some(problem), _) => Err(kept(problem)),
        (None, Json::Object(mut object)) => {
            respell(&mut object, &[objects, lists].concat());
            Ok(object)
        }
        (None, _) => Err(kept(Diagnostic::error("this file must hold a JSON object").at(&root.span))),
    }
}

/// Changes the object at `key`, which is made if there is none.
fn edit(parent: &mut Object, key: &str, change: impl FnOnce(&mut Object)) {
    let slot = parent.entry(key).or_insert(Json::Null);
    let mut object = if let Json::Object(object) = slot.take() { object } else { Object::new() };
    change(&mut object);
    *slot = Json::Object(object);
}

fn push(parent: &mut Object, key: &str, item: Json) {
    match parent.entry(key).or_insert(Json::Null) {
        Json::Array(items) => items.push(item),
        other => *other = json!([item]),
    }
}

/// `test-debt.json`: what was skipped, is flaky or is in quarantine. Times are UTC, as in `2026-03-03T10:35:00Z`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TestDebt(Object);

impl TestDebt {
    /// Reads the file.
    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        read(source, &["hotspots", "flaky"], &["quarantined"]).map(Self)
    }

    /// The file's text.
    pub fn to_json(&self) -> String {
        crate::text::json(&self.0)
    }

    fn touch(&mut self, now: &str) {
        edit(&mut self.0, "hotspots", |_| {});
        self.0.insert("lastUpdated".into(), json!(now));
    }

    /// Records that `file` changed without being verified.
    pub fn skip(&mut self, file: &str, reason: &str, now: &str) {
        let date = now.split('T').next().unwrap_or(now);
        edit(&mut self.0, "hotspots", |hotspots| {
            edit(hotspots, file, |spot| {
                let count = counter(spot.get("failureCount"));
                spot.insert("failureCount".into(), json!(count.saturating_add(1)));
                spot.insert("lastFailure".into(), json!(date));
                spot.insert("reason".into(), json!(reason));
                spot.insert("forceE2E".into(), json!(true));
                let message = format!("verification skipped: {reason}");
                push(spot, "failures", json!({"date": date, "type": "e2e", "message": message}));
            });
        });
        self.touch(now);
    }

    /// The ids of the flows that were flaky, and have not passed often enough since.
    pub fn flaky(&self) -> Vec<String> {
        self.0.get("flaky").and_then(Json::as_object).into_iter().flat_map(Object::keys).cloned().collect()
    }

    /// Records that `flow` is flaky.
    pub fn mark_flaky(&mut self, flow: &str, pattern: &str, now: &str) {
        edit(&mut self.0, "flaky", |flaky| {
            edit(flaky, flow, |entry| {
                entry.extend([("pattern".into(), json!(pattern)), ("seenAt".into(), json!(now))])
            });
        });
        self.touch(now);
    }

    /// Records that `flow` is no longer flaky.
    pub fn clear_flaky(&mut self, flow: &str, now: &str) {
        if self.0.get_mut("flaky").and_then(Json::as_object_mut).and_then(|flaky| flaky.shift_remove(flow)).is_some() {
            self.touch(now);
        }
    }

    /// Records that `flow` was moved to `path`.
    pub fn quarantine(&mut self, flow: &str, path: &str, reason: &str, now: &str) {
        push(&mut self.0, "quarantined", json!({"test": flow, "path": path, "reason": reason, "quarantinedAt": now}));
        self.touch(now);
    }
}

/// `chunk.json`: one piece of an agent's work.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Chunk(Object);

impl Chunk {
    /// Reads the file.
    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        read(source, &["verification"], &["verification.results"]).map(Self)
    }

    /// The file's text.
    pub fn to_json(&self) -> String {
        crate::text::json(&self.0)
    }

    /// Sets the verification's status, and the keys of `result` in the entry for `ui-verification`.
    pub fn record(&mut self, status: &str, result: &Json) {
        const ACTIVITY: &str = "ui-verification";
        edit(&mut self.0, "verification", |verification| {
            verification.insert("status".into(), json!(status));
            let is_ours = |entry: &Json| entry["activity"] == ACTIVITY;
            if !verification.get("results").and_then(Json::as_array).is_some_and(|all| all.iter().any(is_ours)) {
                push(verification, "results", json!({"activity": ACTIVITY}));
            }
            let results = verification.get_mut("results").and_then(Json::as_array_mut).into_iter().flatten();
            for entry in results.filter(|entry| is_ours(entry)).filter_map(Json::as_object_mut) {
                entry.extend(result.as_object().cloned().unwrap_or_default());
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: &str = "2026-03-03T10:35:00Z";

    #[test]
    fn a_skip_adds_to_what_is_there() {
        let text = r#"{"mine": 1, "Hotspots": {"a.tsx": {"failureCount": "2", "addedCritics": ["x"]}}}"#;
        let mut debt = TestDebt::parse(&Source::new("test-debt.json", text)).unwrap();
        debt.skip("a.tsx", "no time", NOW);
        let (debt, spot) = (&debt.0, &debt.0["hotspots"]["a.tsx"]);
        assert_eq!(
            [&debt["mine"], &spot["failureCount"], &spot["addedCritics"]],
            [&json!(1), &json!(3), &json!(["x"])]
        );
        assert_eq!(spot["lastFailure"], "2026-03-03");
    }

    #[test]
    fn a_chunk_has_one_entry_of_ours_beside_the_others() {
        let text = r#"{"verification": {"results": [{"activity": "lint"}]}}"#;
        let mut chunk = Chunk::parse(&Source::new("chunk.json", text)).unwrap();
        chunk.record("unverified", &json!({"status": "fail"}));
        chunk.record("verified", &json!({"status": "pass"}));
        let results = json!([{"activity": "lint"}, {"activity": "ui-verification", "status": "pass"}]);
        assert_eq!(chunk.0["verification"], json!({"results": results, "status": "verified"}));
    }

    #[test]
    fn another_shape_is_refused_rather_than_replaced() {
        for text in ["[]", "{", r#"{"hotspots": []}"#, r#"{"quarantined": {}}"#] {
            assert!(TestDebt::parse(&Source::new("test-debt.json", text)).is_err(), "{text}");
        }
    }
}
