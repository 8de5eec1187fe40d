//! Flows exported as Playwright specs.
