//! An item as search sees it: its plain text, and the tags that filters look for.

use anyhow::Result;
use rusqlite::Row;

use super::words;
use crate::event::RawCall;
use crate::record::calls;
use crate::store::packed::unpack;
use crate::text::{fingerprint, printable};
use crate::time::Time;

pub(super) const SELECT: &str =
    "SELECT items.id, items.time, text, input, output, tool, agent, file_path, failed, project, session_id, kind,
            iif(file_path IS NULL AND tool_type IN ('file_write', 'file_edit'),
                (SELECT group_concat(name, '/') FROM record_changed_files AS files WHERE files.item = items.id), NULL)
     FROM record_items AS items CROSS JOIN record_sessions AS sessions ON sessions.id = items.session
     LEFT JOIN record_outputs ON item = items.id";

/// The SQL for the id of the item behind a row of the index.
pub(super) const ITEM_OF_ROW: &str = "(search.rowid & 0xffffffff)";

/// This goes between the parts of two words, so that they do not match as a phrase.
const GAP: &str = "_ ";

/// An item's rowid in the index. The day is in the high bits, so that the last rows are the newest
/// even after an import of old sessions.
pub(super) fn key(id: i64, time: Time) -> i64 {
    day(time) << 32 | id
}

pub(super) fn day(time: Time) -> i64 {
    (time.0 / 86_400_000).clamp(0, i32::MAX.into())
}

/// How many words a row has in its first two columns. FTS5's table `docsize` holds one varint for each
/// column: seven bits to a byte, the highest first, with the top bit set on all bytes but the last.
pub(super) fn words_in(sizes: &[u8]) -> u64 {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, it| sum << 7 | u64::from(it & 0x7f));
    sizes.split_inclusive(|byte| byte & 0x80 == 0).take(2).map(number).sum()
}

/// A token that filters look for. Tags have an underscore and words never do, so a search for words
/// finds no tag.
pub(super) enum Tag<'a> {
    Project(&'a str),
    Tool(&'a str),
    /// Only the file's name is used, not its whole path.
    File(&'a str),
    Failed,
}

impl Tag<'_> {
    pub(super) fn token(&self) -> String {
        let hash = match *self {
            Tag::Project(root) => fingerprint(["project", root]),
            Tag::Tool(name) => fingerprint(["tool", &name.to_ascii_lowercase()]),
            Tag::File(path) => fingerprint(["file", path.rsplit('/').next().unwrap_or(path)]),
            Tag::Failed => 0,
        };
        format!("_{hash:x}")
    }
}

#[derive(Default)]
pub(super) struct Text {
    /// A message, or a call's input.
    pub said: String,
    pub output: String,
    /// What a call was about.
    pub subject: String,
}

impl Text {
    /// Reads the text from a row of [`SELECT`].
    pub(super) fn read(row: &Row) -> Result<Text> {
        // pitcrew's own words repeat in every session, and would crowd out the real ones.
        if row.get_ref(11)?.as_str()? == "injected" {
            return Ok(Text::default());
        } else if let Some(message) = row.get_ref(2)?.as_blob_or_null()? {
            return Ok(Text { said: plain(unpack(message)?), ..Text::default() });
        }
        let (input, output) = calls::input_and_output(row)?;
        let call = RawCall {
            agent: row.get(6)?,
            tool: row.get_ref(5)?.as_str()?,
            input: &input,
            output: &output,
        };
        let (said, given) = call.agent.searchable(call);
        Ok(Text { said: plain(said), output: plain(given), subject: call.headline() })
    }
}

/// Strips colour codes, which may occur in the middle of a word.
fn plain(text: String) -> String {
    if text.contains('\x1b') { printable(&text.replace('\r', "\n")) } else { text }
}

/// A row of the index.
pub(super) struct Document {
    pub key: i64,
    /// The texts, in the order of the index's columns.
    pub columns: [String; 4],
}

impl Document {
    /// Builds the document from a row of [`SELECT`].
    pub(super) fn read(row: &Row) -> Result<Document> {
        let id = row.get(0)?;
        let text = Text::read(row).unwrap_or_else(|_| {
            tracing::warn!("item {id} cannot be read, so no search will find it");
            Text::default()
        });
        let mut parts = String::new();
        let (said, output) = (split(&text.said, &mut parts), split(&text.output, &mut parts));
        let name = |column: usize| anyhow::Ok(row.get_ref(column)?.as_str_or_null()?);
        let tags = [
            name(5)?.map(Tag::Tool),
            name(7)?.map(Tag::File),
            row.get::<_, bool>(8)?.then_some(Tag::Failed),
            name(9)?.map(Tag::Project),
        ];
        let of_patch = name(12)?.into_iter().flat_map(|names| names.split('/')).map(Tag::File);
        let tags = tags
            .into_iter()
            .flatten()
            .chain(of_patch)
            .map(|it| it.token())
            .collect::<Vec<_>>()
            .join(" ");
        Ok(Document { key: key(id, row.get(1)?), columns: [said, output, parts, tags] })
    }

    pub(super) fn bytes(&self) -> usize {
        self.columns.iter().map(String::len).sum()
    }
}

fn split(text: &str, parts: &mut String) -> String {
    let mut whole = String::with_capacity(text.len() + 1);
    words::each(text, |word| {
        whole.push_str(word.folded);
        whole.push(' ');
        if words::parts(text, &word, |part| parts.extend([part.folded, " "])) {
            parts.push_str(GAP);
            words::plurals(text, &word, |form| parts.extend([form.folded, " ", GAP]));
        }
    });
    whole
}
