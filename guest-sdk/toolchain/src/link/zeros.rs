//! An object that defines one large variable of zeros.
//!
//! The format holds every one of them, and clang would write them all. Here they are a hole in the file,
//! which the linker never reads.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::Result;
use wasm_encoder::{
    ConstExpr, CustomSection, Encode, ImportSection, MemoryType, Module, Section, SectionId,
};
use wasmparser::SymbolFlags;

use crate::common::Common;
use crate::process::reject;
use crate::target::Target;

/// The version of the `linking` section, two kinds of its subsections, and a kind of symbol.
const LINKING_VERSION: u8 = 2;
const SEGMENT_INFO: u8 = 5;
const SYMBOL_TABLE: u8 = 8;
const DATA_SYMBOL: u8 = 1;

/// A section's size has 32 bits, and this leaves room for the segment's header.
const MOST_BYTES: u64 = u32::MAX as u64 - 32;

/// The definition is weak.
pub fn write(path: &Path, target: Target, variable: &Common) -> Result<()> {
    let Common { name, size, .. } = variable;
    if *size > MOST_BYTES {
        return Err(reject(format!(
            "`{name}` has {size} bytes, and a COMMON block or a static variable must stay below 4 GiB: \
             divide it, or allocate it at run time"
        )));
    }
    // The linker tells an object's width by its memory.
    let memory64 = target == Target::Linux64;
    let memory = MemoryType {
        minimum: 0,
        maximum: None,
        memory64,
        shared: false,
        page_size_log2: None,
    };
    let mut head = Module::HEADER.to_vec();
    (ImportSection::new().import("env", "__linear_memory", memory)).append_to(&mut head);

    // One active segment, at 0.
    let mut segment = vec![1, 0];
    if memory64 {
        ConstExpr::i64_const(0)
    } else {
        ConstExpr::i32_const(0)
    }
    .encode(&mut segment);
    size.encode(&mut segment);
    head.push(SectionId::Data as u8);
    (segment.len() as u64 + size).encode(&mut head);

    let mut file = File::create(path)?;
    file.write_all(&[head, segment].concat())?;
    file.seek(SeekFrom::Current(*size as i64))?;
    Ok(file.write_all(&linking_section(variable))?)
}

fn linking_section(
    Common {
        name,
        size,
        alignment,
        ..
    }: &Common,
) -> Vec<u8> {
    let mut symbols = vec![1, DATA_SYMBOL];
    (SymbolFlags::BINDING_WEAK | SymbolFlags::VISIBILITY_HIDDEN)
        .bits()
        .encode(&mut symbols);
    name.as_str().encode(&mut symbols);
    // Its segment, its offset in that, and its size.
    [0, 0, *size].iter().for_each(|it| it.encode(&mut symbols));

    let mut segments = vec![1];
    format!(".bss.{name}").as_str().encode(&mut segments);
    // Its alignment, and no flags.
    [alignment.ilog2(), 0]
        .iter()
        .for_each(|it| it.encode(&mut segments));

    let mut data = vec![LINKING_VERSION];
    for (kind, subsection) in [(SYMBOL_TABLE, symbols), (SEGMENT_INFO, segments)] {
        data.push(kind);
        subsection.as_slice().encode(&mut data);
    }
    let (mut section, name, data) = (Vec::new(), "linking".into(), data.into());
    CustomSection { name, data }.append_to(&mut section);
    section
}
