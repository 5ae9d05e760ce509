//! The runs of one file in Casebook's own format. All are checked before any is imported.

use std::{
    io::{BufRead, BufReader, Seek, Write},
    iter::once,
};

use casebook_model::ingest::{run::Run, source::Source};
use serde_json::Value;
use tempfile::SpooledTempFile;

use crate::{ReadError, native};

/// Beyond so many bytes, the runs wait on disk.
const MOST_IN_MEMORY: usize = 1 << 20;

pub type Runs = Box<dyn Iterator<Item = Result<Run, ReadError>> + Send>;

pub struct RunFile {
    /// The JSON of one run on each line.
    lines: SpooledTempFile,
    count: usize,
    has_own_sources: bool,
}

impl RunFile {
    pub fn new() -> Self {
        Self { lines: SpooledTempFile::new(MOST_IN_MEMORY), count: 0, has_own_sources: false }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Refuses what is not a sound run.
    pub fn push(&mut self, run: &Value) -> Result<(), ReadError> {
        let line = format!("{run}\n");
        native::check_run(line.as_bytes())?;
        self.lines.write_all(line.as_bytes()).map_err(ReadError::TemporaryFile)?;
        self.count += 1;
        self.has_own_sources |= run.get("sources").is_some();
        Ok(())
    }

    /// `file` is what the runs were read from. A run that is alone in it, and brings no sources, has it as its source.
    pub fn into_runs(mut self, file: Source) -> Result<Runs, ReadError> {
        self.lines.rewind()?;
        let name = file.name.clone();
        let lines = BufReader::new(self.lines).split(b'\n');
        let mut runs = lines.map(move |line| native::run(Source { name: name.clone(), bytes: line? }));
        if self.count == 1
            && !self.has_own_sources
            && let Some(only) = runs.next()
        {
            return Ok(Box::new(once(Ok(Run { sources: vec![file], ..only? }))));
        }
        Ok(Box::new(runs))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn runs_that_waited_on_disk_come_back_whole_and_in_order() {
        let written =
            Vec::from_iter((0..30_000).map(|n| json!({"version": 1, "repo": format!("repo-{n}"), "model": "a\nb"})));
        let mut runs = RunFile::new();
        written.iter().for_each(|run| runs.push(run).unwrap());
        assert!(runs.lines.is_rolled());

        let runs = runs.into_runs(Source { name: "runs.jsonl".into(), bytes: Vec::new() }).unwrap();
        let sources = runs.map(|run| run.unwrap().sources.remove(0).bytes);
        assert!(sources.eq(written.iter().map(|run| run.to_string().into_bytes())));
    }
}
