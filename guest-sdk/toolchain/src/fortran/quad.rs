//! Gives flang back its `real(16)`.
//!
//! A guest's `long double` is IEEE's 128-bit type. But flang decides by the machine that it was itself built for,
//! whatever its target, and the x86-64 builds of Debian and conda-forge turn the kind off as they start. Nothing
//! else in them depends on that, and no flag turns it on. So in Rove's own copy the function that turns a kind off
//! gets a lower bound: it passes over kinds above 15 instead of those above 16.

use object::{Object, ObjectSection, ObjectSymbol};

/// The shared library that has the function, in a build that does not link it into the program.
pub const LIBRARY: &str = "libFortranEvaluate.so";

/// `Fortran::evaluate::TargetCharacteristics::DisableType(category, kind)`.
const FUNCTION: &str =
    "_ZN7Fortran8evaluate21TargetCharacteristics11DisableTypeENS_6common12TypeCategoryEl";

/// `lea -1(%rdx), %rax; cmp $15, %rax`, which compares `kind - 1` with the bound.
const BEGINNING: [u8; 8] = [0x48, 0x8d, 0x42, 0xff, 0x48, 0x83, 0xf8, 15];

/// Changes an ELF file that has the function, if that begins exactly as expected. Any other stays as it is.
pub fn enable(file: &mut [u8]) {
    let code = offset_of_function(file).and_then(|it| file.get_mut(it..it + BEGINNING.len()));
    if let Some([.., bound]) = code.filter(|code| *code == BEGINNING) {
        *bound -= 1;
    }
}

fn offset_of_function(file: &[u8]) -> Option<usize> {
    let elf = object::read::elf::ElfFile64::<object::Endianness>::parse(file).ok()?;
    let symbol = elf.dynamic_symbols().find(|it| it.name() == Ok(FUNCTION))?;
    let section = elf.section_by_index(symbol.section_index()?).ok()?;
    let (start, _) = section.file_range()?;
    usize::try_from(start + symbol.address().checked_sub(section.address())?).ok()
}
