//! Validates a function and turns it into a [`Body`].

use rove_abi::Width;
use wasmparser::{
    BlockType, FuncToValidate, FuncValidator, FunctionBody, Operator, OperatorsReader,
    ValidatorResources,
};

use crate::body::{Body, Callee, Catch, Construct, ConstructKind, Kind, Label, Repeatable, Stack};
use crate::module::{Module, capturable};
use crate::{Refusal, ValueType, limits};

struct Decoder<'m, 'a> {
    module: &'m Module<'a>,
    function: u32,
    validator: FuncValidator<ValidatorResources>,
    body: Body<'a>,
    /// The constructs that are open, not counting those in dead code.
    open: Vec<Label>,
    waiting_operands: usize,
    /// Reported last, since a change to a table that follows is the better explanation.
    reference: Option<Refusal>,
}

impl<'a> Body<'a> {
    pub fn decode(
        module: &Module<'a>,
        function: FuncToValidate<ValidatorResources>,
        code: &FunctionBody<'a>,
    ) -> Result<Body<'a>, Refusal> {
        let mut decoder = Decoder {
            module,
            function: function.index,
            body: Body::begin(module, function.index, code.as_bytes()),
            validator: function.into_validator(Default::default()),
            open: vec![0],
            waiting_operands: 0,
            reference: None,
        };
        let mut reader = code.get_binary_reader();
        decoder.validator.read_locals(&mut reader)?;
        let declared = decoder.body.locals.len() as u32..decoder.validator.len_locals();
        for ty in declared.filter_map(|index| decoder.validator.get_local_type(index)) {
            decoder.body.locals.push(decoder.capturable(ty)?);
        }
        let base = code.range().start;
        decoder.body.start = base;
        let mut reader = OperatorsReader::new(reader);
        while !reader.eof() {
            let (operator, offset) = reader.read_with_offset()?;
            if let Some(kind) = decoder.step(&operator, offset)? {
                let end = reader.original_position();
                let height = decoder.validator.operand_stack_height();
                (decoder.body).push((offset - base) as u32..(end - base) as u32, kind, height);
            }
        }
        reader.finish()?;
        decoder.reference.map_or(Ok(decoder.body), Err)
    }
}

impl Decoder<'_, '_> {
    /// Validates an instruction, and classifies it unless it is dead.
    fn step(&mut self, operator: &Operator, offset: usize) -> Result<Option<Kind>, Refusal> {
        use Operator::*;
        let closes = matches!(operator, End | Else);
        let is_live = self.validator.control_stack_height() as usize == self.open.len()
            && (self.validator.get_control_frame(0)).is_some_and(|it| closes || !it.unreachable);
        let may_be_site = matches!(
            operator,
            Block { .. }
                | Loop { .. }
                | If { .. }
                | TryTable { .. }
                | Call { .. }
                | CallIndirect { .. }
                | MemoryCopy { .. }
                | MemoryFill { .. }
                | MemoryGrow { .. }
                | MemoryAtomicWait32 { .. }
                | MemoryAtomicWait64 { .. }
        );
        let stack = match is_live && may_be_site {
            true => self.stack()?,
            false => Vec::new(),
        };
        self.validator.op(offset, operator)?;
        if !is_live {
            return Ok(None);
        }
        if let Some(Some(ty)) = self.validator.get_operand_type(0) {
            self.reference = self.reference.take().or(self.capturable(ty).err());
        }
        self.classify(operator, stack).map(Some)
    }

    fn classify(&mut self, operator: &Operator, stack: Vec<ValueType>) -> Result<Kind, Refusal> {
        use Operator::*;
        let function = self.function;
        let changes_table = |instruction| Refusal::TableMutation {
            function,
            instruction,
        };
        Ok(match *operator {
            I32Const { value } => Kind::Const(value.into()),
            I64Const { value } => Kind::Const(value),
            LocalGet { local_index } => Kind::LocalGet(local_index),
            LocalSet { local_index } | LocalTee { local_index } => Kind::LocalSet(local_index),
            GlobalSet { global_index } => Kind::GlobalSet(global_index),

            Block { blockty } => self.open(ConstructKind::Block, blockty, stack),
            Loop { blockty } => self.open(ConstructKind::Loop, blockty, stack),
            If { blockty } => self.open(ConstructKind::If, blockty, without(stack, 1).into()),
            TryTable { ref try_table } => {
                let catches = self.catches(&try_table.catches)?;
                self.open(ConstructKind::Try(catches), try_table.ty, stack)
            }
            Else => Kind::Else(self.label(0)),
            End => Kind::End(self.open.pop().expect("the validator matches ends")),
            Br { relative_depth } => Kind::Br(self.label(relative_depth)),
            BrIf { relative_depth } => Kind::BrIf(self.label(relative_depth)),
            BrTable { ref targets } => {
                let depths = targets.targets().flatten().chain([targets.default()]);
                Kind::BrTable(depths.map(|depth| self.label(depth)).collect())
            }
            Return | Unreachable => Kind::Leave,

            Call { function_index } => {
                let arguments = self.module.signature(function_index).params.len();
                Kind::Call(Callee::Function(function_index), without(stack, arguments))
            }
            CallIndirect { type_index, .. } => {
                let arguments = self.module.signatures[type_index as usize].params.len();
                Kind::Call(Callee::Indirect(type_index), without(stack, arguments + 1))
            }
            ReturnCall { function_index } => Kind::TailCall(Callee::Function(function_index)),
            ReturnCallIndirect { type_index, .. } => Kind::TailCall(Callee::Indirect(type_index)),

            MemoryCopy { .. } => Kind::Repeatable(Repeatable::Copy, stack.into()),
            MemoryFill { .. } => Kind::Repeatable(Repeatable::Fill, stack.into()),
            MemoryGrow { .. } if self.module.width == Width::Bits64 => {
                Kind::Repeatable(Repeatable::Grow, stack.into())
            }
            MemoryAtomicWait32 { memarg } => {
                let offset = memarg.offset;
                Kind::Repeatable(Repeatable::Wait32 { offset }, stack.into())
            }
            MemoryAtomicWait64 { memarg } => {
                let offset = memarg.offset;
                Kind::Repeatable(Repeatable::Wait64 { offset }, stack.into())
            }
            MemoryAtomicNotify { memarg } => Kind::Notify {
                offset: memarg.offset,
            },
            MemoryInit { data_index, .. } => Kind::MemoryInit(data_index),
            DataDrop { data_index } => Kind::DataDrop(data_index),

            Throw { .. } => Kind::Throw,
            ThrowRef => Kind::ThrowRef,
            // A function with other references is refused.
            RefNull { .. } => Kind::NullException,
            RefIsNull => Kind::IsNullException,
            TypedSelect { ty } if ty.is_reference_type() => Kind::SelectException,

            TableSet { .. } => return Err(changes_table("table.set")),
            TableGrow { .. } => return Err(changes_table("table.grow")),
            TableFill { .. } => return Err(changes_table("table.fill")),
            TableCopy { .. } => return Err(changes_table("table.copy")),
            TableInit { .. } => return Err(changes_table("table.init")),
            _ => Kind::Plain,
        })
    }

    fn open(&mut self, kind: ConstructKind, ty: BlockType, stack: Vec<ValueType>) -> Kind {
        let params = match ty {
            BlockType::FuncType(ty) => self.module.signatures[ty as usize].params.len(),
            _ => 0,
        };
        let label = self.body.constructs.len();
        self.open.push(label);
        self.body.constructs.push(Construct {
            kind,
            ty,
            open: self.body.ops.len(),
            end: 0,
            has_else: false,
            height: stack.len() - params,
            stack: stack.into(),
        });
        Kind::Open(label)
    }

    /// Spells `catch_all_ref` out for each tag, since only a tag's own catch gives the payload.
    fn catches(&self, clauses: &[wasmparser::Catch]) -> Result<Vec<Catch>, Refusal> {
        let mut catches = Vec::new();
        for &clause in clauses {
            let (tags, passes_payload, passes_exception, depth) = match clause {
                wasmparser::Catch::One { tag, label } => (vec![Some(tag)], true, false, label),
                wasmparser::Catch::OneRef { tag, label } => (vec![Some(tag)], true, true, label),
                wasmparser::Catch::All { label } => (vec![None], false, false, label),
                wasmparser::Catch::AllRef { label } => {
                    let every_tag = (0..self.module.tags.len() as u32).map(Some);
                    (every_tag.collect(), false, true, label)
                }
            };
            for tag in tags {
                if let Some(tag) = tag.filter(|&tag| passes_exception && !self.module.can_hold(tag))
                {
                    let function = self.function;
                    return Err(Refusal::LargeException { function, tag });
                }
                catches.push(Catch {
                    tag,
                    passes_payload,
                    passes_exception,
                    label: self.label(depth),
                });
            }
            if matches!(clause, wasmparser::Catch::AllRef { .. }) {
                break;
            }
        }
        Ok(catches)
    }

    fn label(&self, depth: u32) -> Label {
        self.open[self.open.len() - 1 - depth as usize]
    }

    fn stack(&mut self) -> Result<Vec<ValueType>, Refusal> {
        let height = self.validator.operand_stack_height() as usize;
        self.waiting_operands += height;
        if self.waiting_operands > limits::MAX_WAITING_OPERANDS {
            return Err(Refusal::FunctionTooLarge {
                function: self.function,
                what: "operands that wait for calls and blocks",
                limit: limits::MAX_WAITING_OPERANDS,
            });
        }
        // Only dead code has operands of unknown type.
        let depths = (0..height).rev();
        let types = depths.filter_map(|depth| self.validator.get_operand_type(depth).flatten());
        types.map(|ty| self.capturable(ty)).collect()
    }

    fn capturable(&self, ty: wasmparser::ValType) -> Result<ValueType, Refusal> {
        capturable(ty, || format!("function {}", self.function))
    }
}

fn without(mut stack: Vec<ValueType>, count: usize) -> Stack {
    stack.truncate(stack.len() - count);
    stack.into()
}
