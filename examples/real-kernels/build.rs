//! Compiles the kernel crate, once for each generation that adds instructions it uses.

use cuda_minmax_build::{Error, PtxBuilder};

fn main() -> Result<(), Error> {
    for arch in ["sm_75", "sm_80", "sm_90"] {
        PtxBuilder::new("kernels").arch(arch).build()?.export(&format!("{arch}.ptx"))?;
    }
    Ok(())
}
