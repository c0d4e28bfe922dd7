//! No truncated input passes a gate that the whole input fails.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use cuda_minmax_inspect::{Error, Inspector, read};
use fastrand::Rng;

use crate::support::*;

/// Only the second has a branch, so a cut that is not noticed can pass the gate.
static OBJECTS: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
    ["branchless", "branch"].map(|name| {
        let targets = ["compute_90,code=[sm_90,compute_90]"];
        compile_object(&format!("{name}.cu"), &format!("whole-{name}.o"), &targets)
    })
});
static ARCHIVE: LazyLock<PathBuf> =
    LazyLock::new(|| create_archive("whole.a", &[&OBJECTS[0], &OBJECTS[1]]));

fn dump(tool: &str, options: &str, input: &Path) -> String {
    run(Command::new(tool).args(options.split_whitespace()).arg(input))
}

#[test]
fn a_truncated_archive_object_or_library_is_an_error() {
    let (object, library) = (scratch("whole.o"), scratch("whole.so"));
    run(Command::new("cc").arg("-r").args(&*OBJECTS).arg("-o").arg(&object));
    run(Command::new("cc").arg("-shared").args(&*OBJECTS).arg("-o").arg(&library));
    let mut random = Rng::with_seed(6);
    for path in [&*ARCHIVE, &object, &library] {
        assert!(!check_branch_gate(read(path)).unwrap());
        let bytes = fs::read(path).unwrap();
        let last_member = bytes.windows(15).rposition(|name| name == b"whole-branch.o/");
        let random_lengths: Vec<_> = (0..40).map(|_| random.usize(9..bytes.len() - 1)).collect();
        for length in random_lengths.into_iter().chain(last_member).chain([bytes.len() - 2]) {
            // The pattern keeps the disassembler from running.
            let result =
                Inspector::new().kernel("^$").read(write("truncated.bin", &bytes[..length]));
            assert!(matches!(result, Err(Error::Damaged(_))), "{path:?}, {length}: {result:?}");
        }
    }
}

#[test]
fn a_damaged_fatbin_in_an_intact_object_is_an_error() {
    let bytes = fs::read(&OBJECTS[1]).unwrap();
    let start = bytes.windows(4).position(|magic| magic == b"\x50\xed\x55\xba").unwrap();
    // The magic, the version, the module's size, and the first image's header and payload sizes.
    for offset in [0, 4, 10, 22, 26] {
        let mut damaged = bytes.clone();
        damaged[start + offset] ^= 0x10;
        assert!(matches!(read(write("damaged.o", damaged)), Err(Error::Damaged(_))), "{offset}");
    }
}

/// The last line of each prefix of `text` that is read without an error and lacks `with_branch`.
fn find_undetected_cuts(text: &str) -> Vec<&str> {
    let is_undetected = |prefix: &&str| {
        let kernels = Inspector::new().read_text(prefix);
        kernels.is_ok_and(|kernels| kernels.iter().all(|kernel| kernel.name != "with_branch"))
    };
    assert!(Inspector::new().read_text(text).is_ok() && !is_undetected(&text));
    let mut random = Rng::with_seed(7);
    // Every cut in the 700 bytes before the last function's code, and random ones elsewhere.
    let name = ["Function : with_branch", ".entry with_branch", ".section\t.text.with_branch"]
        .into_iter()
        .find_map(|start| text.find(start))
        .unwrap();
    let lengths =
        (name.saturating_sub(700)..name + 50).chain((0..300).map(|_| random.usize(..text.len())));
    let prefixes = lengths.map(|length| &text[..length]).filter(is_undetected);
    prefixes.map(|prefix| prefix.trim_end().lines().last().unwrap().trim()).collect()
}

#[test]
fn a_truncated_dump_is_an_error_unless_it_ends_as_a_whole_one_can() {
    for options in ["-sass", "-sass -res-usage", "-ptx", "-sass -ptx"] {
        let text = dump("cuobjdump", options, &ARCHIVE);
        for line in find_undetected_cuts(&text) {
            let ends_function = line == "}" || line.starts_with(".....");
            let ends_image =
                ["compile_size = 64bit", "compressed", "ptxasOptions =", ".address_size 64"]
                    .contains(&line);
            let ends_member = line.starts_with("member ") && line.ends_with(':');
            assert!(ends_function || ends_image || ends_member, "{options}: {line}");
        }
    }
}

#[test]
fn a_listing_that_names_its_kernels_first_has_no_undetected_cut() {
    let sources =
        ["branch.cu", "branchless.cu"].map(|name| fs::read_to_string(fixture(name)).unwrap());
    let source = write("both.cu", sources.concat());
    for arch in ["sm_80", "sm_90"] {
        let cubin =
            nvcc(source.to_str().unwrap(), "both.cubin", &["-cubin", &format!("-arch={arch}")]);
        assert_eq!(read(&cubin).unwrap()[1].name, "with_branch");
        for text in [cuobjdump_listing(&cubin), dump("nvdisasm", "", &cubin)] {
            assert_eq!(find_undetected_cuts(&text), [""; 0], "{arch}");
        }
    }
}
