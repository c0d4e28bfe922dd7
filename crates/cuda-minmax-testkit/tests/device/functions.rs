//! Every function of one to three operands, for every type.

use cuda_minmax_probes::functions::{FUNCTIONS, Probe, Record};
use cuda_minmax_testkit::fp8::Fp8;
use cuda_minmax_testkit::oracle::{self, RULES};
use cuda_minmax_testkit::runner::Runner;
use cuda_minmax_testkit::value::{Type, Value};
use fastrand::Rng;

use crate::{gpus, instances, on_each};

const BLOCK: usize = 256;

fn probes() -> impl Iterator<Item = &'static Probe> {
    FUNCTIONS.iter().copied().flatten().copied().flatten()
}

fn parse(probe: &Probe) -> (&'static str, Type, usize) {
    let (function, name) = probe.kernel.name.split_once("__").unwrap();
    let (ty, lanes) = Type::with_lanes(name);
    (function, ty, lanes)
}

/// Inputs near where a conversion rounds or saturates.
fn near_a_step(ty: Type, rng: &mut Rng) -> u64 {
    let limits = [0.0, 127.0, 255.0, 32767.0, 65504.0, 65520.0, 65535.0];
    let number = limits[rng.usize(..limits.len())] + f64::from(rng.i32(-4..=4)) / 2.0;
    match rng.u32(..3) {
        0 => ty
            .bits_of(if rng.bool() { number } else { -number })
            .wrapping_add_signed(rng.i64(-1..=1)),
        1 => (rng.u64(..) << rng.u32(12..24)).wrapping_add_signed(rng.i64(-1..=1)),
        _ => ty.bits_of((rng.f64() - 0.5) * 2f64.powi(rng.i32(-26..18))),
    }
}

/// The format that `function` converts to, if it is an 8-bit float.
fn get_fp8_format(function: &str) -> Option<Fp8> {
    Fp8::from_name(function.strip_prefix("narrow_")?.split('_').next()?)
}

/// Every value of a 16-bit type. Of `f32`: the edges, each tie with its neighbours, and random ones.
fn make_fp8_records(format: &Fp8, ty: Type, lanes: usize) -> Vec<Record> {
    let mut inputs = Vec::from_iter(0..1 << 16);
    if ty == Type::F32 {
        let rng = &mut Rng::with_seed(3);
        inputs = ty.edges();
        for pair in format.values().windows(2) {
            for number in [pair[1], pair[0].midpoint(pair[1]), 1.5 * pair[1] - 0.5 * pair[0]] {
                let both_signs = [ty.bits_of(number), ty.bits_of(-number)];
                inputs.extend(both_signs.into_iter().flat_map(|bits| bits - 1..=bits + 1));
            }
        }
        inputs.extend((0..10_000).map(|_| rng.u64(..)));
        inputs.extend(
            (0..30_000).map(|_| ty.bits_of((rng.f64() - 0.5) * 2f64.powi(rng.i32(-18..19)))),
        );
    }
    let mut records = vec![Record::default(); inputs.len().div_ceil(lanes).next_multiple_of(BLOCK)];
    for (record, chunk) in records.iter_mut().zip(inputs.chunks(lanes)) {
        let bytes = ty.bytes(chunk.iter().copied());
        record.operands[0][..bytes.len()].copy_from_slice(&bytes);
    }
    records
}

/// Every triple of edge values, spread over the lanes, then random operands.
fn records(probe: &Probe) -> Vec<Record> {
    let (function, ty, lanes) = parse(probe);
    if let Some(format) = get_fp8_format(function) {
        return make_fp8_records(&format, ty, lanes);
    }
    let (edges, rng) = (ty.edges(), &mut Rng::with_seed(2));
    let triples = edges.len().pow(3);
    let mut records =
        vec![Record::default(); (triples.div_ceil(lanes) + 3000).next_multiple_of(BLOCK)];
    for (number, record) in records.iter_mut().enumerate() {
        for (operand, slot) in record.operands.iter_mut().enumerate() {
            let bytes = ty.bytes((number * lanes..).take(lanes).map(|case| match case {
                _ if case < triples => edges[case / edges.len().pow(operand as u32) % edges.len()],
                _ if function.starts_with("narrow") => near_a_step(ty, rng),
                _ if rng.u32(..4) == 0 => edges[rng.usize(..edges.len())],
                _ => rng.u64(..),
            }));
            slot[..bytes.len()].copy_from_slice(&bytes);
        }
    }
    records
}

/// IEEE 754's total order, from the sign and the magnitude.
fn expected_key(ty: Type, bytes: &[u8]) -> Value {
    let (unsigned, half) = (Type::Unsigned(ty.size()), 1 << (8 * ty.size() - 1));
    Value::Integer(match (ty, ty.read(bytes), unsigned.read(bytes)) {
        (Type::Unsigned(_), Value::Integer(x), _) => x,
        (_, Value::Integer(x), _) => x + half,
        (_, _, Value::Integer(bits)) if bits < half => half + bits,
        (_, _, Value::Integer(bits)) => half - 1 - (bits - half),
        _ => unreachable!(),
    })
}

fn check(probe: &Probe, records: &[Record], place: &str) {
    let (function, ty, lanes) = parse(probe);
    let read = |ty: Type, slot: &[u8; 16], count: usize| ty.read_all(&slot[..count * ty.size()]);
    let fp8_format = get_fp8_format(function);
    for Record { operands, results } in records {
        let [a, b, c] = operands.map(|slot| read(ty, &slot, lanes));
        let each =
            |f: &dyn Fn([Value; 3]) -> Value| (0..lanes).map(|n| f([a[n], b[n], c[n]])).collect();
        let expect = |slot: usize, ty: Type, expected: Vec<Value>| {
            let found = read(ty, &results[slot], expected.len());
            assert_eq!(found, expected, "{} on {place} of {a:?}, {b:?}, {c:?}", probe.kernel.name);
        };
        let named = |name, operands| oracle::function(name, ty, operands).expect(name);
        if let Some(format) = &fp8_format {
            for (&input, bits) in a.iter().zip(results[0]) {
                let Value::Float(x) = input else { unreachable!() };
                let [found, expected] = [format.decode(bits), format.round(x)].map(Value::Float);
                assert_eq!(found, expected, "{} on {place} of {x:e}", probe.kernel.name);
            }
        } else if let Some(to) = function.strip_prefix("narrow_") {
            let (to, _) = Type::with_lanes(to);
            expect(0, to, each(&|[x, ..]| oracle::narrow(x, to)));
        } else if let Some(op) = function.strip_prefix("horizontal_") {
            let (_, rule) = RULES.into_iter().find(|&(name, _)| name == op).unwrap();
            expect(0, ty, vec![rule.reduce(a.clone())]);
        } else if let Some(op) = function.strip_suffix("_flagged") {
            expect(0, ty, each(&|operands| named(op, operands)));
            let flag =
                |operands: [Value; 3]| Value::Integer((named(op, operands) == operands[0]).into());
            expect(1, Type::Unsigned(1), each(&flag));
        } else {
            match function {
                "sort2" => {
                    (0..2).for_each(|n| expect(n, ty, each(&|[a, b, _]| oracle::sorted([a, b])[n])))
                }
                "select_if_odd" => {
                    expect(0, ty, each(&|[a, b, _]| [b, a][usize::from(operands[2][0] % 2)]))
                }
                "to_key" => {
                    expect(0, Type::Unsigned(ty.size()), vec![expected_key(ty, &operands[0])])
                }
                "from_key" => assert_eq!(
                    expected_key(ty, &results[0]),
                    Type::Unsigned(ty.size()).read(&operands[0])
                ),
                "magnitude" => {
                    expect(0, ty.magnitude(), each(&|operands| named(function, operands)))
                }
                _ => expect(0, ty, each(&|operands| named(function, operands))),
            }
        }
    }
}

#[test]
fn match_the_oracle_on_the_cpu() {
    for probe in probes() {
        let mut records = records(probe);
        records.iter_mut().for_each(probe.apply);
        check(probe, &records, "the CPU");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn match_the_oracle_on_the_gpu() {
    on_each(&Runner::gpus("functions"), |gpu| {
        for probe in probes() {
            let mut records = records(probe);
            let shape = ([(records.len() / BLOCK) as u32, 1, 1], [BLOCK as u32, 1, 1]);
            // SAFETY: a `Record` is bytes with no padding, and there is one for each thread.
            unsafe {
                let bytes = std::slice::from_raw_parts_mut(
                    records.as_mut_ptr().cast(),
                    size_of_val(&*records),
                );
                gpu.run(&probe.kernel, shape, &mut [bytes], [0; 4]);
            }
            check(probe, &records, &gpu.to_string());
        }
    });
}

/// Checks `count` first operands from `first` against all 65,536 second operands.
fn check_pairs(runner: &Runner, firsts: impl Fn(Type) -> Vec<(u32, u32)>, threads: u32) {
    for instance in instances("all_pairs") {
        let number = |bits: usize| match instance.ty.of_bits(bits as u64) {
            Value::Float(x) => x,
            Value::Integer(_) => unreachable!(),
        };
        let mut ascending: Vec<_> = (0..1 << 16).filter(|&bits| !number(bits).is_nan()).collect();
        ascending.sort_by(|&a, &b| number(a).total_cmp(&number(b)));
        let mut ranks = vec![-1i32; 1 << 16];
        ascending.into_iter().zip(0..).for_each(|(bits, rank)| ranks[bits] = rank);

        for (first, count) in firsts(instance.ty) {
            let mut right = vec![0u32; (count * threads) as usize];
            let buffers =
                &mut [bytemuck::cast_slice_mut(&mut ranks), bytemuck::cast_slice_mut(&mut right)];
            // SAFETY: there is a rank for each pattern and a count for each thread.
            unsafe {
                runner.run(
                    instance.kernel,
                    ([count, 1, 1], [threads, 1, 1]),
                    buffers,
                    [first, 0, 0, 0],
                )
            };
            let right: u64 = right.into_iter().map(u64::from).sum();
            assert_eq!(
                right,
                u64::from(count) << 16,
                "{} on {runner} from {first}",
                instance.kernel.name
            );
        }
    }
}

#[test]
fn edge_halves_against_all_halves_on_the_cpu() {
    let edges = |ty: Type| ty.edges().into_iter().map(|bits| (bits as u32, 1)).collect();
    check_pairs(&Runner::Emulator { has_redux: true }, edges, 1);
}

#[test]
#[ignore = "needs a GPU"]
fn all_pairs_of_halves_on_the_gpu() {
    on_each(gpus(), |gpu| check_pairs(gpu, |_| vec![(0, 1 << 16)], 64));
}
