//! Counts against a search of cuobjdump's listing that shares nothing with the library.

use std::path::Path;

use cuda_minmax_inspect::{Inspector, Isa, Kernel, assemble};
use regex::Regex;

use crate::support::*;

const MEASURES: [&str; 6] = [
    r"^(@\S+ )?(\w*MNMX[23]? |\w*MNMX[23]?\.|(C?REDUX|ATOM[GS]?|REDG?)\S*\.(MIN|MAX))",
    r"^(@\S+ )?(FMNMX3|VIMNMX3|VHMNMX|VIADDMNMX)",
    r"^(@\S+ )?(BRA|BRX|JMP|JMX)|^@\S+ (EXIT|RET|CALL)|^EXIT !?P",
    r"^(@\S+ )?CALL",
    r"^(@\S+ )?BPT",
    r"^(@\S+ )?(LDL|STL)\b",
];

/// Instructions, registers, local memory, then each of `MEASURES`.
type Row = (String, Vec<usize>);

fn searched(listing: &str) -> Vec<Row> {
    let instruction = Regex::new(r"(?m)^ +/\*[0-9a-f]+\*/ +([^;]*);").unwrap();
    let usage =
        Regex::new(r"Function (\S+):\n +REG:(\d+) STACK:(\d+) SHARED:\d+ LOCAL:(\d+)").unwrap();
    let measures = MEASURES.map(|measure| Regex::new(measure).unwrap());
    let mut rows = Vec::new();
    for module in listing.split("Resource usage:") {
        let usages: Vec<_> = usage.captures_iter(module).collect();
        for function in module.split("Function : ").skip(1) {
            let name = function.lines().next().unwrap();
            let mut code: Vec<_> =
                instruction.captures_iter(function).map(|found| found[1].to_string()).collect();
            code.truncate(code.iter().rposition(|text| text.starts_with("BRA")).unwrap());
            let usage = usages.iter().find(|usage| &usage[1] == name).unwrap();
            let [registers, stack, local] =
                [2, 3, 4].map(|group| usage[group].parse::<usize>().unwrap());
            let mut row = vec![code.len(), registers, stack + local];
            row.extend(
                measures
                    .iter()
                    .map(|measure| code.iter().filter(|text| measure.is_match(text)).count()),
            );
            rows.push((name.into(), row));
        }
    }
    rows
}

fn row(Kernel { name, counts, .. }: Kernel) -> Row {
    let mut row = vec![counts.instructions, counts.registers.unwrap(), counts.local_bytes.unwrap()];
    row.extend([counts.min_max, counts.fused_min_max, counts.branches.total()]);
    row.extend([counts.calls, counts.traps, counts.local_accesses]);
    (name, row)
}

/// Returns how many kernels and instructions were compared.
fn assert_agreement(binary: &Path) -> (usize, usize) {
    let mut expected = searched(&cuobjdump_listing(binary));
    let mut found: Vec<_> =
        cuda_minmax_inspect::read(binary).unwrap().into_iter().map(row).collect();
    expected.sort();
    found.sort();
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(&expected) {
        assert_eq!(found, expected, "in {}", binary.display());
    }
    (found.len(), found.iter().map(|(_, row)| row[0]).sum())
}

#[test]
fn agree_with_cuobjdump_on_every_architecture() {
    for arch in ARCHS {
        assert_agreement(&ptxas(&PATTERNS_PTX, arch, &format!("counts-{arch}.cubin")));
    }
}

#[test]
fn agree_with_cuobjdump_on_cub() {
    assert_agreement(&nvcc("cub.cu", "cub.cubin", &["-cubin", "-arch=sm_90"]));
}

#[test]
#[ignore = "compares the binaries that CUDA_MINMAX_COMPARE lists, in the manner of PATH"]
fn agree_with_cuobjdump_on_given_files() {
    let paths = std::env::var_os("CUDA_MINMAX_COMPARE").expect("set CUDA_MINMAX_COMPARE");
    let sizes = std::env::split_paths(&paths).map(|path| assert_agreement(&path));
    let (kernels, instructions) = sizes.fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1));
    println!("{kernels} kernels with {instructions} instructions agree");
}

#[test]
fn wide_fused_and_spilled_code_is_read_rightly() {
    let ptx = std::fs::read_to_string(&*PATTERNS_PTX).unwrap();
    for (arch, wide_integer, three) in
        [("sm_75", (0, 1), (2, 0)), ("sm_90", (0, 1), (1, 1)), ("sm_120", (1, 0), (2, 0))]
    {
        let kernels = assemble(&ptx, arch).unwrap();
        let counts = |name| named(&kernels, name).counts;
        let kinds = |name| {
            ((counts(name).min_max, counts(name).wide_min_max), counts(name).compare_selects)
        };
        assert_eq!(kinds("plain_wide"), (wide_integer, 0), "{arch}");
        assert_eq!(kinds("plain_wide_f64"), ((0, 1), 0), "{arch}");
        assert_eq!(kinds("plain_wide_other").0, (0, 0), "{arch}");
        assert_eq!(kinds("plain_select_f64"), ((0, 0), 1), "{arch}");
        assert_eq!(kinds("select_clamp"), ((0, 0), 2), "{arch}");
        assert_eq!((counts("plain_three").min_max, counts("plain_three").fused_min_max), three);
        assert!(counts("plain_spill").spill_bytes > Some(0));
        assert_eq!(counts("plain_native").spill_bytes, Some(0));
    }
}

#[test]
fn ptx_is_counted_by_statement() {
    let kernel = ptx(
        "{ .reg .pred p; setp.lt.f32 p, %f1, %f2; @p bra DONE; /* max.f32 %f1, %f1, %f1; */ DONE: }
         { selp.f32 %f3, %f1, 0f00000000, p; @!p bra.uni DONE; DONE: } // trap;
         ld.local.v2.f32 {%f4, %f5}, [%rd1+8];
         max.NaN.f32
             %f6, %f4, %f5;
         ret;",
    );
    let texts: Vec<_> = kernel
        .instructions
        .iter()
        .map(|own| (own.address, own.predicate(), own.opcode(), own.operands().count()))
        .collect();
    let expected = [
        (4, None, "setp.lt.f32", 3),
        (4, Some("p"), "bra", 1),
        (5, None, "selp.f32", 4),
        (5, Some("!p"), "bra.uni", 1),
        (6, None, "ld.local.v2.f32", 2),
        (7, None, "max.NaN.f32", 3),
        (9, None, "ret", 0),
    ];
    assert_eq!((kernel.isa, &texts[..]), (Isa::Ptx, &expected[..]));
    let counts = kernel.counts;
    assert_eq!((counts.min_max, counts.compare_selects, counts.local_accesses), (1, 1, 1));
    assert_eq!((counts.branches.divergent, counts.branches.uniform, counts.traps), (1, 1, 0));
}

#[test]
fn names_are_demangled_and_chosen_in_either_form() {
    let module = ".version 8.0\n.target sm_80\n.entry _Z4reluPfi() { ret; }\n.entry f() { ret; }\n\
                  .func (.param .b32 out) _ZN7kernels4peak17h0123456789abcdefE() { ret; }";
    let names = |inspector: Inspector| {
        Vec::from_iter(
            inspector.read_text(module).unwrap().into_iter().map(|kernel| kernel.demangled_name),
        )
    };
    assert_eq!(names(Inspector::new()), ["relu(float*, int)", "f", "kernels::peak"]);
    assert_eq!(
        names(Inspector::new().kernel("relu(float*, int)").kernel("^f$")),
        ["relu(float*, int)", "f"]
    );
    assert_eq!(names(Inspector::new().kernel("4peak")), ["kernels::peak"]);
}
