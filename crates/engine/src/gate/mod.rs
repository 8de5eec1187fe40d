//! The gate: how to verify a change, and whether it is verified.
