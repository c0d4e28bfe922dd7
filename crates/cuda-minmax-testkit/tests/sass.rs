//! What every function compiles to, for every type and architecture.
//!
//! `docs/results/instructions.csv` holds the expected opcodes, and `docs/instructions.md` their
//! counts. After a change that is meant, run this with `BLESS=1` and read the difference.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::LazyLock;
use std::{env, fs};

use cuda_minmax_inspect::Kernel;
use cuda_minmax_probes::functions::{COLLECTIVES, FUNCTIONS};
use cuda_minmax_testkit::artifacts::{self, ARCHITECTURES};
use cuda_minmax_testkit::sass::{self, opcodes, work};

static OURS: LazyLock<BTreeMap<&str, BTreeMap<String, Kernel>>> = LazyLock::new(|| {
    let assemble = |arch| {
        ["functions", "selection"].into_iter().flat_map(move |module| sass::probes(module, arch))
    };
    ARCHITECTURES.map(|arch| (arch, assemble(arch).collect())).into()
});

fn functions() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().copied().flatten().copied().flatten().map(|probe| probe.kernel.name)
}

fn collectives() -> impl Iterator<Item = &'static str> {
    COLLECTIVES.iter().copied().flatten().map(|probe| probe.kernel.name)
}

fn iter_selection_probes() -> impl Iterator<Item = &'static str> {
    cuda_minmax_probes::selection::RECORDED.iter().copied().flatten().map(|kernel| kernel.name)
}

fn touches_no_stack(probe: &Kernel) -> bool {
    let counts = &probe.counts;
    counts.calls + counts.traps + counts.local_accesses == 0 && counts.local_bytes == Some(0)
}

fn is_straight(probe: &Kernel) -> bool {
    probe.counts.branches.total() == 0 && touches_no_stack(probe)
}

#[test]
fn no_function_branches_calls_traps_or_uses_local_memory() {
    for (arch, probes) in &*OURS {
        for name in functions() {
            assert!(is_straight(&probes[name]), "on {arch}:\n{}", probes[name]);
        }
    }
}

#[test]
fn sorting_networks_do_not_branch_and_take_two_instructions_for_each_comparator() {
    for (arch, probes) in &*OURS {
        for name in iter_selection_probes() {
            let probe = &probes[name];
            let is_network = !name.starts_with("warp_");
            assert!(
                if is_network { is_straight(probe) } else { touches_no_stack(probe) },
                "on {arch}:\n{probe}"
            );
        }
    }
    let count_min_max = |name: &str| {
        work(&OURS["sm_90"][name]).filter(|instruction| instruction.mnemonic() == "FMNMX").count()
    };
    assert_eq!(count_min_max("sort32__f32"), 2 * 185);
    assert!(count_min_max("median25__f32") < 2 * 130 * 4 / 5);
}

#[test]
fn ordinary_rust_fails_that_check() {
    for probes in OURS.values() {
        for name in ["ordinary_clamp__bf16", "ordinary_clamp__f32"] {
            assert!(!is_straight(&probes[name]), "{}", probes[name]);
        }
    }
}

#[test]
fn on_sm_90_min_is_one_instruction_and_clamp_two() {
    let expect = |function: &str, ty: &str, expected: &str| {
        let probe = &OURS["sm_90"][&format!("{function}__{ty}")];
        assert_eq!(opcodes(probe), expected, "{probe}");
    };
    let halves = ["f16", "bf16", "f16x2", "bf16x2"].map(|ty| (ty, "HMNMX2"));
    for (ty, opcode) in
        [("f32", "FMNMX"), ("i32", "VIMNMX"), ("i16x2", "VIMNMX")].into_iter().chain(halves)
    {
        for function in ["min", "max", "minimum", "maximum"] {
            expect(function, ty, opcode);
        }
        expect("clamp", ty, &format!("2 {opcode}"));
    }
    expect("magnitude", "i32", "IABS");
    expect("narrow_e4m3", "f32", "F2FP");
    expect("min3", "i32", "VIMNMX3");
    expect("add_max_relu", "i16x2", "VIADDMNMX");
    expect("clamp", "f16_a8", "8 HMNMX2");
}

#[test]
fn a_warp_reduces_f32_with_one_redux_and_finds_its_index_with_two() {
    for arch in &ARCHITECTURES[1..] {
        let cases = [
            ("warp_reduce__f32", 1),
            ("warp_arg_reduce__f32", 2),
            ("warp_arg_reduce_u16__bf16", 1),
        ];
        for (name, reduxes) in cases {
            let probe = &OURS[arch][name];
            let count = |ending| {
                work(probe).filter(|instruction| instruction.mnemonic().ends_with(ending)).count()
            };
            assert_eq!((count("REDUX"), count("SHFL")), (reduxes, 0), "on {arch}:\n{probe}");
        }
        for name in collectives().filter(|name| name.starts_with("warp_")) {
            assert!(is_straight(&OURS[arch][name]), "on {arch}:\n{}", OURS[arch][name]);
        }
    }
}

#[test]
fn a_segmented_scan_takes_five_shuffles_for_each_word_and_a_reduction_six() {
    for (arch, probes) in &*OURS {
        for (ty, word_count) in [("u8", 1), ("f32", 1), ("f64", 2)] {
            for (function, step_count) in [("scan", 5), ("reduce", 6)] {
                let probe = &probes[&format!("warp_segmented_{function}__{ty}")];
                let shuffles = work(probe).filter(|instruction| instruction.mnemonic() == "SHFL");
                assert_eq!(shuffles.count(), step_count * word_count, "on {arch}:\n{probe}");
            }
        }
    }
}

#[test]
fn nothing_costs_more_than_the_cuda_intrinsic() {
    let mut dearer = String::new();
    for arch in ARCHITECTURES {
        let peers = sass::probes("intrinsics.cu", arch);
        assert!(peers.contains_key("min__f32"));
        for (name, peer) in &peers {
            let ours = &OURS[arch][name];
            if work(ours).count() > work(peer).count() {
                writeln!(dearer, "{name} on {arch}: {} against {}", opcodes(ours), opcodes(peer))
                    .unwrap();
            }
        }
    }
    assert!(dearer.is_empty(), "{dearer}");
}

#[test]
fn cuda_builders_feature_names_select_the_same_instructions() {
    // Its back end sets `compute_*` for the target and all below it, and no `sm_*`.
    let mut builder =
        artifacts::probes("functions", "sm_75").rustflag("-Aexplicit_builtin_cfgs_in_flags");
    for generation in [80, 86, 89, 90] {
        builder = builder.rustflag(format!("--cfg=target_feature=\"compute_{generation}\""));
    }
    let instructions = |ptx: &str| {
        let inline = ptx.split("// begin inline asm").skip(1);
        let mut opcodes: Vec<_> =
            inline.filter_map(|asm| asm.split_whitespace().next()).map(String::from).collect();
        opcodes.sort();
        opcodes
    };
    let by_compute = instructions(builder.build().unwrap().text());
    assert!(by_compute == instructions(&artifacts::ptx("functions", "sm_90")));
    assert!(by_compute != instructions(&artifacts::ptx("functions", "sm_75")));
}

/// Compares a file of the checkout with what it should hold, line by line.
fn expect_file(path: &str, expected: &str, explain: impl Fn(&str) -> String) {
    let path = artifacts::workspace().join(path);
    if env::var_os("BLESS").is_some() {
        fs::write(&path, expected).unwrap();
    }
    let held = fs::read_to_string(&path).unwrap();
    for (held, expected) in held.lines().zip(expected.lines()) {
        assert_eq!(held, expected, "in {path:?}\n{}", explain(expected));
    }
    assert_eq!(held.lines().count(), expected.lines().count(), "in {path:?}");
}

#[test]
fn opcodes_are_as_recorded() {
    let mut table = format!("probe,{}\n", ARCHITECTURES.join(","));
    for name in functions().chain(collectives()).chain(iter_selection_probes()) {
        writeln!(
            table,
            "{name},{}",
            ARCHITECTURES.map(|arch| opcodes(&OURS[arch][name])).join(",")
        )
        .unwrap();
    }
    expect_file("docs/results/instructions.csv", &table, |row| {
        let name = row.split(',').next().unwrap();
        OURS.values().filter_map(|probes| probes.get(name)).map(Kernel::to_string).collect()
    });
}

#[test]
fn the_manual_has_these_counts() {
    const TABLES: &str = "<!-- The tables below are generated. -->\n";
    let page = fs::read_to_string(artifacts::workspace().join("docs/instructions.md")).unwrap();
    let mut page = page.replace("\r\n", "\n").split(TABLES).next().unwrap().to_owned() + TABLES;

    let mut by_function = BTreeMap::<_, Vec<_>>::new();
    for name in functions().chain(collectives()).chain(iter_selection_probes()) {
        let (function, ty) = name.split_once("__").unwrap();
        let ty =
            ty.split_once("_a").map_or(ty.into(), |(lane, count)| format!("[{lane}; {count}]"));
        let counts =
            ARCHITECTURES.map(|arch| work(&OURS[arch][name]).count().to_string()).join(" | ");
        let rows = by_function.entry(function).or_default();
        match rows.iter_mut().find(|(_, same)| *same == counts) {
            Some((types, _)) => *types = format!("{types}, `{ty}`"),
            None => rows.push((format!("`{ty}`"), counts)),
        }
    }
    for (function, rows) in by_function {
        write!(
            page,
            "\n## `{function}`\n\n| Types | {} |\n|---|{}\n",
            ARCHITECTURES.join(" | "),
            "--:|".repeat(6)
        )
        .unwrap();
        rows.iter().for_each(|(types, counts)| writeln!(page, "| {types} | {counts} |").unwrap());
    }
    expect_file("docs/instructions.md", &page, |_| String::new());
}
