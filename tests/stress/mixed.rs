//! Many calls of every kind from many threads at once.

use std::sync::Arc;
use std::thread;

use cuda_minmax_host::cudarc::driver::{CudaContext, CudaSlice, DeviceRepr, ValidAsZeroBits};
use cuda_minmax_host::*;
use cuda_minmax_testkit::oracle::{self, Rule};
use cuda_minmax_testkit::value::{Type, Value};
use fastrand::Rng;

const THREADS: u64 = 8;
const CALLS: usize = 100_000;
/// Calls that are enqueued before any is checked, each into a slot of its own.
const BATCH: usize = 50;
const SLOT: usize = 64;
/// Long enough for blocks to share an axis, and so to use the queue's scratch.
const LONG: usize = 1 << 18;

/// One type's input, which all threads read.
struct Data<T> {
    host: Vec<Value>,
    device: CudaSlice<T>,
}

trait Tested: Scalar + DeviceRepr + ValidAsZeroBits {
    fn ty() -> Type {
        Type::named(Self::DTYPE.name())
    }

    fn value(self) -> Value {
        Self::ty().read(bytemuck::bytes_of(&self))
    }

    fn of_bits(bits: u64) -> Self {
        bytemuck::pod_read_unaligned(&Self::ty().bytes([bits]))
    }
}

impl<T: Scalar + DeviceRepr + ValidAsZeroBits> Tested for T {}

/// A call, and what the oracle expects of it.
struct Case {
    call: Call,
    values: Vec<Value>,
    indices: Vec<u64>,
}

#[derive(Debug)]
enum Call {
    Reduce(Reduction, Rule),
    Iamax(Vector),
    Clamp { start: usize, len: usize, bounds: [u64; 2] },
    Blocking { start: usize, len: usize },
}

const MAXIMUM: Rule = Rule { greatest: true, nan_wins: true };

impl<T: Tested> Data<T> {
    fn new(context: &Arc<CudaContext>, rng: &mut Rng) -> Self {
        let bits = Vec::from_iter((0..LONG / 2048).flat_map(|_| T::ty().sample(rng, 4096)));
        let typed = Vec::from_iter(bits.into_iter().map(T::of_bits));
        let device = context.default_stream().clone_htod(&typed).unwrap();
        Self { host: typed.into_iter().map(T::value).collect(), device }
    }

    fn case(&self, rng: &mut Rng) -> Case {
        let start = rng.usize(..LONG);
        let line = |first: usize, len, stride| {
            self.host[start + first..].iter().copied().step_by(stride).take(len)
        };
        let (call, (values, indices)) = match rng.u32(..8) {
            0 => {
                let (n, stride) = (rng.usize(1..LONG / 4), rng.usize(2..4));
                let (_, index) =
                    MAXIMUM.arg_reduce(line(0, n, stride).map(oracle::magnitude).zip(0..));
                (Call::Iamax(Vector { n, offset: start, stride }), (vec![], vec![index]))
            }
            1 | 2 => {
                let (len, bounds) = (rng.usize(1..=SLOT), [rng.u64(..), rng.u64(..)]);
                let [lo, hi] = bounds.map(|bits| T::ty().of_bits(bits));
                let clamp = |x| oracle::function("clamp", T::ty(), [x, lo, hi]).unwrap();
                (Call::Clamp { start, len, bounds }, (line(0, len, 1).map(clamp).collect(), vec![]))
            }
            3 => {
                let len = rng.usize(1..LONG);
                let (value, index) = MAXIMUM.arg_reduce(line(0, len, 1).zip(0..));
                let call = Call::Blocking { start, len };
                (call, (vec![value], vec![index]))
            }
            _ => {
                let [outer, inner] =
                    [(); 2].map(|()| if rng.bool() { 1 } else { rng.usize(1..=8) });
                let longest = [8, 500, LONG / (outer * inner)][rng.usize(..3)];
                let len = rng.usize(1..=longest);
                let rule = Rule { greatest: rng.bool(), nan_wins: rng.bool() };
                let nan = if rule.nan_wins { Nan::Propagate } else { Nan::Ignore };
                let reduction = Reduction::axis(&[outer, len, inner], 1).offset(start).nan(nan);
                let first = |at: usize| at / inner * len * inner + at % inner;
                let result = |at| rule.arg_reduce(line(first(at), len, inner).zip(0..));
                (Call::Reduce(reduction, rule), (0..outer * inner).map(result).unzip())
            }
        };
        Case { call, values, indices }
    }

    fn run_batch(&self, queue: &mut Queue, cases: &[Case], rng: &mut Rng) {
        let stream = queue.stream().clone();
        let mut values = stream.alloc_zeros::<T>(BATCH * SLOT).unwrap();
        let mut indices = stream.alloc_zeros::<u64>(BATCH * SLOT).unwrap();
        let chosen = Vec::from_iter((0..BATCH).map(|_| &cases[rng.usize(..cases.len())]));
        for (at, case) in (0..).step_by(SLOT).zip(&chosen) {
            let values = &mut values.slice_mut(at..at + case.values.len());
            let indices = &mut indices.slice_mut(at..at + case.indices.len());
            match case.call {
                Call::Reduce(ref reduction, rule) => {
                    let outputs = match rule.greatest {
                        true => Outputs::new().max(values).argmax(indices),
                        false => Outputs::new().min(values).argmin(indices),
                    };
                    queue.reduce(&self.device, reduction.clone(), outputs).unwrap();
                }
                Call::Iamax(vector) => queue.iamax(&self.device, vector, indices, 0).unwrap(),
                Call::Clamp { start, len, bounds } => {
                    let [lo, hi] = bounds.map(T::of_bits);
                    queue.clamp(&self.device.slice(start..start + len), lo, hi, values).unwrap();
                }
                Call::Blocking { start, len } => {
                    // A queue of its own, so that scratch keeps changing hands.
                    let input = self.device.slice(start..start + len);
                    let found =
                        Queue::new(stream.clone()).unwrap().extremes(&input, Nan::Propagate);
                    let Extremes { max, argmax, .. } = found.unwrap();
                    stream.memcpy_htod(&[max], values).unwrap();
                    stream.memcpy_htod(&[argmax as u64], indices).unwrap();
                }
            }
        }
        let (values, indices) =
            (stream.clone_dtoh(&values).unwrap(), stream.clone_dtoh(&indices).unwrap());
        for (at, case) in (0..).step_by(SLOT).zip(chosen) {
            let values =
                Vec::from_iter(values[at..][..case.values.len()].iter().map(|x| x.value()));
            let found = (&values, &indices[at..][..case.indices.len()]);
            assert_eq!(found, (&case.values, &case.indices[..]), "{:?}", case.call);
        }
    }
}

type Batches = Box<dyn Fn(&mut Queue, &mut Rng) + Sync>;

fn batches<T: Tested + Sync>(context: &Arc<CudaContext>, seed: u64) -> Batches {
    let rng = &mut Rng::with_seed(seed);
    let data = Data::<T>::new(context, rng);
    let cases = Vec::from_iter((0..300).map(|_| data.case(rng)));
    Box::new(move |queue, rng| data.run_batch(queue, &cases, rng))
}

#[test]
#[ignore = "needs a GPU"]
fn calls_from_eight_threads_match_the_oracle_and_leak_nothing() {
    let (_turn, context) = crate::alone();
    let types =
        [batches::<f32>(&context, 1), batches::<bf16>(&context, 2), batches::<i64>(&context, 3)];
    let free_after = |calls: usize| {
        thread::scope(|scope| {
            for seed in 0..THREADS {
                let (context, types) = (&context, &types);
                scope.spawn(move || {
                    let mut queue = Queue::new(context.new_stream().unwrap()).unwrap();
                    let rng = &mut Rng::with_seed(seed + calls as u64);
                    for _ in 0..calls / BATCH / THREADS as usize {
                        types[rng.usize(..types.len())](&mut queue, rng);
                    }
                });
            }
        });
        context.synchronize().unwrap();
        context.mem_get_info().unwrap().0
    };

    // First load the kernels, and make as much scratch as can ever be in use at once.
    let queues = (0..2 * THREADS).map(|_| Queue::new(context.default_stream()).unwrap());
    drop(Vec::from_iter(queues));
    let before = free_after(CALLS / 10);
    let after = free_after(CALLS);
    println!("free device memory: {before} bytes before {CALLS} calls, {after} after");
    // The driver counts for the whole GPU.
    assert!(after >= before, "{} bytes were lost, or taken by another process", before - after);
}
