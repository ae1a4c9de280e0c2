//! Reads and validates the original module.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;
use rove_abi::Width;
use serde::{Deserialize, Serialize};
use wasmparser::{
    ConstExpr, Data, DataKind, Element, ElementItems, Export, ExternalKind, Global, KnownCustom,
    MemoryType, Name, NameMap, Operator, Parser, Payload, TableType, TypeRef, ValidPayload,
    Validator,
};

use crate::body::{Body, Callee};
use crate::mismatch::Mismatches;
use crate::{Addressing, Import, MemoryLimits, Refusal, ValueType, format, limits};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub params: Vec<ValueType>,
    pub results: Vec<ValueType>,
}

/// The functions with which a thread begins.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Entries {
    pub start: Option<u32>,
    pub main: u32,
    pub thread: Option<u32>,
}

/// A valid module whose whole state can be captured.
#[derive(Default)]
pub struct Module<'a> {
    pub signatures: Vec<Signature>,
    pub imports: Vec<Import>,
    /// The type of each function, imports first.
    pub function_types: Vec<u32>,
    /// The body of each function. That of an import calls the host.
    pub bodies: Vec<Body<'a>>,
    pub width: Width,
    pub memory: MemoryLimits,
    pub tables: Vec<TableType>,
    /// The type of each tag.
    pub tags: Vec<u32>,
    pub globals: Vec<Global<'a>>,
    pub exports: Vec<Export<'a>>,
    pub elements: Vec<Element<'a>>,
    pub data: Vec<Data<'a>>,
    pub entries: Entries,
    pub mismatches: Mismatches,
    pub function_names: HashMap<u32, &'a str>,
    pub global_names: HashMap<u32, &'a str>,
}

impl<'a> Module<'a> {
    pub fn read(wasm: &'a [u8]) -> Result<Module<'a>, Refusal> {
        format::check_container(wasm)?;
        Module::parse(wasm).map_err(|refusal| format::explain(wasm, refusal))
    }

    fn parse(wasm: &'a [u8]) -> Result<Module<'a>, Refusal> {
        let mut module = Module::default();
        let mut validator = Validator::new_with_features(format::SUPPORTED);
        let mut parser = Parser::new(0);
        parser.set_features(format::SUPPORTED);
        let mut code = Vec::new();
        // An object file has imports that would be refused with a less helpful cure.
        let mut sections = Ok(());
        let mut is_object_file = false;
        for payload in parser.parse_all(wasm) {
            let payload = payload?;
            if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
                code.push((function, body));
            }
            is_object_file |=
                matches!(&payload, Payload::CustomSection(s) if s.name() == "linking");
            sections = sections.and_then(|()| module.add(payload));
        }
        if let Err(refusal) = sections.and_then(|()| module.find_entries()) {
            return Err(match is_object_file {
                true => Refusal::ObjectFile,
                false => refusal,
            });
        }
        if module.memory.initial_pages > Addressing::Wide.most_pages() {
            return Err(Refusal::TooMuchMemory);
        }
        if module.mutable_globals().count() > limits::MAX_MUTABLE_GLOBALS {
            return Err(Refusal::TooManyGlobals);
        }

        let defined: Vec<_> = (code.into_par_iter())
            .map(|(function, body)| Body::decode(&module, function, &body))
            .collect();
        let imported = (0..module.imports.len() as u32).map(|i| Ok(Body::of_import(&module, i)));
        module.bodies = imported.chain(defined).collect::<Result<_, _>>()?;
        module.mismatches = Mismatches::of(&module);
        Ok(module)
    }

    fn add(&mut self, payload: Payload<'a>) -> Result<(), Refusal> {
        match payload {
            Payload::TypeSection(types) => {
                for (index, ty) in types.into_iter_err_on_gc_types().enumerate() {
                    let ty = ty?;
                    let convert = |types: &[wasmparser::ValType]| -> Result<_, Refusal> {
                        let place = || format!("function type {index}");
                        types.iter().map(|&ty| capturable(ty, place)).collect()
                    };
                    self.signatures.push(Signature {
                        params: convert(ty.params())?,
                        results: convert(ty.results())?,
                    });
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.add_import(import?)?;
                }
            }
            Payload::FunctionSection(types) => self.function_types.extend(all(types)?),
            Payload::TableSection(tables) => {
                self.tables = all(tables)?.iter().map(|table| table.ty).collect();
                for (index, table) in self.tables.iter().enumerate() {
                    refuse_exceptions(table.element_type.into(), || format!("table {index}"))?;
                }
            }
            Payload::MemorySection(memories) => {
                all(memories)?
                    .into_iter()
                    .for_each(|ty| self.set_memory(ty));
            }
            Payload::TagSection(tags) => {
                self.tags = all(tags)?.iter().map(|tag| tag.func_type_idx).collect();
            }
            Payload::GlobalSection(globals) => {
                self.globals = all(globals)?;
                for (index, global) in self.globals.iter().enumerate() {
                    refuse_exceptions(global.ty.content_type, || format!("global {index}"))?;
                    if global.ty.mutable {
                        capturable(global.ty.content_type, || format!("mutable global {index}"))?;
                    }
                }
            }
            Payload::ExportSection(exports) => self.exports = all(exports)?,
            Payload::StartSection { func, .. } => self.entries.start = Some(func),
            Payload::ElementSection(elements) => self.elements = all(elements)?,
            Payload::DataSection(data) => self.data = all(data)?,
            Payload::CustomSection(section) => {
                // A damaged name section does not make a module invalid.
                if let KnownCustom::Name(names) = section.as_known() {
                    for names in names.into_iter().map_while(Result::ok) {
                        match names {
                            Name::Function(map) => self.function_names = name_map(map),
                            Name::Global(map) => self.global_names = name_map(map),
                            _ => {}
                        }
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The global that is named for closures, in a module whose function pointers have room for them.
    pub fn closure_global(&self) -> Option<u32> {
        let is_named =
            |index: &u32| self.global_names.get(index) == Some(&rove_abi::closure::GLOBAL);
        let mut globals = self.mutable_globals();
        let (global, _) = globals.find(|(index, ty)| *ty == ValueType::I64 && is_named(index))?;
        self.tables.first()?.table64.then_some(global)
    }

    fn add_import(&mut self, import: wasmparser::Import<'a>) -> Result<(), Refusal> {
        let (module, name) = (import.module.to_owned(), import.name.to_owned());
        let kind = match import.ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                let Signature { params, results } = self.signatures[ty as usize].clone();
                self.function_types.push(ty);
                self.imports.push(Import {
                    module,
                    name,
                    params,
                    results,
                });
                return Ok(());
            }
            TypeRef::Memory(ty) => {
                self.set_memory(ty);
                return Ok(());
            }
            TypeRef::Table(_) => "table",
            TypeRef::Global(_) => "global",
            TypeRef::Tag(_) => "exception tag",
        };
        Err(Refusal::Import { kind, module, name })
    }

    fn set_memory(&mut self, ty: MemoryType) {
        self.width = match ty.memory64 {
            true => Width::Bits64,
            false => Width::Bits32,
        };
        self.memory = MemoryLimits {
            initial_pages: ty.initial,
            maximum_pages: ty.maximum,
        };
    }

    fn find_entries(&mut self) -> Result<(), Refusal> {
        let entry = |name, params: &[ValueType], expected| {
            let found = self.export(name, ExternalKind::Func);
            match found.map(|function| self.signature(function)) {
                Some(ty) if ty.params != params || !ty.results.is_empty() => {
                    Err(Refusal::EntryType { name, expected })
                }
                _ => Ok(found),
            }
        };
        self.entries = Entries {
            start: self.entries.start,
            main: entry("_start", &[], "() -> ()")?.ok_or(Refusal::NoStart)?,
            thread: entry(
                "wasi_thread_start",
                &[ValueType::I32, self.pointer()],
                self.width.pick("(i32, i32) -> ()", "(i32, i64) -> ()"),
            )?,
        };
        Ok(())
    }

    /// The type of its addresses.
    pub fn pointer(&self) -> ValueType {
        self.width.pick(ValueType::I32, ValueType::I64)
    }

    /// The type of an index into its first table.
    pub fn slot_type(&self) -> ValueType {
        match self.tables.first() {
            Some(table) if table.table64 => ValueType::I64,
            _ => ValueType::I32,
        }
    }

    pub fn export(&self, name: &str, kind: ExternalKind) -> Option<u32> {
        let found = self.exports.iter().find(|export| export.name == name)?;
        (found.kind == kind).then_some(found.index)
    }

    pub fn signature(&self, function: u32) -> &Signature {
        &self.signatures[self.function_types[function as usize] as usize]
    }

    pub fn results(&self, callee: Callee) -> &[ValueType] {
        match callee {
            Callee::Function(function) => &self.signature(function).results,
            Callee::Indirect(ty) => &self.signatures[ty as usize].results,
        }
    }

    pub fn payload(&self, tag: u32) -> &[ValueType] {
        &self.signatures[self.tags[tag as usize] as usize].params
    }

    /// Whether an exception of this tag fits into a [`crate::Value::Exception`].
    pub fn can_hold(&self, tag: u32) -> bool {
        let bytes: u32 = self.payload(tag).iter().map(|ty| ty.bytes()).sum();
        bytes <= limits::MAX_HELD_PAYLOAD_BYTES
    }

    pub fn held_tags(&self) -> impl Iterator<Item = u32> + '_ {
        (0..self.tags.len() as u32).filter(|&tag| self.can_hold(tag))
    }

    pub fn mutable_globals(&self) -> impl Iterator<Item = (u32, ValueType)> + '_ {
        let mutable = (0..).zip(&self.globals).filter(|(_, g)| g.ty.mutable);
        mutable.filter_map(|(index, global)| Some((index, ValueType::of(global.ty.content_type)?)))
    }

    pub fn is_passive(&self, segment: u32) -> bool {
        matches!(self.data[segment as usize].kind, DataKind::Passive)
    }

    pub fn passive_data(&self) -> impl Iterator<Item = u32> + '_ {
        (0..self.data.len() as u32).filter(|&segment| self.is_passive(segment))
    }

    /// The functions that a table can hold.
    pub fn address_taken(&self) -> BTreeSet<u32> {
        let mut functions = BTreeSet::new();
        for element in &self.elements {
            match element.items.clone() {
                ElementItems::Functions(items) => functions.extend(items.into_iter().flatten()),
                ElementItems::Expressions(_, items) => {
                    for item in items.into_iter().flatten() {
                        if let Some(Operator::RefFunc { function_index }) = sole_operator(&item) {
                            functions.insert(function_index);
                        }
                    }
                }
            }
        }
        functions
    }
}

/// The instruction of a constant expression that has only one.
fn sole_operator<'a>(expression: &ConstExpr<'a>) -> Option<Operator<'a>> {
    let mut reader = expression.get_operators_reader();
    let operator = reader.read().ok()?;
    reader.is_end_then_eof().then_some(operator)
}

pub fn constant(expression: &ConstExpr) -> Option<u64> {
    match sole_operator(expression)? {
        Operator::I32Const { value } => Some((value as u32).into()),
        Operator::I64Const { value } => Some(value as u64),
        _ => None,
    }
}

pub fn capturable(
    ty: wasmparser::ValType,
    place: impl Fn() -> String,
) -> Result<ValueType, Refusal> {
    ValueType::of(ty).ok_or_else(|| reference(ty, place()))
}

fn refuse_exceptions(ty: wasmparser::ValType, place: impl Fn() -> String) -> Result<(), Refusal> {
    match ValueType::of(ty) {
        Some(ValueType::Exception) => Err(reference(ty, place())),
        _ => Ok(()),
    }
}

fn reference(ty: wasmparser::ValType, place: String) -> Refusal {
    let ty = ty.to_string();
    Refusal::Reference { place, ty }
}

fn all<T>(items: impl IntoIterator<Item = wasmparser::Result<T>>) -> wasmparser::Result<Vec<T>> {
    items.into_iter().collect()
}

fn name_map(map: NameMap<'_>) -> HashMap<u32, &str> {
    let names = map.into_iter().map_while(Result::ok);
    names.map(|naming| (naming.index, naming.name)).collect()
}
