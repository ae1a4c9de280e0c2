//! What a linked module shows about itself, and the one change that we make to it.

use std::ops::Range;

use anyhow::Result;
use wasmparser::{FunctionBody, KnownCustom, Name, Operator, Parser, Payload};

pub struct Module<'a> {
    pub function_names: Vec<&'a str>,
    /// The lengths, as encoded operands, of the fills with which the start function zeroes `.bss`.
    zeroing_lengths: Vec<Range<usize>>,
}

impl<'a> Module<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut module = Module {
            function_names: Vec::new(),
            zeroing_lengths: Vec::new(),
        };
        let (mut next_function, mut start) = (0, None);
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        next_function +=
                            u32::from(matches!(import?.ty, wasmparser::TypeRef::Func(_)));
                    }
                }
                Payload::StartSection { func, .. } => start = Some(func),
                Payload::CodeSectionEntry(body) => {
                    if start == Some(next_function) {
                        module.zeroing_lengths = zeroing_lengths(&body)?;
                    }
                    next_function += 1;
                }
                Payload::CustomSection(section) => {
                    let KnownCustom::Name(subsections) = section.as_known() else {
                        continue;
                    };
                    for subsection in subsections {
                        let Name::Function(names) = subsection? else {
                            continue;
                        };
                        for naming in names {
                            module.function_names.push(naming?.name);
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(module)
    }
}

/// Stops the module from zeroing its static arrays at the start.
///
/// wasm-ld cannot know that an imported memory is new, so it writes to every page of them. A program
/// with arrays sized for the largest problem would wait seconds for gigabytes that it never uses.
pub fn skip_zeroing(bytes: &mut [u8]) -> Result<()> {
    for length in Module::parse(bytes)?.zeroing_lengths {
        // Zero in as many bytes, so that nothing moves and the debug information stays right.
        bytes[length.clone()].fill(0x80);
        bytes[length.end - 1] = 0;
    }
    Ok(())
}

fn zeroing_lengths(body: &FunctionBody) -> Result<Vec<Range<usize>>> {
    let operators: Vec<_> = body
        .get_operators_reader()?
        .into_iter_with_offsets()
        .collect::<Result<_, _>>()?;
    let lengths = operators.windows(3).filter_map(|window| match window {
        [
            (Operator::I32Const { value: 0 }, _),
            (Operator::I32Const { .. } | Operator::I64Const { .. }, length),
            (Operator::MemoryFill { .. }, fill),
        ] => Some(length + 1..*fill),
        _ => None,
    });
    Ok(lengths.collect())
}
