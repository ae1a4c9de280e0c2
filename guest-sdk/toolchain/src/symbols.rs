//! An object file's symbols and direct calls, and sending those calls elsewhere.
//!
//! Only the symbol table and the relocations change. No code moves, so debug information stays right.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use wasm_encoder::{Encode, RawSection, Section};
use wasmparser::{
    BinaryReader, FuncType, KnownCustom, Linking, Parser, Payload, RelocSectionReader,
    RelocationType, SymbolFlags, SymbolInfo, TypeRef,
};

const CODE_RELOCATIONS: &str = "reloc.CODE";
/// The kinds of a subsection of `linking`, and of a symbol.
const SYMBOL_TABLE: u8 = 8;
const FUNCTION_SYMBOL: u8 = 0;
const DROP_INSTRUCTION: u8 = 0x1a;

#[derive(Default)]
pub struct Object<'a> {
    /// By their numbers in the symbol table.
    pub functions: BTreeMap<u32, Function<'a>>,
    /// Only those that it defines for other objects too.
    pub variables: Vec<Variable<'a>>,
    pub has_constructors: bool,
    pub bytes: &'a [u8],
    code: &'a [u8],
    relocations: Option<RelocSectionReader<'a>>,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub flags: SymbolFlags,
    pub signature: FuncType,
    index: u32,
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub is_weak: bool,
}

pub struct Call {
    /// Which relocation it is.
    pub number: usize,
    pub symbol: u32,
    pub uses_result: bool,
}

impl Function<'_> {
    pub fn is_defined(&self) -> bool {
        !self.flags.contains(SymbolFlags::UNDEFINED)
    }

    pub fn is_local(&self) -> bool {
        self.flags.contains(SymbolFlags::BINDING_LOCAL)
    }

    pub fn is_weak(&self) -> bool {
        self.flags.contains(SymbolFlags::BINDING_WEAK)
    }
}

impl<'a> Object<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut object = Object {
            bytes,
            ..Object::default()
        };
        let (mut types, mut import_names, mut function_types) = (vec![], vec![], vec![]);
        let mut symbols = Vec::new();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::TypeSection(section) => {
                    types = (section.into_iter_err_on_gc_types()).collect::<Result<_, _>>()?;
                }
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        let import = import?;
                        if let TypeRef::Func(index) = import.ty {
                            import_names.push(import.name);
                            function_types.push(index);
                        }
                    }
                }
                Payload::FunctionSection(section) => {
                    for index in section {
                        function_types.push(index?);
                    }
                }
                Payload::CodeSectionStart { range, .. } => {
                    object.code = bytes.get(range).context("the code is cut short")?;
                }
                Payload::CustomSection(section) => match section.as_known() {
                    KnownCustom::Reloc(reader) if section.name() == CODE_RELOCATIONS => {
                        object.relocations = Some(reader);
                    }
                    KnownCustom::Linking(subsections) => {
                        for subsection in subsections {
                            match subsection? {
                                Linking::SymbolTable(table) => {
                                    symbols = table.into_iter().collect::<Result<_, _>>()?;
                                }
                                Linking::InitFuncs(all) => {
                                    object.has_constructors = all.count() > 0
                                }
                                _ => {}
                            }
                        }
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        let add = |(number, symbol)| {
            match symbol {
                SymbolInfo::Func { flags, index, name } => {
                    let signature = types.get(*function_types.get(index as usize)? as usize)?;
                    let function = Function {
                        name: name.or(import_names.get(index as usize).copied())?,
                        flags,
                        signature: FuncType::clone(signature),
                        index,
                    };
                    object.functions.insert(number, function);
                }
                SymbolInfo::Data {
                    flags,
                    name,
                    symbol: Some(_),
                } if !flags.intersects(SymbolFlags::BINDING_LOCAL | SymbolFlags::ABSOLUTE) => {
                    object.variables.push(Variable {
                        name,
                        is_weak: flags.contains(SymbolFlags::BINDING_WEAK),
                    });
                }
                _ => {}
            }
            Some(())
        };
        ((0..).zip(symbols).try_for_each(add)).context("a symbol refers to nothing")?;
        Ok(object)
    }

    pub fn calls(&self) -> Result<Vec<Call>> {
        let mut calls = Vec::new();
        let relocations = self.relocations.iter().flat_map(|it| it.entries());
        for (number, relocation) in relocations.enumerate() {
            let relocation = relocation?;
            if relocation.ty == RelocationType::FunctionIndexLeb {
                let next = self.code.get(relocation.relocation_range()?.end);
                calls.push(Call {
                    number,
                    symbol: relocation.index,
                    uses_result: next != Some(&DROP_INSTRUCTION),
                });
            }
        }
        Ok(calls)
    }
}

/// Changes to one object.
#[derive(Default)]
pub struct Edit {
    /// The new symbols, encoded.
    symbols: Vec<Vec<u8>>,
    /// For the number of a call, which of the new symbols it is to have.
    calls: BTreeMap<usize, usize>,
}

impl Edit {
    pub fn is_empty(&self) -> bool {
        self.symbols.is_empty()
    }

    /// Lets other objects call a function of this one as `name`.
    pub fn export(&mut self, function: &Function, name: &str) {
        self.add(function, SymbolFlags::empty(), name);
    }

    /// Sends a call of `callee` to the function `name` of another object. Their types must be the same.
    pub fn redirect(&mut self, call: &Call, callee: &Function, name: &str) {
        // A symbol needs a function of the object to give it a type. A weak one yields to the real one.
        let flags = match callee.is_defined() {
            true => SymbolFlags::BINDING_WEAK,
            false => SymbolFlags::UNDEFINED | SymbolFlags::EXPLICIT_NAME,
        };
        let symbol = self.add(callee, flags, name);
        self.calls.insert(call.number, symbol);
    }

    fn add(&mut self, function: &Function, flags: SymbolFlags, name: &str) -> usize {
        let mut symbol = vec![FUNCTION_SYMBOL];
        ((flags | SymbolFlags::VISIBILITY_HIDDEN).bits()).encode(&mut symbol);
        function.index.encode(&mut symbol);
        name.encode(&mut symbol);
        (self.symbols.iter().position(|it| *it == symbol)).unwrap_or_else(|| {
            self.symbols.push(symbol);
            self.symbols.len() - 1
        })
    }

    pub fn apply(&self, object: &[u8]) -> Result<Vec<u8>> {
        let mut edited = wasm_encoder::Module::HEADER.to_vec();
        let mut first_new_symbol = 0;
        for payload in Parser::new(0).parse_all(object) {
            let payload = payload?;
            let Some((id, range)) = payload.as_section() else {
                continue;
            };
            let mut data = object[range].to_vec();
            // The format puts `linking` before all relocations.
            if let Payload::CustomSection(section) = payload {
                let name = &data[..data.len() - section.data().len()];
                match section.as_known() {
                    KnownCustom::Linking(_) => {
                        let (linking, old_count) = self.with_symbols(section.data())?;
                        (data, first_new_symbol) = ([name, &linking].concat(), old_count);
                    }
                    KnownCustom::Reloc(reader) if section.name() == CODE_RELOCATIONS => {
                        data =
                            [name, &self.with_calls(object, &reader, first_new_symbol)?].concat();
                    }
                    _ => {}
                }
            }
            RawSection { id, data: &data }.append_to(&mut edited);
        }
        Ok(edited)
    }

    /// The `linking` section with the new symbols last, and how many it had before.
    fn with_symbols(&self, linking: &[u8]) -> Result<(Vec<u8>, usize)> {
        let mut reader = BinaryReader::new(linking, 0);
        let (mut edited, mut old_count) = (Vec::new(), 0);
        let version = reader.read_var_u32()?;
        version.encode(&mut edited);
        while !reader.eof() {
            let (kind, mut subsection) = (reader.read_u8()?, reader.read_reader()?);
            let (mut count, mut added) = (Vec::new(), Vec::new());
            if kind == SYMBOL_TABLE {
                old_count = subsection.read_var_u32()? as usize;
                (old_count + self.symbols.len()).encode(&mut count);
                added = self.symbols.concat();
            }
            let kept = subsection.read_bytes(subsection.bytes_remaining())?;
            edited.push(kind);
            [&count, kept, &added].concat().encode(&mut edited);
        }
        Ok((edited, old_count))
    }

    fn with_calls(
        &self,
        object: &[u8],
        relocations: &RelocSectionReader,
        first_new_symbol: usize,
    ) -> Result<Vec<u8>> {
        let (mut edited, mut entries) = (Vec::new(), relocations.entries().into_iter());
        relocations.section_index().encode(&mut edited);
        entries.len().encode(&mut edited);
        for number in 0.. {
            let start = entries.original_position();
            let Some(entry) = entries.next().transpose()? else {
                break;
            };
            match self.calls.get(&number) {
                Some(symbol) => {
                    edited.push(entry.ty as u8);
                    entry.offset.encode(&mut edited);
                    (first_new_symbol + symbol).encode(&mut edited);
                }
                None => edited.extend(&object[start..entries.original_position()]),
            }
        }
        Ok(edited)
    }
}
