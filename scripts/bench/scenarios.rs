//! The list of what is measured. Each scenario gets a new sandbox.

use anyhow::Result;

use crate::report::Figure;
use crate::sandbox::Sandbox;
use crate::{
    agents, answers, checkpoints, daemon, failures, growth, guard, history, hooks, learn, machines,
    pages, peers, recall, usage,
};

type Scenario = fn(&Sandbox) -> Result<Vec<Figure>>;

pub const ALL: &[(&str, Scenario)] = &[
    ("hooks", hooks::live),
    ("floor", hooks::floor),
    ("agents", agents::run),
    ("machines", machines::run),
    ("spool", hooks::spooling),
    ("start", hooks::cold_start),
    ("answers", answers::run),
    ("failures", failures::run),
    ("idle", daemon::idle),
    ("load", daemon::load),
    ("growth", growth::run),
    ("guard", guard::everyday),
    ("guard-large", guard::large_repository),
    ("checkpoints", checkpoints::run),
    ("history", history::run),
    ("usage", usage::run),
    ("recall", recall::run),
    ("learn", learn::run),
    ("pages", pages::against_baseline),
    ("peers", peers::run),
];

/// These take minutes, and gigabytes of disk, or need another build.
pub const ONLY_WHEN_NAMED: &[&str] = &["history", "recall", "usage", "learn", "pages", "peers"];
