use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{Error, TARGET_DIR_VARIABLE};

const ENTRY: &str = "\n.visible .entry ";

/// A compiled kernel crate.
#[derive(Clone, Debug)]
pub struct Ptx {
    pub(crate) text: String,
    pub(crate) sources: Vec<PathBuf>,
    pub(crate) warnings: Vec<String>,
}

impl Ptx {
    /// Reads what an earlier build [exported](Self::export). That file is its only source.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = fs::read_to_string(path).map_err(Error::io(path))?;
        Ok(Self { text, sources: vec![path.into()], warnings: Vec::new() })
    }

    /// The PTX, ready for the driver or `ptxas`.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Promises that no block has more than `threads` threads, as `__launch_bounds__` does. Each
    /// kernel then keeps to the registers that such a block can have.
    #[must_use]
    pub fn with_max_threads(self, threads: u32) -> Self {
        self.with_max_threads_of(|_| threads)
    }

    /// [`with_max_threads`](Self::with_max_threads), from each kernel's name.
    #[must_use]
    pub fn with_max_threads_of(self, threads: impl Fn(&str) -> u32) -> Self {
        self.with_directive(|kernel| Some(format!(".maxntid {}", threads(kernel))))
    }

    /// The second argument of `__launch_bounds__`, from each kernel's name: how many blocks of
    /// [that size](Self::with_max_threads) must fit a multiprocessor at once.
    #[must_use]
    pub fn with_min_blocks(self, blocks: impl Fn(&str) -> Option<u32>) -> Self {
        self.with_directive(|kernel| Some(format!(".minnctapersm {}", blocks(kernel)?)))
    }

    fn with_directive(mut self, directive: impl Fn(&str) -> Option<String>) -> Self {
        let (head, kernels) = self.split();
        let kernels = kernels.map(|kernel| match directive(name(kernel)) {
            Some(directive) => kernel.replacen("\n{", &format!("\n{directive}\n{{"), 1),
            None => kernel.to_owned(),
        });
        self.text = kernels.fold(head.to_owned(), |text, kernel| text + ENTRY + &kernel);
        self
    }

    /// Each kernel's name, and a module that holds no other kernel. The driver compiles a whole
    /// module on loading, so these start sooner. Not for a build with line information.
    pub fn modules(&self) -> Vec<(&str, String)> {
        let (head, kernels) = self.split();
        // A kernel ends at the first brace that starts a line. Other functions may lie between.
        let kernels: Vec<_> =
            kernels.map(|rest| rest.split_once("\n}").unwrap_or((rest, ""))).collect();
        let between: String =
            kernels.iter().map(|(_, after)| *after).filter(|after| after.contains('{')).collect();
        let module = |kernel| format!("{head}{between}{ENTRY}{kernel}\n}}\n");
        kernels.iter().map(|&(kernel, _)| (name(kernel), module(kernel))).collect()
    }

    /// What precedes the first kernel, and each kernel from its name up to the next.
    fn split(&self) -> (&str, impl Iterator<Item = &str>) {
        let mut parts = self.text.split(ENTRY);
        (parts.next().unwrap_or_default(), parts)
    }

    /// The files it was made from: sources, included files and manifests of the kernel crate and
    /// its path dependencies, and the lock file.
    pub fn sources(&self) -> &[PathBuf] {
        &self.sources
    }

    /// The compiler's warnings for the kernel crate and its path dependencies, as rustc prints them.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Tells cargo to run the build script again when one of [`sources`](Self::sources) changes.
    pub fn watch_sources(&self) {
        println!("cargo::rerun-if-env-changed={TARGET_DIR_VARIABLE}");
        for source in &self.sources {
            println!("cargo::rerun-if-changed={}", source.display());
        }
    }

    /// In a build script: writes the PTX to `$OUT_DIR/file_name`,
    /// [watches its sources](Self::watch_sources), and has cargo show its [warnings](Self::warnings).
    pub fn export(&self, file_name: &str) -> Result<(), Error> {
        let out_dir = env::var_os("OUT_DIR").ok_or(Error::NotInBuildScript)?;
        let path = Path::new(&out_dir).join(file_name);
        self.watch_sources();
        for line in self.warnings.iter().flat_map(|warning| warning.trim_end().lines()) {
            println!("cargo::warning={line}");
        }
        fs::write(&path, &self.text).map_err(Error::io(&path))
    }
}

/// The name at the start of a kernel's text.
fn name(kernel: &str) -> &str {
    kernel.split('(').next().unwrap_or_default()
}
