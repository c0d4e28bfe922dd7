//! Top-k: the first k of a stable sort of each row.
//!
//! Every kernel turns elements into unsigned keys of which the greatest is best ([`order`](crate::common::order)), so one
//! instance serves all types of a width, both directions and both NaN policies. A key and its
//! position make a candidate, and no two candidates of a row are equal. Values are read again from
//! the input at the selected positions.
//!
//! | Kernels | For |
//! |---|---|
//! | `short_rows` | Rows that fit in the registers of a warp, and k up to 32 |
//! | `group_maxima`, then `descend` | Any k that fits in shared memory |
//! | `radix_select`, then `merge_sort` | All else |

mod candidate;
mod descend;
pub mod entries;
mod group_maxima;
mod histogram;
mod merge_sort;
pub mod params;
mod radix_select;
mod rank;
mod row;
mod segment;
mod short_rows;
