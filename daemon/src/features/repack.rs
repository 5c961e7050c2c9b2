//! Shrinks a database that an older version filled. The migration that calls for it queues the job.

use std::time::Duration;

use anyhow::Result;

use super::Feature;
use crate::jobs::{self, Handler, Run};
use crate::record::calls;

pub(crate) const FEATURE: Feature = Feature { jobs: &[REPACK, SHRINK], ..Feature::named("repack") };

/// Each restart of the daemon uses up a try, and the next try skips what is done.
const REPACK: Handler =
    Handler { kind: "repack", time_limit: Duration::from_secs(3600), max_tries: 100, run: repack };
const SHRINK: Handler = Handler { kind: "shrink", run: shrink, ..REPACK };

const SHRINK_AGAIN_AFTER: Duration = Duration::from_secs(600);

fn repack(run: &Run) -> Result<()> {
    let (store, mut after) = (&run.resources.store, 0);
    while let Some(last) = store.write_bulk(|db| calls::repack(db, after))? {
        after = last;
        run.check_time()?;
    }
    store.write(|db| jobs::enqueue(db, SHRINK.kind, "", run.now, Duration::ZERO))
}

/// The calls are smaller now, but only writing the file anew closes the gaps between them.
fn shrink(run: &Run) -> Result<()> {
    let store = &run.resources.store;
    if store.rewrite_between_hooks()? {
        return Ok(());
    }
    store.write(|db| jobs::enqueue(db, SHRINK.kind, "", run.now, SHRINK_AGAIN_AFTER))
}
