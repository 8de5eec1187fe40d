//! A flow as a spec that stock Playwright Test runs.
