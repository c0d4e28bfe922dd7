//! Every kind of input, as it is saved, damaged or misnamed.

use std::fs;
use std::process::Command;

use cuda_minmax_inspect::{Counts, Error, Inspector, Kernel, read};
use fastrand::Rng;

use crate::support::*;

/// What every form of the same SASS has in common.
fn summary(kernels: Result<Vec<Kernel>, Error>) -> Vec<(String, Counts)> {
    let mut rows =
        Vec::from_iter(kernels.unwrap().into_iter().map(|kernel| (kernel.name, kernel.counts)));
    rows.iter_mut().for_each(|(_, counts)| counts.spill_bytes = None);
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    rows
}

#[test]
fn every_form_of_one_build_reads_alike() {
    let expected = summary(read(&*PATTERNS_CUBIN));
    let object = nvcc(
        "patterns.cu",
        "patterns.o",
        &["-c", "-Xcompiler=-fPIC", "-gencode=arch=compute_75,code=[sm_75,sm_90,compute_75]"],
    );
    let (library, archive) = (scratch("libpatterns.so"), scratch("libpatterns.a"));
    run(Command::new("cc").arg("-shared").arg(&object).arg("-o").arg(&library));
    run(Command::new("ar").arg("rc").arg(&archive).arg(&object));
    let ptx_only =
        nvcc("patterns.cu", "ptx.fatbin", &["-fatbin", "-gencode=arch=compute_75,code=compute_75"]);
    let dumped_ptx = write("dumped.txt", run(Command::new("cuobjdump").arg("-ptx").arg(&object)));
    let (cuobjdump, nvdisasm) =
        (write("cuobjdump.txt", &*CUOBJDUMP_TEXT), write("nvdisasm.txt", &*NVDISASM_TEXT));
    for path in
        [&*PATTERNS_PTX, &object, &library, &archive, &ptx_only, &dumped_ptx, &cuobjdump, &nvdisasm]
    {
        assert_eq!(
            summary(Inspector::new().arch("sm_90").read(path)),
            expected,
            "{}",
            path.display()
        );
    }
    assert_eq!(read(&library).unwrap().len(), 2 * expected.len());
    assert_eq!(summary(read(&ptx_only)), summary(read(&*PATTERNS_PTX)));
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    for text in &samples() {
        let expected = Inspector::new().read_text(text).unwrap();
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
        for bytes in
            [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
        {
            assert!(read(write("saved.txt", bytes)).unwrap() == expected);
        }
    }
}

fn samples() -> [String; 3] {
    [fs::read_to_string(&*PATTERNS_PTX).unwrap(), CUOBJDUMP_TEXT.clone(), NVDISASM_TEXT.clone()]
}

#[test]
fn a_cut_off_text_never_gives_part_of_a_kernel() {
    let mut random = Rng::with_seed(3);
    for text in samples() {
        let whole = Inspector::new().read_text(&text).unwrap();
        for _ in 0..100 {
            let cut = &text[..random.usize(..text.len())];
            for kernel in Inspector::new().read_text(cut).unwrap_or_default() {
                assert_eq!(kernel.counts, named(&whole, &kernel.name).counts);
            }
        }
    }
}

#[test]
fn a_listing_with_a_line_missing_is_refused() {
    let lines = CUOBJDUMP_TEXT.lines().filter(|line| !line.contains(" BRA "));
    let result = Inspector::new().read_text(&Vec::from_iter(lines).join("\n"));
    assert!(matches!(result, Err(Error::Damaged(_))));
}

/// A text's heading and one of its functions, so that a few changes are likely to matter.
fn excerpt(text: &str, random: &mut Rng) -> String {
    let mark = [".visible .entry", "Function : ", "\t.section\t.text."]
        .into_iter()
        .find(|mark| text.contains(mark))
        .unwrap();
    let functions: Vec<_> =
        text.split(mark).skip(1).filter(|function| function.len() < 12_000).collect();
    let heading = if mark.starts_with(".visible") { ".version 8.0" } else { ".elftype" };
    // nvdisasm's heading of the next section would show that the text is truncated.
    let function = random.choice(functions).unwrap().split("\n//---").next().unwrap();
    format!("{heading}\n.target sm_90\n{mark}{function}")
}

#[test]
fn no_damage_makes_a_reader_panic() {
    const PIECES: [&str; 24] = [
        "",
        "{",
        "}",
        "(",
        "[",
        ";",
        ":",
        ",",
        "\"",
        "@",
        "!",
        "/*",
        "\n",
        "é",
        "\0",
        "R255",
        "P9",
        "PR",
        "99999999999999999999",
        "0xfffffffffffffff0",
        "0x0",
        "BRA",
        "bra",
        ".loc 1 1 1, inlined_at 1 1 1\n",
    ];
    let mut random = Rng::with_seed(4);
    for text in samples() {
        let mut readable = 0;
        for _ in 0..2000 {
            let excerpt = excerpt(&text, &mut random);
            let mut words: Vec<_> = excerpt
                .split_inclusive([' ', '\t', '\n', ',', ';', '.'])
                .filter(|word| *word != " ")
                .collect();
            for _ in 0..random.usize(1..8) {
                let [at, other] = [(); 2].map(|()| random.usize(..words.len()));
                words[at] =
                    if random.bool() { words[other] } else { random.choice(PIECES).unwrap() };
            }
            readable += usize::from(Inspector::new().read_text(&words.concat()).is_ok());
        }
        assert!(readable > 100, "only {readable} damaged texts got as far as the analysis");
    }
}

#[test]
fn a_cut_off_binary_is_refused() {
    let mut random = Rng::with_seed(5);
    let fatbin = nvcc("patterns.cu", "cut.fatbin", &["-fatbin", "-arch=sm_90"]);
    for bytes in [&*PATTERNS_CUBIN, &fatbin].map(|path| fs::read(path).unwrap()) {
        for _ in 0..30 {
            let cut = write("cut.bin", &bytes[..random.usize(4..bytes.len() * 9 / 10)]);
            let error = read(cut).unwrap_err().to_string();
            assert!(error.starts_with("cut off or damaged"), "{error}");
        }
    }
}

#[test]
fn limits_are_refused() {
    let long_line = format!("code for sm_90\n{}", "x".repeat(2 << 20));
    let deep_blocks = format!(".version 8.0\n.target sm_80\n.entry deep() {}", "{".repeat(1000));
    for text in [long_line, deep_blocks] {
        assert!(matches!(Inspector::new().read_text(&text), Err(Error::TooLarge(_))));
    }
}

#[test]
fn a_family_architecture_is_found_by_its_name() {
    let fatbin = nvcc("patterns.cu", "family.fatbin", &["-fatbin", "-arch=sm_100f"]);
    let read = |arch| Inspector::new().arch(arch).kernel("select_max").read(&fatbin);
    assert_eq!(read("sm_100f").unwrap(), read("sm_100").unwrap());
    assert_eq!(read("sm_100f").unwrap(), read("sm_103").unwrap());
    assert!(matches!(read("sm_90"), Err(Error::MissingArch { .. })));
}
