//! What pitcrew does with the record and its events.
//!
//! Each `pub(crate) mod` line here adds that module's `FEATURE` to [`ALL`] (see build.rs). Features run in
//! the order of these lines.

mod feature;

// This runs first, because others use the label that it gives an event's session.
pub(crate) mod labels;

pub(crate) mod answers;
pub(crate) mod breaks;
pub(crate) mod checkpoints;
pub(crate) mod inbox;
pub(crate) mod journal;
pub(crate) mod learn;
pub(crate) mod limits;
pub(crate) mod machines;
pub(crate) mod mute;
pub(crate) mod otlp;
pub(crate) mod overlaps;
pub(crate) mod recall;
pub(crate) mod repack;
pub(crate) mod retention;
pub(crate) mod running;
pub(crate) mod scripts;
pub(crate) mod search;
pub(crate) mod stats;
pub(crate) mod statusline;
pub(crate) mod titles;
pub(crate) mod usage;
pub(crate) mod voice;

// These act on what the features above have written for the same event.
pub(crate) mod alerts;
pub(crate) mod notices;

pub(crate) use self::feature::{
    Committed, Context, Feature, ForgottenFiles, Observed, Output, Waits,
};

pub(crate) const ALL: &[Feature] = include!(concat!(env!("OUT_DIR"), "/features.rs"));
