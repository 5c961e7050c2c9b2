//! Looking for a text in all that pitcrew has stored, however that is packed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Home, files_under};

/// It stands in for whatever a frame was packed against, so that the frame's own text can be read.
static FILLER: LazyLock<Vec<u8>> = LazyLock::new(|| vec![0; 1 << 20]);

impl Home {
    /// The files of ours that hold `needle`: in their bytes, or in a zstd frame anywhere in them.
    pub fn files_holding(&self, needle: &str) -> Vec<PathBuf> {
        self.files_matching(&regex::escape(needle), &[&self.paths.data_dir])
    }

    /// The same for any letter case, which the search index and notes' names change. It also looks in
    /// the journal.
    pub fn files_holding_in_any_case(&self, needle: &str) -> Vec<PathBuf> {
        let folders: [&Path; 2] = [&self.paths.data_dir, &self.root.join(".local/share/ai")];
        self.files_matching(&format!("(?i-u){}", regex::escape(needle)), &folders)
    }

    fn files_matching(&self, pattern: &str, folders: &[&Path]) -> Vec<PathBuf> {
        let finder = Regex::new(pattern).unwrap();
        let frames = Regex::new(r"(?-u)\x28\xb5\x2f\xfd").unwrap();
        let holds = |bytes: &[u8]| {
            finder.is_match(bytes)
                || frames.find_iter(bytes).any(|frame| {
                    let mut text = Vec::new();
                    let decoder = zstd::Decoder::with_ref_prefix(&bytes[frame.start()..], &FILLER);
                    let _ = std::io::copy(&mut decoder.unwrap().single_frame(), &mut text);
                    finder.is_match(&text)
                })
        };
        let file_holds = |file: &PathBuf| {
            holds(file.file_name().unwrap().as_encoded_bytes())
                || fs::read(file).is_ok_and(|it| holds(&it))
                || (*file == self.paths.database()
                    && calls_in(file).is_ok_and(|it| finder.is_match(it.as_bytes())))
        };
        folders.iter().flat_map(|folder| files_under(folder)).filter(file_holds).collect()
    }
}

/// The text of all calls, whole. A frame alone lacks the parts that it shares with its call's input.
fn calls_in(database: &Path) -> anyhow::Result<String> {
    // Opening the file itself could change it.
    let folder = tempfile::tempdir()?;
    fs::copy(database, folder.path().join("copy"))?;
    let _ = fs::copy(database.with_extension("db-wal"), folder.path().join("copy-wal"));
    let db = rusqlite::Connection::open(folder.path().join("copy"))?;
    let mut all = db.prepare(
        "SELECT file_path, input, output FROM items LEFT JOIN record_outputs ON item = id",
    )?;
    let calls = all.query_and_then([], pitcrew::for_tests::input_and_output)?;
    calls.map(|call| call.map(|(input, output)| format!("{input}\n{output}\n"))).collect()
}
