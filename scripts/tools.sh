# shellcheck shell=bash
# Sourced by the other scripts: finds the tools they need and installs the missing ones under
# $CUDA_MINMAX_TOOLS, never in the system's folders.

tools=${CUDA_MINMAX_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/cuda-minmax}

fail() {
    echo "error: $*" >&2
    exit 1
}

# need_wheels FOLDER PACKAGE...: Python wheels, unpacked in $tools/FOLDER.
need_wheels() {
    local folder=$tools/$1
    shift
    [[ -f $folder/installed && $(<"$folder/installed") == "$*" ]] && return
    python3 -m pip --version >/dev/null 2>&1 || fail "install Python 3 with pip, to fetch $*"
    echo "Installing $* in $folder" >&2
    rm -rf "$folder"
    PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --target "$folder" "$@" >&2
    echo "$*" >"$folder/installed"
}

has_rust_source() {
    [[ -d $(rustc --print sysroot)/lib/rustlib/src/rust/library/core ]]
}

# Rust with the source of `core`, clippy and rustfmt.
need_rust() {
    command -v cargo >/dev/null || fail "install Rust 1.100 or newer"
    has_rust_source && cargo clippy --version &>/dev/null && cargo fmt --version &>/dev/null && return
    if [[ ! -d $tools/rust ]]; then
        rustup component add rust-src clippy rustfmt >&2 && has_rust_source && return
        command -v micromamba >/dev/null || fail "install rust-src, clippy and rustfmt for this rustc"
        micromamba create --yes --quiet --prefix "$tools/rust" --channel conda-forge \
            "rust=1.100.*" "rust-src=1.100.*" >&2
    fi
    export PATH=$tools/rust/bin:$PATH
}

# The toolchain that Rust-CUDA's cuda_builder pins, and so the oldest that builds the device crate.
cuda_builder_toolchain=nightly-2026-04-02

need_cuda_builder_toolchain() {
    command -v rustup >/dev/null || fail "install rustup, to fetch $cuda_builder_toolchain"
    local sysroot
    sysroot=$(RUSTUP_AUTO_INSTALL=0 rustup run $cuda_builder_toolchain rustc --print sysroot 2>/dev/null) &&
        [[ -d $sysroot/lib/rustlib/src/rust/library/core ]] && return
    rustup toolchain install $cuda_builder_toolchain --no-self-update --profile minimal \
        --component rust-src >&2
}

# NVIDIA's own wheels: the CUDA 13.0 compiler with CUB 3.5, and the disassemblers.
use_pinned_cuda() {
    need_wheels cuda nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88 \
        nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.3.5.0.6 \
        nvidia-cuda-cuobjdump==13.2.86 nvidia-cuda-nvdisasm==13.2.86
    export PATH=$tools/cuda/nvidia/cu13/bin:$PATH
}

# nvcc, ptxas, cuobjdump and nvdisasm. An installed toolkit serves if it is the release whose
# instruction counts the tests hold.
need_cuda() {
    local toolkit=${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}
    export PATH=$PATH:$toolkit/bin
    if ! type nvcc cuobjdump nvdisasm &>/dev/null || [[ $(ptxas --version) != *"release 13.0"* ]]; then
        use_pinned_cuda
    fi
}

# What cust's build script looks for: a libcuda.so to link against. A toolkit has one. Without a
# toolkit, an import library is made from NVIDIA's header; the program loads the driver's own.
need_cust() {
    local toolkit=${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}
    if [[ ! -f $toolkit/lib64/stubs/libcuda.so ]]; then
        toolkit=$tools/cust
        if [[ ! -f $toolkit/lib64/libcuda.so ]]; then
            need_wheels cust/wheel nvidia-cuda-runtime==13.0.96
            mkdir -p "$toolkit/lib64"
            grep -owE 'cu[A-Z][A-Za-z0-9_]*' "$toolkit/wheel/nvidia/cu13/include/cuda.h" |
                sort -u | sed 's/.*/void &(void) {}/' |
                cc -x c - -shared -fPIC -Wl,-soname,libcuda.so.1 -o "$toolkit/lib64/libcuda.so"
        fi
    fi
    export CUDA_LIBRARY_PATH=${CUDA_LIBRARY_PATH:-$toolkit}
}

# ruff and mypy, as `python3 -m ...`.
need_python_checks() {
    need_wheels python ruff==0.17.8 mypy==2.5.0
    export PYTHONPATH=$tools/python PATH=$tools/python/bin:$PATH
}

has_gpu() {
    [[ $(nvidia-smi --list-gpus 2>/dev/null) == GPU* ]]
}
