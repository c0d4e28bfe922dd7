use crate::op::Op;
use crate::reducible::Key;
use crate::{Element, Index, Indexed, Reducible, magnitude};

/// Threads that reduce together: a [`Warp`](crate::warp::Warp), a [`Tile`](crate::warp::Tile), each
/// of a warp's [`Runs`](crate::warp::Runs), any [`Lanes`](crate::warp::Lanes), or a block through its
/// [`Scratch`](crate::block::Scratch).
///
/// Every member makes the same calls in the same order, and every member gets the answer.
pub trait Group {
    #[doc(hidden)]
    fn best<K: Key>(&mut self, key: K) -> K;

    /// The extreme of the members' `x`.
    #[inline(always)]
    fn reduce<O, T: Reducible<O>>(&mut self, _op: O, x: T) -> T {
        T::from_key(self.best(x.to_key()))
    }

    /// The lowest `index` whose `x` is the extreme, and that `x`. Here -0 equals +0, and one NaN
    /// equals another.
    #[inline(always)]
    fn arg_reduce<O: Op, T: Element, I: Index>(&mut self, op: O, x: T, index: I) -> (T, I) {
        let Indexed { value, index } = self.reduce(op, Indexed { value: x, index });
        (value, index)
    }

    /// The least and the greatest `x`, with the NaN policy of `op`.
    #[inline(always)]
    fn min_max<O: Op, T>(&mut self, _op: O, x: T) -> (T, T)
    where
        T: Reducible<O::Least> + Reducible<O::Greatest>,
    {
        self.reduce((O::Least::default(), O::Greatest::default()), (x, x))
    }

    /// The extreme of the members' [`magnitude`]s.
    #[inline(always)]
    fn reduce_magnitude<O: Op, T: Element>(&mut self, op: O, x: T) -> T::Magnitude {
        self.reduce(op, magnitude(x))
    }
}
