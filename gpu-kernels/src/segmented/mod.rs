//! Extremes of ragged segments of the rows of a dense matrix.
//!
//! Rows and offsets are merged into one sequence, which is cut into equal *partitions* (`merge_path`).
//! So the work of each is the same, however long or empty its segments are.
//!
//! | Kernel | Job |
//! |---|---|
//! | `flat` | One column: a warp scans each partition |
//! | `wide` | Several columns: a thread walks down a few of them in each partition |
//! | `finish` | The first segment that ends in each partition, which may have begun in earlier ones |

mod chunk;
pub mod entries;
mod finish;
mod flat;
mod merge_path;
pub mod params;
mod results;
mod table;
mod wide;
