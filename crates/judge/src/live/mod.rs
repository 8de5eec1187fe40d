//! Writing a flow in a live page: what its steps have changed, and whether its checks would notice if they had not.

pub mod changes;
pub mod real_check;
