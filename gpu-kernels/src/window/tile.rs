//! Moves a block's tiles between global and shared memory, a group of words at a time.
//!
//! A group is consecutive words where it is a vector in global memory. Elsewhere its words are spread
//! along the row, so that accesses to single elements still coalesce.

use cuda_minmax::{global, min, select, shuffle, unroll};

use super::params::{CHUNK_LENGTH, Params};
use crate::common::lanes::{load_vector, pack_lane, repeat_to_vector, store_vector, unpack_lane};
use crate::common::order::{Vector, Width};
use crate::common::score::{for_each_piece, join_pieces};
use crate::common::side::Side;
use crate::common::threads::{for_each_in_block, get_thread_count, get_thread_index};
use crate::common::{SharedArray, Workspace};

/// Groups whose vector loads a thread has in flight.
const BATCH_LENGTH: usize = 4;

/// A point of a tile's first slab, which may lie outside it.
#[derive(Clone, Copy)]
struct Origin {
    /// The offset of the slab in the array.
    slab_start: u64,
    /// Its offset in the slab, modulo 2^64.
    offset: u64,
    /// Its column, modulo 2^64.
    x: u64,
}

/// The `PLANES` tiles of a block.
pub struct Tiles<'a, T: Width, const GROUP: usize, const PLANES: usize> {
    params: &'a Params,
    workspace: &'a Workspace,
    side: Side,
    words: SharedArray<T::Key>,
    /// Each tile's first result.
    origins: [Origin; PLANES],
}

impl<'a, T: Width, const GROUP: usize, const PLANES: usize> Tiles<'a, T, GROUP, PLANES> {
    const GROUP_BYTES: u32 = (GROUP * size_of::<T>()) as u32;

    #[inline(always)]
    pub fn new(params: &'a Params, workspace: &'a Workspace, words: SharedArray<T::Key>) -> Self {
        let (side, block_index) = params.sides.select();
        let origins = unroll::from_fn(|plane| {
            // With an odd count, the last block has the last tile twice.
            let tile = min(block_index * PLANES as u32 + plane as u32, params.tile_count - 1);
            let (rest, column) = params.tiles_per_slab[0].divide_u32(tile);
            let (stack, row) = params.tiles_per_slab[1].divide_u32(rest);
            let (x, y) = (
                u64::from(column) * u64::from(params.result_shape[0]),
                u64::from(row) * u64::from(params.result_shape[1]),
            );
            Origin {
                slab_start: u64::from(stack) * params.stack_length,
                offset: y * params.pitch + x,
                x,
            }
        });
        Self { params, workspace, side, words, origins }
    }

    /// The offset in the array of the point `[x, y]` from `origin`, if that is an element.
    #[inline(always)]
    fn locate(&self, origin: Origin, [x, y]: [u32; 2]) -> Option<usize> {
        let (params, (slab, row)) = (self.params, self.params.slab_period.divide(y));
        let offset_in_slab =
            origin.offset.wrapping_add(u64::from(row) * params.pitch + u64::from(x));
        let offset = origin
            .slab_start
            .wrapping_add(u64::from(slab) * params.slab_length)
            .wrapping_add(offset_in_slab);
        let is_inside = (origin.x.wrapping_add(x.into()) < params.pitch)
            & (offset_in_slab < params.slab_length)
            & (offset < params.element_count);
        is_inside.then_some(offset as usize)
    }

    /// Fills the words. A point outside its slab gets the key zero.
    ///
    /// # Safety
    ///
    /// The whole block calls it, under the kernel's requirements.
    #[inline(always)]
    pub unsafe fn load(&self) {
        let (params, input) = (self.params, self.side.temporary.resolve::<T>(self.workspace));
        let [halo_x, halo_y] = unroll::map(params.halo, u64::from);
        let origins = unroll::map(self.origins, |origin| Origin {
            offset: origin.offset.wrapping_sub(halo_y * params.pitch + halo_x),
            x: origin.x.wrapping_sub(halo_x),
            ..origin
        });
        let (groups_per_row, fill) = (&params.groups_per_row, repeat_to_vector(self.side.fill));
        let group_count = groups_per_row.value * params.tile_height;
        let get_point = |group: u32| groups_per_row.divide(min(group, group_count - 1));
        if params.is_vectorized != 0 {
            for batch in 0..CHUNK_LENGTH.div_ceil(GROUP * BATCH_LENGTH) {
                let groups: [u32; BATCH_LENGTH] = unroll::from_fn(|item| {
                    (batch * BATCH_LENGTH + item) as u32 * get_thread_count() + get_thread_index()
                });
                let elements = unroll::map(
                    groups,
                    #[inline(always)]
                    |group| {
                        let (y, column) = get_point(group);
                        unroll::map(
                            origins,
                            #[inline(always)]
                            |origin| {
                                let offset = self.locate(origin, [column * GROUP as u32, y]);
                                // SAFETY: `locate` gives only elements, and a group is wholly inside or outside.
                                offset.map_or(fill, |offset| unsafe {
                                    load_vector(input.add(offset), Self::GROUP_BYTES)
                                })
                            },
                        )
                    },
                );
                unroll::for_each::<BATCH_LENGTH>(
                    #[inline(always)]
                    |item| {
                        if groups[item] < group_count {
                            // SAFETY: each group of the tile has one thread.
                            unsafe {
                                self.words
                                    .get_address(groups[item] * GROUP as u32)
                                    .store(self.encode(elements[item]))
                            };
                        }
                    },
                );
            }
            return;
        }
        let mut first_group = get_thread_index();
        while first_group < group_count {
            let groups = [first_group, first_group + get_thread_count()];
            let elements: [[[T; GROUP]; PLANES]; 2] = unroll::map(
                groups,
                #[inline(always)]
                |group| {
                    let (y, column) = get_point(group);
                    unroll::map(
                        origins,
                        #[inline(always)]
                        |origin| {
                            unroll::from_fn(
                                #[inline(always)]
                                |lane| {
                                    let offset = self.locate(
                                        origin,
                                        [column + lane as u32 * groups_per_row.value, y],
                                    );
                                    // SAFETY: `locate` gives only elements.
                                    offset
                                        .map_or(T::from_low_bits(self.side.fill), |offset| unsafe {
                                            global::load(input.add(offset))
                                        })
                                },
                            )
                        },
                    )
                },
            );
            unroll::for_each::<2>(
                #[inline(always)]
                |item| {
                    let planes = unroll::map(
                        elements[item],
                        #[inline(always)]
                        |lanes| {
                            let mut vector = Vector::default();
                            unroll::for_each::<GROUP>(|lane| {
                                pack_lane::<T>(&mut vector, lane as u32, lanes[lane].into())
                            });
                            vector
                        },
                    );
                    let (y, column) = get_point(groups[item]);
                    let first = y * params.tile_width.value + column;
                    if groups[item] < group_count {
                        // SAFETY: each word of the tile has one thread.
                        for_each_piece(self.encode(planes), |lane, word| unsafe {
                            self.words.store(first + lane as u32 * groups_per_row.value, word);
                        });
                    }
                },
            );
            first_group += 2 * get_thread_count();
        }
    }

    /// Stores the results, which start at the tile's first word.
    ///
    /// # Safety
    ///
    /// The whole block calls it, under the kernel's requirements, after a barrier.
    #[inline(always)]
    pub unsafe fn store(&self) {
        let (params, output) = (self.params, self.side.values.resolve::<T>(self.workspace));
        let groups_per_row = &params.result_groups_per_row;
        let (group_count, width) =
            (groups_per_row.value * params.result_shape[1], params.tile_width.value);
        // SAFETY: the words are in the tile, and `locate` gives only elements.
        let store_vectors = |group| unsafe {
            let (y, column) = groups_per_row.divide(group);
            let x = column * GROUP as u32;
            let planes = self.decode(self.words.get_address(y * width + x).load());
            unroll::for_each::<PLANES>(
                #[inline(always)]
                |plane| {
                    if let Some(offset) = self.locate(self.origins[plane], [x, y]) {
                        store_vector(output.add(offset), Self::GROUP_BYTES, planes[plane]);
                    }
                },
            );
        };
        // SAFETY: as above.
        let store_elements = |group| unsafe {
            let (y, column) = groups_per_row.divide(group);
            let get_x = |lane: usize| column + lane as u32 * groups_per_row.value;
            let planes = self.decode(join_pieces(|lane| self.words.load(y * width + get_x(lane))));
            unroll::for_each::<PLANES>(
                #[inline(always)]
                |plane| {
                    unroll::for_each::<GROUP>(
                        #[inline(always)]
                        |lane| {
                            if let Some(offset) = self.locate(self.origins[plane], [get_x(lane), y])
                            {
                                let element =
                                    T::from_low_bits(unpack_lane::<T>(planes[plane], lane as u32));
                                global::store(output.add(offset), element);
                            }
                        },
                    );
                },
            );
        };
        if params.is_vectorized != 0 {
            for_each_in_block(group_count, store_vectors);
        } else {
            for_each_in_block(group_count, store_elements);
        }
    }

    /// The words of a group, from its elements in each plane.
    #[inline(always)]
    fn encode(&self, planes: [Vector; PLANES]) -> Vector {
        let keys = unroll::map(planes, |elements| T::encode_invertibly(elements, &self.side.order));
        let (low, high) = (keys[0], keys[PLANES - 1]);
        unroll::from_fn(|word| match size_of::<T>() {
            // A byte fills both halves of its lane, which keeps the order and needs no zero operand.
            1 => shuffle::bytes(low[0], high[0], 0x4400 + 0x1111 * word as u16),
            2 => {
                shuffle::bytes(low[word / 2], high[word / 2], select(word % 2 == 0, 0x5410, 0x7632))
            }
            _ => low[word],
        })
    }

    /// The inverse of [`encode`](Self::encode).
    #[inline(always)]
    fn decode(&self, words: Vector) -> [Vector; PLANES] {
        let join =
            |first: usize, selector| shuffle::bytes(words[first], words[first + 1], selector);
        unroll::from_fn(|plane| {
            let selector = select(plane == 0, 0x5410, 0x7632);
            let keys = match size_of::<T>() {
                1 => [shuffle::bytes(join(0, 0x6240), join(2, 0x6240), selector), 0, 0, 0],
                2 => [join(0, selector), join(2, selector), 0, 0],
                _ => words,
            };
            T::decode(keys, &self.side.order)
        })
    }
}
