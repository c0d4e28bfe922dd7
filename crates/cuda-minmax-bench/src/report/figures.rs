//! How numbers and names are worded.

use crate::results::Row;

/// Times that differ by no more than this share, or than their spreads, are a tie.
const TIE: f64 = 0.03;

/// A value, and how far its farthest sample lay from it, as a share, if that is known.
#[derive(Clone, Copy, Debug)]
pub struct Figure {
    pub value: f64,
    pub spread: Option<f64>,
}

impl Figure {
    pub fn new(median: f64, min: f64, max: f64) -> Self {
        Self { value: median, spread: Some((max - median).max(median - min) / median) }
    }

    /// In nanoseconds.
    pub fn of(row: &Row) -> Self {
        Self::new(row.median_ns, row.min_ns, row.max_ns)
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { value: self.value * factor, ..self }
    }

    pub fn over(self, other: Self) -> Self {
        Self {
            value: self.value / other.value,
            spread: self.spread.zip(other.spread).map(|(a, b)| a + b),
        }
    }

    pub fn geometric_mean(figures: &[Self]) -> Self {
        let count = figures.len() as f64;
        let spread =
            figures.iter().map(|figure| figure.spread).sum::<Option<f64>>().map(|sum| sum / count);
        Self {
            value: (figures.iter().map(|figure| figure.value.ln()).sum::<f64>() / count).exp(),
            spread,
        }
    }

    pub fn least(figures: impl Iterator<Item = Self>) -> Option<Self> {
        figures.min_by(|a, b| a.value.total_cmp(&b.value))
    }

    /// With three digits, and the spread rounded up.
    pub fn with_unit(self, unit: &str) -> String {
        let decimals = [100.0, 10.0].iter().filter(|&&limit| self.value < limit).count();
        let spread = self.spread.map(|it| format!(" ±{:.1}%", (it * 1e3).ceil().max(1.0) / 10.0));
        format!("{:.decimals$}{unit}{}", self.value, spread.unwrap_or_default())
    }

    /// Nanoseconds, in a unit that suits them.
    pub fn time(self) -> String {
        match self.value {
            1e6.. => self.scaled(1e-6).with_unit(" ms"),
            1e3.. => self.scaled(1e-3).with_unit(" µs"),
            _ => self.with_unit(" ns"),
        }
    }

    /// Whether a ratio of times is a win (`Some(true)`), a loss or a tie.
    pub fn wins(self) -> Option<bool> {
        (self.value.max(1.0 / self.value) - 1.0 > TIE.max(self.spread.unwrap_or(0.0)))
            .then_some(self.value > 1.0)
    }

    /// Another form's time over ours.
    pub fn speed_up(self) -> String {
        let verdict = self.wins().map_or(", tie", |wins| if wins { "" } else { ", loss" });
        self.with_unit("×") + verdict
    }
}

/// A name from a results file, for a reader.
pub fn label(name: &str) -> String {
    match name {
        "cuda_minmax" | "cuda-minmax" => "cuda-minmax",
        "cuda_minmax_contended" => "reduce_contended",
        "method" | "ordinary" => "ordinary Rust",
        "widened" => "widened Rust",
        "if_else" => "if and else",
        "maximum_minimum" => "maximum, minimum",
        "cpp" => "CUDA C++",
        "cub" => "CUB",
        "cub_first_thread" => "CUB, first thread only",
        "cub_raking" => "CUB, raking",
        "groups" => "cooperative groups",
        "atomic_ref" => "cuda::atomic_ref",
        "cublas" => "cuBLAS",
        "torch" => "PyTorch",
        "flashinfer" => "FlashInfer",
        "tensorrt-llm" => "TensorRT-LLM",
        "viewmax" => "views",
        "topk" => "top-k",
        "topk_random" => "top-k, random shapes",
        "cub-hinted" => "CUB with size hints",
        "npp" => "NPP",
        "cupy" => "CuPy",
        "segmax" => "segments",
        "segargmax" => "segments with indices",
        "scattermax" => "scatter",
        "rowcummax" => "row scans",
        "rowcumargmax" => "row scans with indices",
        "colcumargmax" => "column scans with indices",
        "windowmax" => "windows",
        "segmax_random" => "segments, random",
        "scattermax_random" => "scatter, random",
        "scan_random" => "scans, random",
        "windowmax_random" => "windows, random",
        "median5x5" => "5×5 median",
        "router" => "top 8 of 256",
        "ray_box" => "ray and box",
        "smith_waterman" => "Smith-Waterman",
        "greedy" => "greedy decoding",
        other => return other.replace('_', " "),
    }
    .into()
}

/// Each value once, in the order in which they first come.
pub fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for value in values {
        if !seen.contains(&value) {
            seen.push(value);
        }
    }
    seen
}

#[cfg(test)]
mod tests {
    use super::Figure;

    #[test]
    fn ties_and_losses_are_named() {
        let against =
            |median, max| Figure::new(median, median, max).over(Figure::new(8.0, 8.0, 8.0));
        assert_eq!(against(16.0, 16.0).speed_up(), "2.00× ±0.1%");
        assert_eq!(against(8.2, 8.2).speed_up(), "1.02× ±0.1%, tie");
        assert_eq!(against(10.0, 15.0).speed_up(), "1.25× ±50.0%, tie");
        assert_eq!(against(4.0, 4.0).speed_up(), "0.50× ±0.1%, loss");
    }
}
