//! Advice on compiled kernels, and on random compare-and-select code against running it.

use cuda_minmax_inspect::Pattern::{self, *};
use cuda_minmax_inspect::{Inspector, Kernel};
use fastrand::Rng;

use crate::support::*;

/// A kernel, its pattern, and the start of the replacement.
type Case = (&'static str, Pattern, &'static str);

const CPP: [Case; 13] = [
    ("butterfly_argmax", ShuffleLadder, "warp::arg_reduce(op::Max,"),
    ("butterfly_argmin", ShuffleLadder, "warp::arg_reduce(op::Min,"),
    ("select_swap", CompareSelect, "sort2("),
    ("rolled_loop", RolledLoop, "unroll::for_each"),
    ("select_max", CompareSelect, "max("),
    ("ladder_max", ShuffleLadder, "warp::reduce(op::Max,"),
    ("ladder_min", ShuffleLadder, "warp::reduce(op::Min,"),
    ("ladder_argmax", ShuffleLadder, "warp::arg_reduce(op::Max,"),
    ("swap_max", CompareAndSwap, "atomic::reduce(op::Max,"),
    ("swap_while_less", CompareAndSwap, "atomic::reduce(op::Min,"),
    ("select_clamp", CompareSelect, "clamp("),
    ("select_min", CompareSelect, "min("),
    // ptxas leaves too little of this one.
    ("branch_clamp", Branch, "clamp("),
];

const RUST: [Case; 21] = [
    ("if_max", CompareSelect, "max("),
    ("if_min", CompareSelect, "min("),
    ("if_relu", CompareSelect, "relu("),
    ("if_saturate", CompareSelect, "saturate("),
    ("if_clamp", CompareSelect, "clamp("),
    ("if_clamp_i32", CompareSelect, "clamp("),
    ("std_clamp", PanickingClamp, "clamp("),
    ("std_clamp_i32", PanickingClamp, "clamp("),
    ("if_swap", CompareSelect, "sort2("),
    ("butterfly_argmax", ShuffleLadder, "warp::arg_reduce(op::Max,"),
    ("half_if_swap", SoftwareHalf, "sort2("),
    ("half_if_relu", SoftwareHalf, "relu("),
    ("half_min", SoftwareHalf, "min("),
    ("half_max_to_output", SoftwareHalf, "max("),
    ("half_magnitude_loop", SoftwareHalf, "max("),
    ("half_magnitude_array", SoftwareHalf, "max("),
    ("half_max", SoftwareHalf, "max("),
    ("half_relu", SoftwareHalf, "max("),
    ("half_max_loop", SoftwareHalf, "max("),
    ("half_if_min", SoftwareHalf, "min("),
    ("half_clamp", SoftwareHalf, "clamp("),
];

fn assert_advice(kernels: &[Kernel], cases: &[Case]) {
    for &(name, pattern, call) in cases {
        let kernel = named(kernels, name);
        let is_right = |advice: &cuda_minmax_inspect::Advice| {
            advice.pattern == pattern
                && advice.replacement.starts_with(&format!("cuda_minmax::{call}"))
        };
        assert!(
            !kernel.advice.is_empty() && kernel.advice.iter().all(is_right),
            "{:?} for {kernel}",
            kernel.advice
        );
    }
    for kernel in kernels.iter().filter(|kernel| kernel.name.starts_with("plain_")) {
        assert_eq!(kernel.advice, [], "{kernel}");
    }
}

#[test]
fn cpp_patterns_are_found_in_ptx_with_their_lines() {
    let kernels = Inspector::new().arch("sm_90").read(&*PATTERNS_PTX).unwrap();
    assert_advice(&kernels, &CPP);
    let source = std::fs::read_to_string(fixture("patterns.cu")).unwrap();
    for (name, text) in [
        ("select_max", "KERNEL(select_max"),
        ("swap_max", "atomicCAS"),
        ("ladder_min", "min(x, __shfl"),
    ] {
        let line = named(&kernels, name).advice[0].source.as_ref().unwrap();
        assert!(line.file.ends_with("patterns.cu"), "{line}");
        assert!(source.lines().nth(line.line as usize - 1).unwrap().contains(text), "{line}");
    }
}

#[test]
fn cpp_patterns_are_found_in_sass() {
    assert_advice(&Inspector::new().read_text(&CUOBJDUMP_TEXT).unwrap(), &CPP[..CPP.len() - 1]);
}

#[test]
fn a_ladder_stays_where_nothing_is_better() {
    let kernels = Inspector::new().kernel("ladder").read(&*PATTERNS_PTX).unwrap();
    assert!(kernels.iter().all(|kernel| kernel.arch.number == 75 && kernel.advice.is_empty()));
}

#[test]
fn rust_patterns_are_found_in_a_crate() {
    assert_advice(&RUST_KERNELS, &RUST);
    for name in ["plain_constant_clamp", "plain_constant_min", "plain_constant_max"] {
        assert_eq!(named(&RUST_KERNELS, name).counts.compare_selects, 0, "{name} was not folded");
    }
    let source = named(&RUST_KERNELS, "std_clamp").advice[0].source.as_ref().unwrap();
    let text = std::fs::read_to_string(&*source.file).unwrap();
    assert!(text.lines().nth(source.line as usize - 1).unwrap().contains("std_clamp,"), "{source}");
}

#[test]
fn library_code_without_inlining_records_gets_the_nearest_user_line() {
    let module = ".version 8.0\n.target sm_80\n.entry test() {
        .loc 1 7 1\n ld.global.f32 %f1, [%rd1];
        .loc 2 90 1\n setp.gt.f32 %p1, %f1, %f2; selp.f32 %f3, %f1, %f2, %p1; }
        .file 1 \"lib.rs\"\n.file 2 \"/rust/library/core/src/cmp.rs\"\n";
    let advice = Inspector::new().read_text(module).unwrap().remove(0).advice.remove(0);
    assert_eq!(advice.source.unwrap().line, 90);
    assert_eq!(advice.near.unwrap().to_string(), "lib.rs:7");
}

#[test]
fn a_register_that_changed_is_another_value() {
    let advised = |between: &str| {
        !sass(&format!("FSETP.GT.AND P0, PT, R2, R3, PT; {between}; FSEL R4, R2, R3, P0; EXIT"))
            .advice
            .is_empty()
    };
    assert!(advised("LDG.E R5, [R8.64]"));
    for between in [
        "LDG.E.128 R0, [R8.64]",
        "@P1 MOV R2, R7",
        "FADD R3, R3, 1",
        "R2P PR, R9, 0x3",
        "@P0 STG.E [R8.64], R2",
    ] {
        assert!(!advised(between), "{between}");
    }
}

#[test]
fn only_a_local_address_that_a_loop_advances_gets_advice() {
    for (access, advice_count) in [
        ("LDL R4, [R2+0x4]", 1),
        ("STL [R2], R8", 1),
        ("LDL R4, [R1+0x4]", 0),
        ("LDL R4, [R3]", 0),
        ("LDL R4, [R2]; LDL R5, [R8]", 0),
    ] {
        let kernel = sass(&format!(
            "MOV R1, c[0x0][0x28]; MOV R2, R1; MOV R3, R1; {access}; IADD3 R2, R2, 0x4, RZ; \
             @UP0 BRA 0x30; EXIT"
        ));
        assert_eq!(kernel.advice.len(), advice_count, "{access}");
    }
}

pub type Test = fn(f32, f32) -> bool;

pub const RELATIONS: [(&str, Test); 8] = [
    ("lt", |a, b| a < b),
    ("le", |a, b| a <= b),
    ("gt", |a, b| a > b),
    ("ge", |a, b| a >= b),
    ("ltu", |a, b| a < b || a.is_nan() || b.is_nan()),
    ("geu", |a, b| a >= b || a.is_nan() || b.is_nan()),
    ("eq", |a, b| a == b),
    ("neu", |a, b| a != b),
];

/// Compares two of the values so far, and adds one of two others as the next value.
struct Choice {
    relation: usize,
    operands: [usize; 4],
    spelling: u8,
}

impl Choice {
    fn random(random: &mut Rng, known: usize) -> Self {
        let [a, b, other] = [(); 3].map(|()| random.usize(..known));
        let arms = [[a, b], [b, a], [b, known - 1], [known - 1, b], [a, other]][random.usize(..5)];
        Self {
            relation: random.usize(..RELATIONS.len()),
            operands: [a, b, arms[0], arms[1]],
            spelling: random.u8(..4),
        }
    }

    fn ptx(&self, to: usize) -> String {
        let [a, b, yes, no] = self.operands;
        let [yes_move, no_move] = [yes, no].map(|from| format!("mov.f32 %f{to}, %f{from};"));
        let choice = match self.spelling {
            0 => format!("selp.f32 %f{to}, %f{yes}, %f{no}, %p{to};"),
            1 => format!("{yes_move} @!%p{to} {no_move}"),
            2 => format!("{no_move} @!%p{to} bra END; {yes_move} END:"),
            _ => format!("@%p{to} bra YES; {no_move} bra END; YES: {yes_move} END:"),
        };
        format!("{{ setp.{}.f32 %p{to}, %f{a}, %f{b}; {choice} }}\n", RELATIONS[self.relation].0)
    }
}

fn result(choices: &[Choice], inputs: [f32; 3]) -> f32 {
    let mut values = inputs.to_vec();
    for choice in choices {
        let [a, b, yes, no] = choice.operands.map(|operand| values[operand]);
        values.push(if RELATIONS[choice.relation].1(a, b) { yes } else { no });
    }
    values[values.len() - 1]
}

/// Whether the choices compute the call, for some way of naming the three inputs.
fn computes(choices: &[Choice], call: &str) -> bool {
    let namings = (0..27).map(|code| [code % 3, code / 3 % 3, code / 9]);
    let samples = || (0..27_u8).map(|code| [code % 3, code / 3 % 3, code / 9].map(f32::from));
    namings.filter(|[x, y, z]| x != y && y != z && x != z).any(|naming| {
        samples().all(|mut inputs| {
            let [x, y, z] = naming.map(|input| inputs[input]);
            let found = result(choices, inputs);
            inputs[naming[0]] = f32::NAN;
            let keeps_nan = result(choices, inputs).is_nan();
            match call {
                "min(a, b)" => found == x.min(y),
                "max(a, b)" => found == x.max(y),
                "clamp(x, lo, hi)" => y > z || (found == x.clamp(y, z) && keeps_nan),
                "clamp_number(x, lo, hi)" => y > z || (found == x.clamp(y, z) && !keeps_nan),
                other => panic!("unexpected advice: {other}"),
            }
        })
    })
}

#[test]
fn advice_computes_what_the_code_does() {
    let mut random = Rng::with_seed(2);
    let mut clamps = 0;
    for _ in 0..20_000 {
        let choices: Vec<_> =
            (3..random.usize(4..6)).map(|known| Choice::random(&mut random, known)).collect();
        let code = String::from_iter((3..).zip(&choices).map(|(to, choice)| choice.ptx(to)));
        let kernel = ptx(&format!("{code} ret;"));
        let calls: Vec<_> = kernel
            .advice
            .iter()
            .map(|advice| &advice.replacement["cuda_minmax::".len()..])
            .collect();
        if let [Choice { operands: [a, b, yes, no], relation, .. }] = choices[..] {
            let orders = a != b && !matches!(RELATIONS[relation].0, "eq" | "neu");
            let picks_an_operand = [yes, no] == [a, b] || [yes, no] == [b, a];
            assert_eq!(calls.len(), usize::from(orders && picks_an_operand), "{code}");
            assert!(calls.iter().all(|call| computes(&choices, call)), "{calls:?} for {code}");
        }
        // A clamp whose bound is also its input has no naming with three inputs.
        let inputs = choices.iter().flat_map(|choice| choice.operands);
        let uses_all = (0..3).all(|input| inputs.clone().any(|used| used == input));
        for call in calls.iter().filter(|call| uses_all && call.starts_with("clamp")) {
            assert!(computes(&choices, call), "{call} for {code}");
            clamps += 1;
        }
    }
    assert!(clamps > 50, "{clamps} clamps are too few");
}
