//! `pitcrew forget`: the record's part and each feature's, and then the rewriting of the files.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::forget_lines;
use crate::config::Config;
use crate::features::{self, Feature, ForgottenFiles};
use crate::jobs::{self, Handler};
use crate::record::forget::{self, Found, Lock, Selection};
use crate::store::{Store, copies};
use crate::time::Time;

pub(super) const FEATURE: Feature = Feature { jobs: &[REWRITE], ..Feature::named("forget") };

/// This job finishes a `forget` or a `scrub` that was stopped before it rewrote the files. Its name is
/// released, and is older than the `scrub` command.
const REWRITE: Handler = Handler {
    kind: "scrub",
    time_limit: Duration::from_secs(1800),
    max_tries: 5,
    run: |run| rewrite(&run.resources.store),
};

const REWRITE_AFTER: Duration = Duration::from_secs(600);

/// Has a job clear deleted text out of the search index and the database's free space.
pub(super) fn rewrite_later(db: &rusqlite::Connection) -> Result<()> {
    jobs::enqueue(db, REWRITE.kind, "", Time::now(), REWRITE_AFTER)
}

/// What was removed, or would be.
pub(crate) struct Losses {
    pub found: Found,
    pub files: ForgottenFiles,
    pub safety_copies: Vec<PathBuf>,
}

/// Previews or forgets a selection. Once confirmed, it returns when the text is gone from the database's files. They are rewritten
/// even if nothing was found, as pruned text lingers in their free space.
pub(crate) fn run(
    store: &Store,
    database: &Path,
    config: &Config,
    selection: &Selection,
    confirm: bool,
) -> Result<Losses> {
    let mut lock = Lock::take();
    let now = Time::now();
    if confirm && selection.matching.is_some() {
        // This comes before the search, so that no event or import can bring the text in behind it.
        store.write(|db| forget::texts::keep_out(db, selection, now))?;
    }
    let mut found = selection.find(store)?;
    for feature in features::ALL {
        store.read(|db| (feature.find_forgotten)(db, selection, &mut found))?;
    }
    let safety_copies = copies::spare(database);
    if confirm {
        lock.void_tickets();
        // The copies go first, because the rewrite needs their room and its job would not delete them.
        copies::delete_spare(database).context("cannot delete the safety copies")?;
    }
    let mut files = ForgottenFiles::default();
    for feature in features::ALL {
        let own = (feature.forget_files)(store, selection, &found, confirm)?;
        files.lines += own.lines;
        files.checkpoints += own.checkpoints;
        files.deleted.extend(own.deleted);
    }
    if confirm {
        store.write(rewrite_later)?;
        forget_lines::withhold(store, config, selection, &found)?;
        store.write(|db| {
            forget::clear_states(db, &found)?;
            features::ALL.iter().try_for_each(|it| (it.forget_rows)(db, selection, &found))
        })?;
        forget::remove(store, selection, &found, Time::now())?;
        rewrite_now(store)?;
    }
    Ok(Losses { found, files, safety_copies })
}

/// Takes removed text out of the index, the sums, and the free space of the database's files.
pub(super) fn rewrite_now(store: &Store) -> Result<()> {
    let rewritten = rewrite(store);
    crate::changes::announce_erasure();
    rewritten.context(
        "the rows are deleted or changed, but the files are not rewritten yet; a job will try again",
    )?;
    store.write(|db| jobs::cancel(db, REWRITE.kind, "")).map(drop)
}

fn rewrite(store: &Store) -> Result<()> {
    features::ALL.iter().try_for_each(|feature| (feature.after_forget)(store))?;
    store.write(crate::record::calls::drop_unused_places)?;
    store.rewrite()
}
