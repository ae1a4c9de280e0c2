//! Seeded wasm-smith modules, made into commands that call each of their functions.

use std::collections::BTreeSet;
use std::convert::Infallible;

use arbitrary::Unstructured;
use rove_abi::Width;
use rove_differential::{End, Host, with_deep_stack};
use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{
    BlockType, Catch, CodeSection, ExportKind, ExportSection, Function, FunctionSection,
    ImportSection, InstructionSink, MemArg, MemorySection, MemoryType, Module, SectionId,
    TypeSection, ValType,
};
use wasm_smith::{Config, InstructionKind, InstructionKinds, MemoryOffsetChoices};
use wasmparser::types::Types;
use wasmparser::{FunctionBody, Operator, Parser, Payload};

use crate::compare::{Comparison, Coverage};
use crate::instrument::with_ticks;

const TICKS: u64 = 300;

#[test]
fn modules_that_cannot_trap_agree() {
    let (coverage, proposals) = compare_seeds(0..120, true, Width::Bits32);
    assert!(coverage.restores > 3000, "{coverage:?}");
    assert!(coverage.deepest > 20, "{coverage:?}");
    assert!(coverage.with_operands > 500, "{coverage:?}");
    assert!(coverage.with_vectors > 100, "{coverage:?}");
    for proposal in ["simd", "exceptions", "tail_call"] {
        assert!(proposals.contains(proposal), "{proposals:?}");
    }
}

#[test]
fn modules_with_atomics_bulk_memory_and_traps_agree() {
    let (coverage, proposals) = compare_seeds(1000..1120, false, Width::Bits32);
    assert!(coverage.restores > 1000, "{coverage:?}");
    for proposal in ["threads", "bulk_memory"] {
        assert!(proposals.contains(proposal), "{proposals:?}");
    }
}

#[test]
fn modules_of_64_bits_agree_in_both_forms() {
    for (seeds, no_traps, proposal) in [(2000..2040, true, "simd"), (3000..3060, false, "threads")]
    {
        let (coverage, proposals) = compare_seeds(seeds, no_traps, Width::Bits64);
        assert!(coverage.restores > 500, "{coverage:?}");
        assert!(proposals.contains(proposal), "{proposals:?}");
    }
}

fn compare_seeds(
    seeds: std::ops::Range<u64>,
    no_traps: bool,
    width: Width,
) -> (Coverage, BTreeSet<&'static str>) {
    let new_host = || {
        let mut host = Host::default();
        host.tick_limit = Some(TICKS);
        host
    };
    with_deep_stack(|| {
        let (mut coverage, mut proposals) = (Coverage::default(), BTreeSet::new());
        for seed in seeds {
            let wasm = with_ticks(&as_command(&generate(seed, no_traps, width), seed));
            let name = format!("seed {seed}");
            let comparison = Comparison::new(&name, &wasm, &new_host);
            assert_ne!(comparison.expected.end, End::StackOverflow);
            comparison.check(8, 16, &mut coverage);
            proposals.extend(proposals_of(&wasm));
        }
        (coverage, proposals)
    })
}

fn generate(seed: u64, no_traps: bool, width: Width) -> Vec<u8> {
    use InstructionKind::{Control, Memory, Numeric, Parametric, Variable, Vector};
    // Half of the modules leave out the hundreds of vector instructions, to get more control flow.
    let kinds = [Control, Memory, Numeric, Parametric, Variable, Vector];
    let config = Config {
        allowed_instructions: InstructionKinds::new(&kinds[..5 + seed as usize % 2]),
        disallow_traps: no_traps,
        threads_enabled: !no_traps,
        gc_enabled: false,
        reference_types_enabled: false,
        memory64_enabled: width == Width::Bits64,
        max_imports: 0,
        max_exports: 0,
        min_types: 4,
        max_types: 10,
        min_funcs: 6,
        max_funcs: 12,
        max_tags: 3,
        max_globals: 6,
        min_memories: 1,
        max_memory32_bytes: 2 << 16,
        max_memory64_bytes: 2 << 16,
        memory_offset_choices: MemoryOffsetChoices(98, 1, 1),
        max_data_segments: 3,
        max_element_segments: if no_traps { 3 } else { 0 },
        max_table_elements: 20,
        max_instructions: 150,
        ..Config::default()
    };
    let mut random = fastrand::Rng::with_seed(seed);
    // wasm-smith chooses the memory's width at random.
    loop {
        // A body ends at a zero byte, and its length is decided by the first ones.
        let bytes: Vec<u8> = (0..40_000).map(|_| random.u8(1..)).collect();
        let module = wasm_smith::Module::new(config.clone(), &mut Unstructured::new(&bytes));
        let wasm = module.unwrap().to_bytes();
        if is_64(&wasmparser::validate(&wasm).unwrap()) == config.memory64_enabled {
            return wasm;
        }
    }
}

fn is_64(types: &Types) -> bool {
    types.as_ref().memory_at(0).memory64
}

fn proposals_of(wasm: &[u8]) -> BTreeSet<&'static str> {
    macro_rules! proposal {
        ($(@$proposal:ident $op:ident $({ $($field:tt)* })? => $visit:ident ($($arity:tt)*))*) => {
            |operator: Operator| match operator {
                $(Operator::$op { .. } => stringify!($proposal),)*
                _ => "unknown",
            }
        };
    }
    let proposal = wasmparser::for_each_operator!(proposal);
    let mut proposals = BTreeSet::new();
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::CodeSectionEntry(body) = payload.unwrap() {
            let operators = body.get_operators_reader().unwrap().into_iter();
            proposals.extend(operators.flatten().map(proposal));
        }
    }
    proposals
}

/// Imports the memory, keeps waits from waiting, and adds a `_start` that calls every function
/// and stores the results and the globals.
fn as_command(wasm: &[u8], seed: u64) -> Vec<u8> {
    let mut command = Command {
        types: wasmparser::validate(wasm).unwrap(),
        random: fastrand::Rng::with_seed(seed),
        start_type: 0,
    };
    let mut module = Module::new();
    (command.parse_core_module(&mut module, Parser::new(0), wasm)).unwrap();
    module.finish()
}

struct Command {
    types: Types,
    random: fastrand::Rng,
    start_type: u32,
}

impl Command {
    fn imports(&self) -> ImportSection {
        let memory = MemoryType {
            minimum: 2,
            maximum: Some(3),
            memory64: is_64(&self.types),
            shared: true,
            page_size_log2: None,
        };
        ImportSection::new().import("env", "memory", memory).clone()
    }

    fn exports(&self) -> ExportSection {
        let start = self.types.as_ref().function_count();
        (ExportSection::new().export("_start", ExportKind::Func, start)).clone()
    }

    fn start(&mut self) -> Function {
        use ValType::{F32, F64, I32, I64, V128};
        let mut start = Function::new_with_locals_types([I32, I64, F32, F64, V128]);
        let (types, mut ops) = (self.types.as_ref(), start.instructions());
        let (mut address, is_64) = (0, is_64(&self.types));
        let mut functions: Vec<u32> = (0..types.function_count()).collect();
        self.random.shuffle(&mut functions);
        for function in functions {
            let ty = types[types.core_function_at(function)].unwrap_func();
            ops.block(BlockType::Empty);
            ops.try_table(BlockType::Empty, [Catch::All { label: 0 }]);
            for param in ty.params() {
                let value = self.random.u8(..4) * 8;
                match param {
                    wasmparser::ValType::I32 => ops.i32_const(value.into()),
                    wasmparser::ValType::I64 => ops.i64_const(value.into()),
                    wasmparser::ValType::F32 => ops.f32_const(f32::from(value).into()),
                    wasmparser::ValType::F64 => ops.f64_const(f64::from(value).into()),
                    _ => ops.v128_const(self.random.i128(..)),
                };
            }
            ops.call(function);
            for &result in ty.results().iter().rev() {
                store(&mut ops, result, &mut address, is_64);
            }
            ops.end().end();
            for global in 0..types.global_count() {
                ops.global_get(global);
                store(
                    &mut ops,
                    types.global_at(global).content_type,
                    &mut address,
                    is_64,
                );
            }
        }
        ops.end();
        start
    }
}

fn store(ops: &mut InstructionSink, ty: wasmparser::ValType, address: &mut u64, is_64: bool) {
    use wasmparser::ValType::{F32, F64, I32, I64, V128};
    *address += 16;
    let at = MemArg {
        offset: *address,
        align: 0,
        memory_index: 0,
    };
    let local = [I32, I64, F32, F64, V128].iter().position(|&it| it == ty);
    let local = local.unwrap() as u32;
    ops.local_set(local).i32_const(0);
    if is_64 {
        ops.i64_extend_i32_u();
    }
    ops.local_get(local);
    match ty {
        I32 => ops.i32_store(at),
        I64 => ops.i64_store(at),
        F32 => ops.f32_store(at),
        F64 => ops.f64_store(at),
        _ => ops.v128_store(at),
    };
}

impl Reencode for Command {
    type Error = Infallible;

    /// wasm-smith leaves an empty section out, or not, at random.
    fn intersperse_section_hook(
        &mut self,
        module: &mut Module,
        after: Option<SectionId>,
        before: Option<SectionId>,
    ) -> Result<(), Error> {
        use SectionId::{Code, DataCount, Element, Export, Import, Start, Type};
        if after == Some(Type) && before != Some(Import) {
            module.section(&self.imports());
        }
        let follows_exports = |id| matches!(id, Some(Start | Element | DataCount | Code));
        if follows_exports(before) && !follows_exports(after) && after != Some(Export) {
            module.section(&self.exports());
        }
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        section: &mut ImportSection,
        _: wasmparser::ImportSectionReader,
    ) -> Result<(), Error> {
        *section = self.imports();
        Ok(())
    }

    fn parse_export_section(
        &mut self,
        section: &mut ExportSection,
        _: wasmparser::ExportSectionReader,
    ) -> Result<(), Error> {
        *section = self.exports();
        Ok(())
    }

    fn parse_type_section(
        &mut self,
        types: &mut TypeSection,
        section: wasmparser::TypeSectionReader,
    ) -> Result<(), Error> {
        utils::parse_type_section(self, types, section)?;
        self.start_type = types.len();
        types.ty().function([], []);
        Ok(())
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: wasmparser::FunctionSectionReader,
    ) -> Result<(), Error> {
        utils::parse_function_section(self, functions, section)?;
        functions.function(self.start_type);
        Ok(())
    }

    fn parse_memory_section(
        &mut self,
        _: &mut MemorySection,
        _: wasmparser::MemorySectionReader,
    ) -> Result<(), Error> {
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: wasmparser::CodeSectionReader,
    ) -> Result<(), Error> {
        utils::parse_code_section(self, code, section)?;
        code.function(&self.start());
        Ok(())
    }

    fn parse_function_body(
        &mut self,
        code: &mut CodeSection,
        body: FunctionBody,
    ) -> Result<(), Error> {
        use Operator::{MemoryAtomicWait32, MemoryAtomicWait64};
        let mut function = self.new_function_with_parsed_locals(&body)?;
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            if matches!(
                operator,
                MemoryAtomicWait32 { .. } | MemoryAtomicWait64 { .. }
            ) {
                function.instructions().drop().i64_const(0);
            }
            function.instruction(&self.instruction(operator)?);
        }
        code.function(&function);
        Ok(())
    }
}
