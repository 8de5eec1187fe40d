//! `test-debt.json` and `chunk.json`.
