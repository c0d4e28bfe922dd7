//! What has changed between two builds.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Result, ensure};
use cuda_minmax_inspect::{Counts, Kernel, Violation};
use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::listing::{Choice, write_heading};
use super::table::COLUMNS;
use super::{View, json};
use crate::terminal::{BAD, FAINT, GOOD, HEADING, Output, printable};

/// After this the diff is still right, but no longer the shortest.
const DIFF_PATIENCE: Duration = Duration::from_secs(5);

/// The counts in the old and the new build, by demangled name and target. A library can repeat a name.
type Builds = BTreeMap<(String, String), [Vec<Counts>; 2]>;

/// The kernels whose counts differ.
pub struct Totals {
    builds: Builds,
    as_json: bool,
}

#[derive(Serialize)]
struct Change<'a> {
    demangled_name: &'a str,
    target: &'a str,
    old: Option<Counts>,
    new: Option<Counts>,
}

impl Totals {
    pub fn new(as_json: bool) -> Self {
        Self { builds: Builds::new(), as_json }
    }

    pub fn add_old(&mut self, kernel: Kernel) {
        self.add(0, kernel);
    }

    fn add(&mut self, build: usize, kernel: Kernel) {
        let target = kernel.target();
        self.builds.entry((kernel.demangled_name, target)).or_default()[build].push(kernel.counts);
    }

    /// Two builds for one target each are compared even if the targets differ.
    fn pair_lone_targets(&mut self) {
        let [old, new] = [0, 1].map(|build| {
            let present = self.builds.iter().filter(|(_, counts)| !counts[build].is_empty());
            Vec::from_iter(present.map(|((_, target), _)| target.clone()).collect::<BTreeSet<_>>())
        });
        if let ([old], [new]) = (&old[..], &new[..])
            && old != new
        {
            for ((name, _), counts) in std::mem::take(&mut self.builds) {
                let paired = self.builds.entry((name, format!("{old} -> {new}"))).or_default();
                paired.iter_mut().zip(counts).for_each(|(build, counts)| build.extend(counts));
            }
        }
    }
}

impl View for Totals {
    fn kernel(&mut self, _: &mut Output, kernel: Kernel, _: &[Violation]) -> io::Result<()> {
        self.add(1, kernel);
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        self.pair_lone_targets();
        let pairs = self.builds.iter().flat_map(|((demangled_name, target), [old, new])| {
            (0..old.len().max(new.len())).map(|copy| Change {
                demangled_name,
                target,
                old: old.get(copy).copied(),
                new: new.get(copy).copied(),
            })
        });
        let (changes, same): (Vec<_>, Vec<_>) = pairs.partition(|pair| !pair.summary().is_empty());
        if self.as_json {
            let document = serde_json::json!({ "version": json::VERSION, "changes": changes, "unchanged": same.len() });
            json::write_value(out, &document)?;
            return Ok(writeln!(out)?);
        }
        for change in &changes {
            let name = printable(change.demangled_name);
            writeln!(out, "{HEADING}{name} ({}){HEADING:#}: {}", change.target, change.summary())?;
        }
        Ok(writeln!(out, "{} changed, {} with the same counts", changes.len(), same.len())?)
    }
}

impl Change<'_> {
    /// Empty if nothing that both builds record has changed.
    fn summary(&self) -> String {
        let (Some(old), Some(new)) = (&self.old, &self.new) else {
            return if self.new.is_some() { "added" } else { "removed" }.into();
        };
        let parts = COLUMNS.iter().filter_map(|column| {
            let (old, new) = ((column.value)(old)?, (column.value)(new)?);
            (old != new).then(|| format!("{} {old} -> {new}", column.title))
        });
        parts.collect::<Vec<_>>().join(", ")
    }
}

/// One kernel's instructions, as a unified diff.
pub struct Instructions {
    pub before: Vec<Kernel>,
    pub after: Choice,
}

impl View for Instructions {
    fn kernel(&mut self, _: &mut Output, kernel: Kernel, _: &[Violation]) -> io::Result<()> {
        self.after.offer(kernel);
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<()> {
        let after = self.after.take()?;
        let targets = |kernels: &[Kernel]| kernels.iter().map(Kernel::target).collect::<Vec<_>>();
        ensure!(
            (self.before.len(), after.len()) == (1, 1) || targets(&self.before) == targets(&after),
            "the two builds have different architectures: choose with --arch"
        );
        for (old, new) in self.before.iter().zip(&after) {
            write_heading(out, new)?;
            write_diff(out, old, new)?;
        }
        Ok(())
    }
}

fn write_diff(out: &mut Output, old: &Kernel, new: &Kernel) -> io::Result<()> {
    let [old, new] = [old, new]
        .map(|kernel| kernel.instructions.iter().map(|own| own.text()).collect::<Vec<_>>());
    for change in
        TextDiff::configure().timeout(DIFF_PATIENCE).diff_slices(&old, &new).iter_all_changes()
    {
        let style = match change.tag() {
            ChangeTag::Delete => BAD,
            ChangeTag::Insert => GOOD,
            ChangeTag::Equal => FAINT,
        };
        writeln!(out, "{style}{} {}{style:#}", change.tag(), printable(change.value()))?;
    }
    Ok(())
}
