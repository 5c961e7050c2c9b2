-- What a tool call shares with other calls is stored once. See record/calls.rs. From here on a call's `input`
-- is packed against its `file_path`, and its `output` against its `input`, so none may change alone.

-- A turn and a folder in which a session made calls.
CREATE TABLE call_places (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    session   INTEGER NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    prompt_id TEXT,
    cwd       TEXT
) STRICT;
CREATE INDEX call_places_by_session ON call_places (session);

-- A call that has a place has no `prompt_id` or `cwd` of its own. This is no foreign key, because a place
-- that is lost to damage must not take its calls with it.
ALTER TABLE items ADD COLUMN place INTEGER;

DROP VIEW record_items;
CREATE VIEW record_items AS
SELECT id, session, time, kind, failed, outcome, automatic, unfinished, tool, tool_type, file_path,
       coalesce(cwd, (SELECT cwd FROM call_places WHERE call_places.id = place)) AS cwd, text, input
FROM items;

-- An older call gets its place when it is packed anew, which leaves its words as they were.
DROP TRIGGER search_item_scrubbed;
CREATE TRIGGER search_item_scrubbed AFTER UPDATE OF text, input ON items WHEN new.place IS old.place BEGIN
    INSERT INTO search_stale (item, time) VALUES (old.id, old.time);
END;

-- The hash of a file read's packed output. Of the rows with one hash, one holds the output, and the others are empty.
ALTER TABLE outputs ADD COLUMN digest INTEGER;
CREATE INDEX outputs_held ON outputs (digest) WHERE digest IS NOT NULL AND length(output) > 0;
CREATE INDEX outputs_repeated ON outputs (digest) WHERE length(output) = 0;

-- The newest repeat takes over, since the oldest outputs are pruned first.
CREATE TRIGGER output_holder_deleted AFTER DELETE ON outputs
WHEN old.digest IS NOT NULL AND length(old.output) > 0 BEGIN
    UPDATE outputs SET output = old.output
    WHERE item = (SELECT max(item) FROM outputs WHERE digest = old.digest AND length(output) = 0);
END;
CREATE TRIGGER output_holder_changed AFTER UPDATE OF digest ON outputs
WHEN old.digest IS NOT NULL AND length(old.output) > 0 AND new.digest IS NOT old.digest BEGIN
    UPDATE outputs SET output = old.output
    WHERE item = (SELECT max(item) FROM outputs WHERE digest = old.digest AND length(output) = 0);
END;

DROP VIEW record_outputs;
CREATE VIEW record_outputs AS
SELECT item, iif(length(output) > 0, output, (
           SELECT held.output FROM outputs AS held WHERE held.digest = outputs.digest AND length(held.output) > 0
       )) AS output
FROM outputs;

INSERT INTO jobs (kind, subject, due_at, changed_at)
SELECT 'repack', '', 0, 0 WHERE EXISTS (SELECT 1 FROM items WHERE kind = 'tool');
