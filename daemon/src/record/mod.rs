//! The record: sessions with their state, and in each its prompts, replies and tool calls. No other
//! module writes these tables. Others read them through these functions or the `record_*` views.

pub(crate) mod add;
pub(crate) mod calls;
pub(crate) mod cause;
pub(crate) mod changes;
pub(crate) mod copied;
pub(crate) mod export;
pub(crate) mod forget;
pub(crate) mod hooks;
pub(crate) mod imported;
pub(crate) mod injected;
pub(crate) mod items;
pub(crate) mod labels;
pub(crate) mod lookup;
mod mentions;
pub(crate) mod outline;
pub(crate) mod prune;
mod reconcile;
pub(crate) mod revise;
pub(crate) mod salvaged;
pub(crate) mod scrub;
pub(crate) mod sessions;
pub(crate) mod state;
pub(crate) mod subagents;
pub(crate) mod tombstones;
pub(crate) mod usage;
pub(crate) mod verdicts;
