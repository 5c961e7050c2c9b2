//! An event's way through the daemon: [`admit`] prepares it, [`apply`] stores it and runs the
//! features in one transaction, and their effects run after the commit.

mod admit;
pub(crate) mod answers;
mod apply;
mod clean;
mod edited_file;
mod exclusion;
mod fit;
mod for_scripts;
pub(crate) mod forget;
mod forget_lines;
mod isolation;
mod named_paths;
mod output_file;
pub(crate) mod pauses;
pub(crate) mod receipts;
mod registry;
mod replies;
mod request;
pub(crate) mod scrub;
pub(crate) mod transcripts;
mod turns;
mod typing;
pub(crate) mod watch;

use anyhow::Result;
use rusqlite::Connection;

pub(crate) use self::admit::{Admitted, follow_held_back};
pub use self::admit::{Arrival, admit};
pub(crate) use self::apply::{HeldBack, apply_group, finish, follow_privacy};
pub(crate) use self::clean::message as clean_message;
pub(crate) use self::exclusion::excludes;
pub(crate) use self::for_scripts::clean_payload;
pub(crate) use self::registry::{export_lines, features, job_handlers};
use crate::record::salvaged;
use crate::time::Time;

/// Drops one batch of the bookkeeping of events and turns from before `time`, and says how much.
pub(crate) fn expire(db: &Connection, time: Time) -> Result<usize> {
    Ok(receipts::expire(db, time)? + turns::expire(db, time)?)
}

/// Makes a database agree with itself again after rows were lost to damage. Names the tables from which
/// it had to drop rows.
pub(crate) fn mend_salvaged(db: &Connection) -> Result<Vec<String>> {
    let garbled = salvaged::drop_garbled(db)?;
    salvaged::mend(db)?;
    crate::features::usage::discard_sums(db)?;
    // The next import then reads each transcript again, and brings back what was lost of it.
    transcripts::drop_bookmarks(db)?;
    Ok(garbled)
}
