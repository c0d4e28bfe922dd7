//! The report, from a [`Run`]. One Markdown template makes both `docs/benchmarks.md` and the page,
//! which adds the long tables.

mod figures;
mod overview;
mod peers;
mod per_warp;
mod plot;
mod run;
mod selection;
mod suites;
mod table;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, context};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

pub use run::Run;
pub use selection::summarize_selection;
pub use suites::instructions;
pub use table::Table;

use crate::code::Code;
use crate::{atomics, chains, counters, cpu, intensity};

/// What the template can ask for by name. It shows what is missing as not run.
#[derive(Default, Serialize)]
struct Parts {
    tables: BTreeMap<String, Table>,
    /// SVG.
    plots: BTreeMap<String, String>,
    peers_not_run: Vec<String>,
    /// Whether the host library's calls were timed after an ordinary kernel, and not only back to back.
    is_after_kernel: bool,
    /// For the opening chart: each family's name, and the speed-up of each of its cases.
    #[serde(skip)]
    speed_ups: Vec<(String, Vec<figures::Figure>)>,
}

impl Parts {
    fn of(run: &Run, code: &[Code]) -> Result<Self> {
        let mut parts = Self::default();
        suites::add(&mut parts, run, code)?;
        per_warp::add(&mut parts, run, code)?;
        peers::add(&mut parts, run)?;
        selection::add(&mut parts, run)?;
        if !parts.speed_ups.is_empty() {
            parts.plots.insert("speed-ups".into(), overview::draw_speed_ups(&parts.speed_ups)?);
        }
        parts.tables.retain(|_, table| !table.is_empty());
        Ok(parts)
    }

    fn table(&mut self, name: &str, table: Table) {
        self.tables.insert(name.into(), table);
    }

    fn markdown(&self, code: &[Code], page: bool, stored: bool) -> Result<String> {
        let mut templates = Environment::new();
        templates.set_syntax(
            SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?,
        );
        templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        templates.set_auto_escape_callback(|_| AutoEscape::Custom("markdown".into()));
        templates.set_formatter(|out, _, value| {
            let text = value.to_string();
            Ok(out.write_str(&if value.is_safe() { text } else { escape(&text) })?)
        });
        let sizes = context! {
            unroll => chains::UNROLL,
            profiled => chains::UNROLL * counters::ROUNDS as usize,
            stream_mib => intensity::BYTES >> 20,
            updates_log2 => atomics::UPDATES.ilog2(),
            slice => cpu::LEN,
        };
        let arch = code.first().map(|code| &code.arch);
        let context = context! { page, stored, arch, sizes, ..Value::from(Serde(self)) };
        Ok(templates.render_str(include_str!("../../templates/benchmarks.md.jinja"), context)?)
    }
}

/// Makes text mean itself in Markdown, within one line or table cell.
fn escape(text: &str) -> String {
    let escaped = |letter: char| match letter {
        '\n' | '\r' => " ".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    text.chars().map(escaped).collect()
}

fn plot_path(name: &str) -> String {
    format!("plots/{name}.svg")
}

/// The self-contained page. `code` is this machine's; `stored` says that the timings are not.
pub fn page(run: &Run, code: &[Code], stored: bool) -> Result<String> {
    let parts = Parts::of(run, code)?;
    let markdown = parts.markdown(code, true, stored)?;
    let events = Parser::new_ext(&markdown, Options::ENABLE_TABLES).map(|mut event| {
        if let Event::Start(Tag::Image { dest_url, .. }) = &mut event
            && let Some((_, svg)) = parts.plots.iter().find(|plot| plot_path(plot.0) == **dest_url)
        {
            *dest_url = format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(svg)).into();
        }
        event
    });
    let mut body = String::new();
    pulldown_cmark::html::push_html(&mut body, events);
    Ok(Environment::new()
        .render_str(include_str!("../../templates/page.html"), context! { body })?)
}

/// `benchmarks.md` and the plots that it shows, by their paths within `docs`.
pub fn manual(run: &Run) -> Result<Vec<(PathBuf, String)>> {
    let code = run.read("code")?;
    let parts = Parts::of(run, &code)?;
    let markdown = parts.markdown(&code, false, true)?;
    let plots = parts.plots.into_iter().map(|(name, svg)| (plot_path(&name), svg));
    let mut files: Vec<_> = plots.filter(|(path, _)| markdown.contains(path)).collect();
    files.push(("benchmarks.md".into(), markdown));
    Ok(files.into_iter().map(|(path, text)| (path.into(), text)).collect())
}
