//! Runs NVIDIA's tools.

use std::io::{BufReader, Read, Seek};
use std::process::{ChildStdout, Command, Stdio};

use crate::Error;

pub struct Tool {
    name: &'static str,
    pub command: Command,
}

impl Tool {
    pub fn new(name: &'static str) -> Self {
        Self { name, command: Command::new(name) }
    }

    /// Runs to the end, and returns all that the tool printed on both streams.
    pub fn output(self) -> Result<String, Error> {
        let mut printed = Vec::new();
        let messages =
            self.stream(|mut output| Ok(output.read_to_end(&mut printed).map(drop)?))?;
        Ok(String::from_utf8_lossy(&printed).into_owned() + &messages)
    }

    /// Gives the tool's output to `read` as it comes, and returns the tool's messages.
    pub fn stream(
        mut self,
        read: impl FnOnce(BufReader<ChildStdout>) -> Result<(), Error>,
    ) -> Result<String, Error> {
        let tool = self.name;
        // A second pipe could fill up while the first is being read.
        let mut log = tempfile::tempfile()?;
        self.command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log.try_clone()?);
        let mut child = self.command.spawn().map_err(|cause| Error::NoTool { tool, cause })?;
        // Dropping the pipe ends a tool that still has more to say.
        let result = child.stdout.take().map_or(Ok(()), |output| read(BufReader::new(output)));
        let status = child.wait()?;

        log.rewind()?;
        let mut messages = Vec::new();
        log.read_to_end(&mut messages)?;
        let messages = String::from_utf8_lossy(&messages).into_owned();
        let is_complaint = |line: &&str| line.contains(" error ") || line.contains(" fatal ");
        let complaint = messages.lines().find(is_complaint);
        if status.success() || (result.is_err() && complaint.is_none()) {
            return result.map(|()| messages);
        }
        let status = status.to_string();
        let line = complaint.or_else(|| messages.lines().next_back()).unwrap_or(&status);
        let words: Vec<_> = line.trim_start_matches(tool).split_whitespace().collect();
        Err(Error::Tool { tool, message: words.join(" ") })
    }
}

/// Items joined by commas, unless there are none or too many for every system's command line.
pub fn list_argument<'a>(items: impl Iterator<Item = &'a str>) -> Option<String> {
    Some(Vec::from_iter(items).join(",")).filter(|list| (1..30_000).contains(&list.len()))
}
