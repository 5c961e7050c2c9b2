//! The `pitcrew` daemon and command line. ARCHITECTURE.md has the map; imports point down this list.
//!
//! The library exists for the two programs and their tests. It is not a public interface, and a
//! module is `pub` only if a test or the benchmark calls it.
#![doc(hidden)]
#![warn(unreachable_pub)]

mod cli;

mod api;
mod mcp;
mod web;

mod checks;
mod service;

mod compat;
mod http;

mod server;

mod engine;

mod agents;

mod features;

mod record;

pub mod analysis;
mod guard;

pub mod config;
mod event;
pub mod jobs;
pub mod model;
pub mod privacy;
mod project;
pub mod store;

mod by_name;
mod changes;
mod clock;
mod files;
mod finding;
mod id;
mod memory;
pub mod net;
mod notifier;
mod panics;
mod process;
#[path = "../../client/src/shared/mod.rs"]
pub mod shared;
pub mod text;
pub mod time;

pub use cli::main;

/// The few items of private modules that tests and the benchmark call.
pub mod for_tests {
    pub use crate::cli::daemon::stop as stop_daemon;
    pub use crate::compat::decode;
    pub use crate::engine::{Arrival, admit};
    pub use crate::features::alerts::review as review_alerts;
    pub use crate::record::calls::input_and_output;
    pub use crate::server::backlog::waiting as spooled;
    pub use crate::text::segment;
}

// Modules below `agents` know an agent only by a trait or a table of functions. These two items
// give them the real ones.

fn adapters() -> impl Iterator<Item = &'static dyn event::Adapter> {
    agents::ALL.iter().map(|agent| *agent as _)
}

const CLAUDE_AS_MODEL: model::Program = agents::claude::as_model::PROGRAM;
