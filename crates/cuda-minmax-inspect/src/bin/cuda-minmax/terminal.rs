//! Standard output, colours and the progress display.

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
pub use cuda_minmax_inspect::printable;
use indicatif::ProgressBar;

pub const HEADING: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const NOTE: Style = AnsiColor::Yellow.on_default();

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(cuda_minmax_inspect::Error::Io(cause)) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}

/// Collects output, and prints it on `flush` without disturbing the progress display.
pub struct Output {
    pending: Vec<u8>,
    pub progress: ProgressBar,
    outlives_pipe: bool,
}

impl Output {
    /// A gate must reach its verdict even when nobody reads on: that is `outlives_pipe`.
    pub fn new(outlives_pipe: bool) -> Self {
        let progress = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
        progress.enable_steady_tick(Duration::from_millis(120));
        Self { pending: Vec::new(), progress, outlives_pipe }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let pending = std::mem::take(&mut self.pending);
        let mut stdout = anstream::stdout();
        match self.progress.suspend(|| stdout.write_all(&pending).and_then(|()| stdout.flush())) {
            Err(error) if self.outlives_pipe && error.kind() == ErrorKind::BrokenPipe => Ok(()),
            other => other,
        }
    }
}
