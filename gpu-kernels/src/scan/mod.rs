//! Running extremes, in one pass over a dense `outer × length × inner` array.
//!
//! | Kernel | For |
//! |---|---|
//! | `rows` | `inner` = 1: the array is one sequence of tiles, in which each row starts a new scan |
//! | `columns` | All else: a tile is some rows of some columns |
//!
//! A block reduces its tile, gets the extreme of the earlier tiles (`look_back`), and scans the tile from
//! shared memory or the cache.

mod chunk;
mod columns;
pub mod entries;
mod look_back;
pub mod params;
mod rows;
