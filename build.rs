//! Compiles the kernels, or takes those that came with the package, and packs each as a compressed
//! module of its own.

use std::collections::HashMap;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use cuda_minmax_build::{Arch, ArchSuffix, Ptx, PtxBuilder};
use cuda_minmax_kernels::iter_kernels;

/// Newer GPUs run the last of these; their driver fuses what more they can.
const ARCHITECTURES: &str = "sm_75,sm_80,sm_90";
const ARCHITECTURES_VARIABLE: &str = "CUDA_MINMAX_ARCHS";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={ARCHITECTURES_VARIABLE}");
    let architectures = env::var(ARCHITECTURES_VARIABLE).unwrap_or_else(|_| ARCHITECTURES.into());
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    // `scripts/package` takes this directory, so nothing of an earlier build may stay in it.
    _ = fs::remove_dir_all(out_dir.join("prebuilt"));
    fs::create_dir(out_dir.join("prebuilt"))?;
    let attributes: HashMap<_, _> = iter_kernels().map(|it| (it.name, it.attributes)).collect();

    let architectures = Vec::from_iter(architectures.split(',').map(str::trim));
    let parse_build = |arch: &&str| match arch.parse() {
        Ok(Arch { number, suffix: ArchSuffix::None }) => Ok(number),
        _ => Err(format!(
            "{ARCHITECTURES_VARIABLE} lists `{arch}`, not a name like sm_90 with no suffix"
        )),
    };
    let builds: Vec<_> = architectures.iter().map(parse_build).collect::<Result<_, _>>()?;
    // Each build is one code generation unit, and so takes one core.
    let kernels = thread::scope(|scope| {
        let threads =
            Vec::from_iter(architectures.iter().map(|arch| scope.spawn(|| get_kernels(arch))));
        Vec::from_iter(
            threads.into_iter().map(|thread| thread.join().expect("a build returns its errors")),
        )
    });

    let (mut compressed, mut index) = (Vec::new(), String::from("&[\n"));
    for (build, ptx) in builds.iter().zip(kernels) {
        let ptx = ptx.map_err(|error| error as Box<dyn Error>)?;
        ptx.export(&format!("prebuilt/sm_{build}.ptx"))?;
        let ptx = ptx
            .with_max_threads_of(|name| attributes[name].max_threads)
            .with_min_blocks(|name| attributes[name].min_blocks_per_multiprocessor);
        for (name, module) in ptx.modules() {
            // Launched with the attribute, a kernel that lacks the wait would race with the one before.
            let uses_dependent_launch =
                attributes[name].uses_dependent_launch && module.contains("griddepcontrol.wait");
            let start = compressed.len();
            compressed.extend(miniz_oxide::deflate::compress_to_vec(module.as_bytes(), 3));
            writeln!(
                index,
                "Module {{ build: {build}, kernel_name: {name:?}, uses_dependent_launch: {uses_dependent_launch}, bytes: {start}..{} }},",
                compressed.len()
            )?;
        }
    }
    fs::write(out_dir.join("modules.bin"), compressed)?;
    fs::write(out_dir.join("modules.rs"), index + "]")?;
    Ok(fs::write(out_dir.join("builds.rs"), format!("&{builds:?}"))?)
}

/// A checkout has the kernels' source. A package has their PTX instead, so it needs no `rust-src`.
fn get_kernels(arch: &str) -> Result<Ptx, Box<dyn Error + Send + Sync>> {
    if Path::new("gpu-kernels/Cargo.toml").is_file() {
        return Ok(PtxBuilder::new("gpu-kernels").feature("entries").arch(arch).build()?);
    }
    Ptx::read(format!("prebuilt/{arch}.ptx")).map_err(|cause| {
        let advice = format!(
            "`scripts/package` includes {ARCHITECTURES}; for others, depend on the git repository"
        );
        format!("this package has no kernels for {arch} ({cause}). {advice}").into()
    })
}
