//! The structure of a fatbin, and the driver's choice among its images.
//!
//! cuobjdump unpacks an image, but does not say which images are alternatives for one module, and
//! drops a truncated one in silence. So the headers are read here.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use cuda_minmax_build::ArchSuffix;

use crate::arch::is_loadable;
use crate::{Arch, Error, Isa};

pub const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
const VERSION: u16 = 1;
const ALIGNMENT: u64 = 8;

// Byte ranges of the little-endian fields in a module's header.
const MODULE_HEADER_BYTES: usize = 16;
const MODULE_VERSION: Range<usize> = 4..6;
const MODULE_HEADER_SIZE: Range<usize> = 6..8;
const MODULE_PAYLOAD_SIZE: Range<usize> = 8..16;

// The same for an image's header, which goes on after these.
const IMAGE_HEADER_BYTES: usize = 48;
const IMAGE_KIND: Range<usize> = 0..2;
const IMAGE_HEADER_SIZE: Range<usize> = 4..8;
const IMAGE_PAYLOAD_SIZE: Range<usize> = 8..16;
const IMAGE_ARCH: Range<usize> = 28..32;
const IMAGE_FLAGS: Range<usize> = 40..48;

const KIND_PTX: u64 = 1;
const KIND_CUBIN: u64 = 2;
const FLAG_ARCH_SPECIFIC: u64 = 1 << 20;
const FLAG_FAMILY_SPECIFIC: u64 = 1 << 21;

/// One translation unit, as the alternative images among which the driver loads one.
pub struct Module {
    pub images: Vec<Image>,
}

pub struct Image {
    /// `None` for what only a linker reads, such as LTO IR.
    pub isa: Option<Isa>,
    pub arch: Arch,
    /// Its header and payload in the file.
    range: Range<u64>,
}

/// Reads the headers of the modules in a byte range of `file`.
pub fn read_modules(file: &File, range: Range<u64>) -> Result<Vec<Module>, Error> {
    let mut modules = Vec::new();
    let mut offset = range.start;
    while offset < range.end {
        // A linker pads between the fatbins of two objects.
        if read_header::<{ ALIGNMENT as usize }>(file, offset..range.end)? == [0; _] {
            offset += ALIGNMENT;
            continue;
        }
        let header = read_header::<MODULE_HEADER_BYTES>(file, offset..range.end)?;
        if !header.starts_with(&MAGIC) || get_field(&header, MODULE_VERSION) != u64::from(VERSION) {
            return Err(Error::Damaged(format!("invalid fatbin header at byte {offset}")));
        }
        let payload =
            get_payload(&header, MODULE_HEADER_SIZE, MODULE_PAYLOAD_SIZE, offset..range.end)?;
        offset = payload.end;
        modules.push(Module { images: read_images(file, payload)? });
    }
    Ok(modules)
}

fn read_images(file: &File, mut range: Range<u64>) -> Result<Vec<Image>, Error> {
    let mut images = Vec::new();
    while !range.is_empty() {
        let header = read_header::<IMAGE_HEADER_BYTES>(file, range.clone())?;
        let end = get_payload(&header, IMAGE_HEADER_SIZE, IMAGE_PAYLOAD_SIZE, range.clone())?.end;
        let isa = match get_field(&header, IMAGE_KIND) {
            KIND_PTX => Some(Isa::Ptx),
            KIND_CUBIN => Some(Isa::Sass),
            _ => None,
        };
        let suffix = match get_field(&header, IMAGE_FLAGS) {
            flags if flags & FLAG_ARCH_SPECIFIC != 0 => ArchSuffix::Specific,
            flags if flags & FLAG_FAMILY_SPECIFIC != 0 => ArchSuffix::Family,
            _ => ArchSuffix::None,
        };
        let arch = Arch { number: get_field(&header, IMAGE_ARCH) as u32, suffix };
        images.push(Image { isa, arch, range: range.start..end });
        range.start = end;
    }
    Ok(images)
}

fn read_header<const N: usize>(mut file: &File, available: Range<u64>) -> Result<[u8; N], Error> {
    let mut header = [0; N];
    if available.end - available.start < N as u64 {
        return Err(Error::Damaged(format!(
            "the fatbin ends in the header at byte {}",
            available.start
        )));
    }
    file.seek(SeekFrom::Start(available.start))?;
    file.read_exact(&mut header)?;
    Ok(header)
}

fn get_field(header: &[u8], field: Range<usize>) -> u64 {
    header[field].iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The byte range after the header that starts `available`.
fn get_payload(
    header: &[u8],
    header_size_field: Range<usize>,
    payload_size_field: Range<usize>,
    available: Range<u64>,
) -> Result<Range<u64>, Error> {
    let Range { start, end: limit } = available;
    let header_size = get_field(header, header_size_field);
    let end = (start + header_size).saturating_add(get_field(header, payload_size_field));
    if header_size < header.len() as u64 || end > limit {
        return Err(Error::Damaged(format!(
            "the fatbin header at byte {start} describes data up to byte {end}, of {limit}"
        )));
    }
    Ok(start + header_size..end)
}

impl Module {
    /// The indices of the images that the driver may load on `gpu`: the newest SASS that runs
    /// there, else the newest PTX. With no `gpu`: all SASS, else the newest PTX.
    pub fn select_images(&self, gpu: Option<Arch>) -> Vec<usize> {
        let select = |isa| {
            let is_candidate = |image: &Image| {
                image.isa == Some(isa) && gpu.is_none_or(|gpu| is_loadable(isa, image.arch, gpu))
            };
            let mut indices: Vec<_> =
                (0..self.images.len()).filter(|&index| is_candidate(&self.images[index])).collect();
            let newest = indices.iter().map(|&index| self.images[index].arch.number).max();
            if gpu.is_some() || isa == Isa::Ptx {
                indices.retain(|&index| Some(self.images[index].arch.number) == newest);
            }
            indices
        };
        let sass = select(Isa::Sass);
        if sass.is_empty() { select(Isa::Ptx) } else { sass }
    }
}

impl Image {
    /// Writes a fatbin that holds only this image of `file`.
    pub fn write_fatbin(&self, mut file: &File, path: &Path) -> io::Result<()> {
        let size = self.range.end - self.range.start;
        let header_size = (MODULE_HEADER_BYTES as u16).to_le_bytes();
        let mut output = File::create(path)?;
        output.write_all(
            &[&MAGIC[..], &VERSION.to_le_bytes(), &header_size, &size.to_le_bytes()].concat(),
        )?;
        file.seek(SeekFrom::Start(self.range.start))?;
        io::copy(&mut file.take(size), &mut output).map(drop)
    }
}
