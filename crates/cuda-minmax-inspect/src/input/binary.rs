//! Archives, object files, programs and libraries, down to the images that the driver would load.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::read::elf::FileHeader;
use object::{Object, ObjectKind, ObjectSection, ReadCache, ReadRef, archive, elf};

use super::Job;
use super::cubin::{Assembly, read_cubin_arch};
use super::fatbin::{self, Image, Module};
use super::text::read_ptx;
use super::tools::Tool;
use crate::arch::{check_sass_is_readable, is_loadable};
use crate::{Arch, Error, Isa, Progress};

/// The sections for fatbins of executable code. A Windows program has only 8 bytes for the name.
const EXECUTABLE_SECTIONS: [&str; 2] = [".nv_fatbin", ".nv_fatb"];
/// The same for relocatable code, as from `nvcc -rdc`.
const RELOCATABLE_SECTIONS: [&str; 2] = ["__nv_relfatbin", "__nv_rel"];

pub fn has_magic(start: &[u8]) -> bool {
    [&elf::ELFMAG[..], &fatbin::MAGIC, &archive::MAGIC, b"MZ", b"\x64\x86"]
        .iter()
        .any(|magic| start.starts_with(magic))
}

pub fn damaged(cause: object::Error) -> Error {
    Error::Damaged(cause.to_string())
}

/// The GPU to select images for. With `None` every architecture is read.
type Gpu = Option<Arch>;

impl Job<'_> {
    /// The path is absolute, so that no tool takes it for an option.
    pub(super) fn binary(&mut self, path: &Path) -> Result<(), Error> {
        let file = File::open(path)?;
        let data = ReadCache::new(&file);
        if data.read_bytes_at(0, archive::MAGIC.len() as u64) != Ok(&archive::MAGIC) {
            return self.read_object(path);
        }

        let archive = ArchiveFile::parse(&data).map_err(damaged)?;
        // Only the symbol table shows a cut between two members.
        for symbol in archive.symbols().map_err(damaged)?.into_iter().flatten() {
            let offset = symbol.map_err(damaged)?.offset();
            archive.member(offset).map_err(|_| {
                Error::Damaged(format!("the archive lacks its member at byte {}", offset.0))
            })?;
        }
        let directory = tempfile::tempdir()?;
        let copy = directory.path().join("member");
        for member in archive.members() {
            let member = member.map_err(damaged)?;
            let name = String::from_utf8_lossy(member.name());
            let (offset, size) = member.file_range();
            (&file).seek(SeekFrom::Start(offset))?;
            let copied = io::copy(&mut (&file).take(size), &mut File::create(&copy)?)?;
            if copied < size {
                return Err(Error::Damaged(format!(
                    "member `{name}` has {copied} of {size} bytes"
                )));
            }
            self.read_object(&copy).map_err(|error| match error {
                Error::Damaged(cause) => Error::Damaged(format!("member `{name}`: {cause}")),
                other => other,
            })?;
        }
        Ok(())
    }

    /// Reads a cubin, a fatbin, or a host file with fatbins in its sections.
    fn read_object(&mut self, path: &Path) -> Result<(), Error> {
        let file = File::open(path)?;
        let data = ReadCache::new(&file);
        let file_size = file.metadata()?.len();
        let archs = self.selection.archs();
        let gpus: Vec<Gpu> =
            if archs.is_empty() { vec![None] } else { archs.into_iter().map(Some).collect() };
        if data.read_bytes_at(0, fatbin::MAGIC.len() as u64) == Ok(&fatbin::MAGIC) {
            let modules = fatbin::read_modules(&file, 0..file_size)?;
            check_no_module_needs_linking(&modules, &gpus)?;
            return self.read_modules(&file, &modules, &gpus);
        }

        let object = object::File::parse(&data).map_err(damaged)?;
        let header = elf::FileHeader64::<object::Endianness>::parse(&data);
        if header.is_ok_and(|header| header.e_machine(object.endianness()) == elf::EM_CUDA) {
            let arch = read_cubin_arch(path)?;
            if !self.selection.offer_arch(arch, |gpu| is_loadable(Isa::Sass, arch, gpu)) {
                return Ok(());
            }
            return self.cubin(path, Assembly::default());
        }

        let (mut executable, mut relocatable) = (Vec::new(), Vec::new());
        for section in object.sections() {
            let name = section.name().map_err(damaged)?;
            let Some(range) = get_file_range(&section, file_size)? else { continue };
            if EXECUTABLE_SECTIONS.contains(&name) {
                executable.extend(fatbin::read_modules(&file, range)?);
            } else if RELOCATABLE_SECTIONS.contains(&name) {
                relocatable.extend(fatbin::read_modules(&file, range)?);
            }
        }
        if object.kind() == ObjectKind::Relocatable {
            executable.append(&mut relocatable);
            check_no_module_needs_linking(&executable, &gpus)?;
        }
        self.read_modules(&file, &executable, &gpus)?;
        // Where the device link left no code for a GPU, the driver links the relocatable code.
        let is_unlinked = |gpu: &Gpu| {
            executable.is_empty() || executable.iter().any(|own| own.select_images(*gpu).is_empty())
        };
        self.read_modules(
            &file,
            &relocatable,
            &Vec::from_iter(gpus.into_iter().filter(is_unlinked)),
        )
    }

    fn read_modules(&mut self, file: &File, modules: &[Module], gpus: &[Gpu]) -> Result<(), Error> {
        for (done, module) in modules.iter().enumerate() {
            (self.on_progress)(Progress { done, total: modules.len() });
            let mut loaders = vec![Vec::new(); module.images.len()];
            for &gpu in gpus {
                module.select_images(gpu).into_iter().for_each(|index| loaders[index].push(gpu));
            }
            for (image, loaders) in module.images.iter().zip(loaders) {
                let archs: Vec<Arch> = loaders.iter().flatten().copied().collect();
                self.selection.offer_arch(image.arch, |gpu| archs.contains(&gpu));
                if !loaders.is_empty() {
                    self.read_image(file, image, &archs)?;
                }
            }
        }
        Ok(())
    }

    fn read_image(&mut self, file: &File, image: &Image, archs: &[Arch]) -> Result<(), Error> {
        let is_ptx = image.isa == Some(Isa::Ptx);
        let directory = tempfile::tempdir()?;
        let packed = directory.path().join("image.fatbin");
        image.write_fatbin(file, &packed)?;
        let mut cuobjdump = Tool::new("cuobjdump");
        let option = if is_ptx { "--extract-ptx" } else { "--extract-elf" };
        cuobjdump.command.current_dir(&directory).args([option, "all"]).arg(&packed);
        let messages = cuobjdump.output()?;
        fs::remove_file(packed)?;

        let missing = || {
            Error::Damaged(format!(
                "an {} image cannot be unpacked: {}",
                image.arch,
                messages.trim()
            ))
        };
        let unpacked = fs::read_dir(&directory)?.next().ok_or_else(missing)??.path();
        if is_ptx {
            return self.ptx(&read_ptx(File::open(unpacked)?)?, archs);
        }
        check_sass_is_readable(image.arch)?;
        self.cubin(&unpacked, Assembly::default())
    }
}

fn get_file_range<'data>(
    section: &impl ObjectSection<'data>,
    file_size: u64,
) -> Result<Option<Range<u64>>, Error> {
    let range = section.file_range().map(|(start, size)| start..start.saturating_add(size));
    match range {
        Some(Range { start, end }) if start < end && end > file_size => Err(Error::Damaged(
            format!("a section ends at byte {end}, but the file has {file_size} bytes"),
        )),
        _ => Ok(range),
    }
}

/// A module of LTO IR alone becomes kernels later, in the device linker.
fn check_no_module_needs_linking(modules: &[Module], gpus: &[Gpu]) -> Result<(), Error> {
    let needs_linking = |module: &Module, gpu: Gpu| {
        let is_linkable = |image: &Image| {
            image.isa.is_none() && gpu.is_none_or(|gpu| is_loadable(Isa::Ptx, image.arch, gpu))
        };
        module.images.iter().any(is_linkable) && module.select_images(gpu).is_empty()
    };
    match modules.iter().any(|module| gpus.iter().any(|&gpu| needs_linking(module, gpu))) {
        true => Err(Error::NotLinked),
        false => Ok(()),
    }
}
