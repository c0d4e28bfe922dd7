use std::fmt;
use std::str::FromStr;

/// A GPU architecture, such as `sm_90` or `sm_100f`. Ordered by number, then by suffix.
///
/// ```
/// use cuda_minmax_build::{Arch, ArchSuffix};
///
/// let arch: Arch = "sm_100f".parse()?;
/// assert_eq!((arch.number, arch.suffix), (100, ArchSuffix::Family));
/// assert!(Arch::new(90) < arch);
/// # Ok::<(), cuda_minmax_build::ParseArchError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    /// The compute capability as `10 * major + minor`: 90 for `sm_90a`.
    pub number: u32,
    /// The letter after the number.
    pub suffix: ArchSuffix,
}

/// The GPUs on which code for an [`Arch`] runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ArchSuffix {
    /// No suffix: this compute capability and, as PTX, every later one.
    None,
    /// `f`: this compute capability and the later ones of its family.
    Family,
    /// `a`: exactly this compute capability.
    Specific,
}

/// A string that is not the name of an [`Arch`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a GPU architecture name such as sm_90, sm_90a or sm_100f")]
pub struct ParseArchError(String);

impl Arch {
    /// The architecture of this number with no suffix.
    pub const fn new(number: u32) -> Self {
        Self { number, suffix: ArchSuffix::None }
    }
}

impl ArchSuffix {
    fn as_str(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Family => "f",
            Self::Specific => "a",
        }
    }
}

impl FromStr for Arch {
    type Err = ParseArchError;

    fn from_str(name: &str) -> Result<Self, ParseArchError> {
        let parse_with_suffix = |suffix: ArchSuffix| {
            let digits = name.strip_prefix("sm_")?.strip_suffix(suffix.as_str())?;
            // `parse` alone accepts a sign and leading zeros.
            let is_canonical = !digits.starts_with(['+', '0']);
            Some(Self { number: digits.parse().ok().filter(|_| is_canonical)?, suffix })
        };
        [ArchSuffix::None, ArchSuffix::Family, ArchSuffix::Specific]
            .into_iter()
            .find_map(parse_with_suffix)
            .ok_or_else(|| ParseArchError(name.into()))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("sm_{}{}", self.number, self.suffix.as_str()))
    }
}

impl From<Arch> for String {
    fn from(arch: Arch) -> Self {
        arch.to_string()
    }
}

impl serde::Serialize for Arch {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
