//! Puts the rewritten module together, section by section.

use std::convert::Infallible;

use rayon::prelude::*;
use rove_abi::limits::PAGE_BYTES;
use rove_abi::threads::{Instructions, REWRITTEN};
use rove_abi::{ValueType, Width};
use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{
    BranchHints, CodeSection, ConstExpr, DataCountSection, DataSection, ElementSection, EntityType,
    ExportKind, ExportSection, FunctionSection, GlobalSection, GlobalType, ImportSection,
    MemorySection, MemoryType, NameMap, NameSection, TableSection, TagKind, TagSection, TagType,
    TypeSection, ValType,
};

use crate::code::{Finished, Origin};
use crate::module::Module;
use crate::symbols::{AddedGlobal, CONTROL_MEMORY, Helper, Symbols};
use crate::{Addressing, Layout, Refusal, Rewritten, abi, emit, runtime};

const VALID: &str = "the module is valid";

/// A function that the rewritten module defines.
struct Defined {
    name: String,
    ty: u32,
    code: Finished,
}

/// Also gives the origins of the code of each function that the original defines.
pub fn module(
    module: &Module,
    sites: &[Vec<usize>],
    addressing: Addressing,
) -> Result<(Rewritten, Vec<Vec<Origin>>), Refusal> {
    let mut symbols = Symbols::new(module, sites, addressing);
    let own = module.imports.len() as u32..module.bodies.len() as u32;
    let originals: Vec<u32> = own.clone().chain(symbols.wrapped_imports.clone()).collect();
    let rewritten: Vec<_> = (originals.par_iter())
        .map(|&function| emit::function(module, &symbols, function, &sites[function as usize]))
        .collect();

    let mut layout = empty_layout(module);
    let mut functions = Vec::new();
    for (function, rewritten) in originals.into_iter().zip(rewritten) {
        let (code, frames) = rewritten?;
        if !frames.sites.is_empty() {
            layout.functions.insert(function, frames);
        }
        let ty = module.function_types[function as usize];
        let name = function_name(module, function);
        functions.push(Defined { name, ty, code });
    }
    let resumable: Vec<u32> = layout.functions.keys().copied().collect();
    for runtime::Added { name, ty, code } in runtime::functions(module, &symbols, &resumable) {
        let ty = symbols.add_type(ty);
        functions.push(Defined { name, ty, code });
    }
    let wasm = sections(module, &mut symbols, &functions);
    let origins = functions
        .into_iter()
        .take(own.len())
        .map(|it| it.code.origins);
    Ok((Rewritten { wasm, layout }, origins.collect()))
}

fn empty_layout(module: &Module) -> Layout {
    let mut ops = module.bodies.iter().flat_map(|body| &body.ops);
    Layout {
        functions: Default::default(),
        signatures: module.signatures.clone(),
        function_types: module.function_types.clone(),
        globals: runtime::global_slots(module),
        passive_data: module.passive_data().collect(),
        held_tags: module.held_tags().collect(),
        entries: module.entries,
        adapts_calls: !module.mismatches.calls.is_empty(),
        has_tail_calls: ops.any(|op| matches!(op.kind, crate::body::Kind::TailCall(_))),
    }
}

/// Backtraces show these names, so a function without one gets its original index.
fn function_name(module: &Module, function: u32) -> String {
    let import = module.imports.get(function as usize);
    match (import, module.function_names.get(&function)) {
        (Some(import), _) => import.name.clone(),
        (None, Some(&name)) => name.to_owned(),
        (None, None) => format!("function {function}"),
    }
}

fn sections(module: &Module, symbols: &mut Symbols, functions: &[Defined]) -> Vec<u8> {
    let imports = imports(module, symbols);
    let mut types = TypeSection::new();
    for (params, results) in &symbols.types {
        types.ty().function(params.clone(), results.clone());
    }
    let mut function_types = FunctionSection::new();
    let mut code = CodeSection::new();
    let mut hints = BranchHints::new();
    let mut function_names = NameMap::new();
    for (index, function) in (symbols.first_defined()..).zip(functions) {
        function_types.function(function.ty);
        code.raw(&function.code.body);
        if !function.code.hints.is_empty() {
            hints.function_hints(index, function.code.hints.iter().copied());
        }
        function_names.append(index, &function.name);
    }
    let mut names = NameSection::new();
    names.functions(&function_names);

    let mut renumber = Renumber(symbols);
    let mut tables = TableSection::new();
    for &table in &module.tables {
        tables.table(renumber.table_type(table).expect(VALID));
    }
    let mut elements = ElementSection::new();
    for element in module.elements.iter().cloned() {
        renumber.parse_element(&mut elements, element).expect(VALID);
    }
    let mut memories = MemorySection::new();
    let control_pages = abi::CONTROL_BYTES as u64 / PAGE_BYTES;
    memories.memory(memory_type(control_pages, control_pages));
    let mut tags = TagSection::new();
    for &func_type_idx in &module.tags {
        let kind = TagKind::Exception;
        tags.tag(TagType {
            kind,
            func_type_idx,
        });
    }
    let mut data = DataSection::new();
    for bytes in module.data.iter().map(|it| it.data).chain([&[][..]]) {
        data.passive(bytes.iter().copied());
    }

    let mut out = wasm_encoder::Module::new();
    out.section(&types).section(&imports);
    out.section(&function_types).section(&tables);
    out.section(&memories).section(&tags);
    out.section(&globals(module, symbols));
    out.section(&exports(module, symbols)).section(&elements);
    out.section(&DataCountSection { count: data.len() });
    out.section(&hints).section(&code);
    out.section(&data).section(&names);
    out.finish()
}

fn imports(module: &Module, symbols: &mut Symbols) -> ImportSection {
    use ValType::{I32, I64};
    let mut section = ImportSection::new();
    for (import, &ty) in module.imports.iter().zip(&module.function_types) {
        section.import(&import.module, &import.name, EntityType::Function(ty));
    }
    for import in Instructions {
        let value_type = |ty| if ty == ValueType::I64 { I64 } else { I32 };
        let params = import.params(module.width).map(value_type).collect();
        let results = Vec::from_iter(import.result(module.width).map(value_type));
        let ty = symbols.add_type((params, results));
        section.import(import.module, import.name, EntityType::Function(ty));
    }
    let addressing = symbols.memory.addressing;
    let memory = MemoryType {
        memory64: addressing == Addressing::Wide,
        shared: true,
        ..memory_type(module.memory.initial_pages, addressing.most_pages())
    };
    section.import(REWRITTEN, abi::MEMORY, memory);
    section
}

fn globals(module: &Module, symbols: &Symbols) -> GlobalSection {
    let mut section = GlobalSection::new();
    for global in module.globals.iter().cloned() {
        (Renumber(symbols).parse_global(&mut section, global)).expect(VALID);
    }
    let mutable = |val_type| GlobalType {
        val_type,
        mutable: true,
        shared: false,
    };
    // In the order of `AddedGlobal`.
    for bound in [0, -1] {
        let value = match module.width {
            Width::Bits32 => ConstExpr::i32_const(bound),
            Width::Bits64 => ConstExpr::i64_const(bound.into()),
        };
        section.global(mutable(module.pointer().lowered()), &value);
    }
    for _ in [AddedGlobal::Cursor, AddedGlobal::Frame] {
        section.global(mutable(ValType::I32), &ConstExpr::i32_const(0));
    }
    if !module.tags.is_empty() {
        let null = ConstExpr::ref_null(runtime::EXCEPTION);
        section.global(mutable(ValType::EXNREF), &null);
    }
    section
}

fn exports(module: &Module, symbols: &Symbols) -> ExportSection {
    let mut section = ExportSection::new();
    section.export(abi::CONTROL_MEMORY, ExportKind::Memory, CONTROL_MEMORY);
    let thread = (module.entries.thread).map(|_| (abi::RUN_THREAD, Helper::RunThread));
    let functions = [
        (abi::RUN_MAIN, Helper::RunMain),
        (abi::RESUME, Helper::Resume),
        (abi::SAVE_GLOBALS, Helper::SaveGlobals),
        (abi::LOAD_GLOBALS, Helper::LoadGlobals),
    ];
    for (name, helper) in functions.into_iter().chain(thread) {
        section.export(name, ExportKind::Func, symbols.helper(helper));
    }
    for (name, global) in [
        (abi::STACK_LOW, AddedGlobal::StackLow),
        (abi::STACK_HIGH, AddedGlobal::StackHigh),
    ] {
        section.export(name, ExportKind::Global, symbols.global(global));
    }
    section
}

fn memory_type(minimum: u64, maximum: u64) -> MemoryType {
    MemoryType {
        minimum,
        maximum: Some(maximum),
        memory64: false,
        shared: false,
        page_size_log2: None,
    }
}

/// Copies a section, with the new indices of functions.
struct Renumber<'s>(&'s Symbols);

impl Reencode for Renumber<'_> {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Result<u32, reencode::Error> {
        Ok(self.0.function(function))
    }
}
