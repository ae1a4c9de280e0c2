//! Makes any module call `test.tick` at each function entry and loop header, so that a test can
//! ask for a pause at the Nth of them. `tick` never blocks, so it adds no site.

use std::convert::Infallible;

use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{
    BlockType, CodeSection, EntityType, ImportSection, Instruction, Module, TypeSection, ValType,
};
use wasmparser::{FunctionBody, ImportSectionReader, Operator, Parser, TypeSectionReader};

/// The module must have types and imports already. It traps when its ticks are used up.
pub fn with_ticks(wasm: &[u8]) -> Vec<u8> {
    let mut module = Module::new();
    (Ticks { ty: 0 }.parse_core_module(&mut module, Parser::new(0), wasm)).unwrap();
    module.finish()
}

struct Ticks {
    ty: u32,
}

const TICK: [Instruction; 4] = [
    Instruction::Call(0),
    Instruction::If(BlockType::Empty),
    Instruction::Unreachable,
    Instruction::End,
];

impl Reencode for Ticks {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Result<u32, Error> {
        Ok(function + 1)
    }

    fn parse_type_section(
        &mut self,
        types: &mut TypeSection,
        section: TypeSectionReader,
    ) -> Result<(), Error> {
        utils::parse_type_section(self, types, section)?;
        self.ty = types.len();
        types.ty().function([], [ValType::I32]);
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: ImportSectionReader,
    ) -> Result<(), Error> {
        imports.import("test", "tick", EntityType::Function(self.ty));
        utils::parse_import_section(self, imports, section)
    }

    fn parse_function_body(
        &mut self,
        code: &mut CodeSection,
        body: FunctionBody,
    ) -> Result<(), Error> {
        let mut function = self.new_function_with_parsed_locals(&body)?;
        let mut needs_tick = true;
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            for instruction in TICK.iter().filter(|_| needs_tick) {
                function.instruction(instruction);
            }
            needs_tick = matches!(operator, Operator::Loop { .. });
            function.instruction(&self.instruction(operator)?);
        }
        code.function(&function);
        Ok(())
    }
}
