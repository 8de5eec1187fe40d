//! Which flows run, in which order, and where.

pub mod flaky;
pub mod saves;
pub mod scope;
pub mod shard;
