//! Pools what three executors saw, without a browser: `cargo run --example pool_consensus`.

use uiproof::ux::Vote::{EnvFailure, Fail, Inconclusive, Pass};
use uiproof::ux::{needs_another_round, pool};

fn main() {
    // What each flow would give, round after round, if it were run again and again.
    let flows = [
        ("add a note", [[Pass, Pass, Pass]; 4]),
        ("quick add", [[Fail, Fail, Fail]; 4]),
        ("search", [[Pass, Fail, Pass], [Pass, Pass, Pass], [Pass, Pass, Pass], [Pass, Pass, Pass]]),
        ("settings", [[Pass, EnvFailure, Pass], [Pass, Pass, Pass], [Pass, Pass, Pass], [Pass, Pass, Pass]]),
        ("export", [[Pass, Inconclusive, Pass]; 4]),
    ];
    for (name, outcomes) in flows {
        let mut rounds = Vec::new();
        while needs_another_round(&rounds) {
            rounds.push(outcomes[rounds.len()].to_vec());
        }
        println!("{name:<11} {:<9} {rounds:?}", pool(&rounds));
    }
}
