//! A function of the original module, as the passes see it: without dead code, with labels
//! resolved, and with the types of the operands wherever a site could be.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use wasmparser::{BinaryReader, BlockType, Operator, OperatorsReader};

use crate::module::Module;
use crate::{ValueType, limits};

/// An index into [`Body::constructs`]. 0 is the function itself.
pub type Label = usize;
/// The types of a function's whole operand stack, from the bottom.
pub type Stack = Box<[ValueType]>;

pub struct Body<'a> {
    pub bytes: &'a [u8],
    /// Where they lie in the module.
    pub start: usize,
    /// Parameters first.
    pub locals: Vec<ValueType>,
    /// They begin with `Open(0)`, at offset 0, and end with `End(0)`.
    pub ops: Vec<Op>,
    pub constructs: Vec<Construct>,
}

pub struct Op {
    /// Where the instruction lies in [`Body::bytes`].
    pub bytes: Range<u32>,
    pub kind: Kind,
    /// How many operands the function has after it.
    pub height: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Callee {
    Function(u32),
    /// Through a table, with this type.
    Indirect(u32),
}

pub enum Kind {
    /// Copied as it is.
    Plain,
    /// `i32.const`, sign-extended, or `i64.const`.
    Const(i64),
    LocalGet(u32),
    /// `local.set` or `local.tee`.
    LocalSet(u32),
    GlobalSet(u32),
    Open(Label),
    Else(Label),
    End(Label),
    Br(Label),
    BrIf(Label),
    /// The default comes last.
    BrTable(Box<[Label]>),
    /// `return` or `unreachable`.
    Leave,
    /// With the operands beneath its arguments.
    Call(Callee, Stack),
    TailCall(Callee),
    /// With all operands, its own too.
    Repeatable(Repeatable, Stack),
    Notify {
        offset: u64,
    },
    MemoryInit(u32),
    DataDrop(u32),
    Throw,
    ThrowRef,
    NullException,
    IsNullException,
    SelectException,
}

/// An instruction that may stop half way, and is then executed again.
#[derive(Clone, Copy)]
pub enum Repeatable {
    Copy,
    Fill,
    /// `memory.grow` in a 64-bit module.
    Grow,
    Wait32 {
        offset: u64,
    },
    Wait64 {
        offset: u64,
    },
    /// The whole body of an import.
    Host,
}

pub struct Construct {
    pub kind: ConstructKind,
    pub ty: BlockType,
    /// Indices into [`Body::ops`].
    pub open: usize,
    pub end: usize,
    pub has_else: bool,
    /// The operands on entry, with the parameters but without an `if`'s condition.
    pub stack: Stack,
    /// How many of them lie beneath the parameters.
    pub height: usize,
}

pub enum ConstructKind {
    Function,
    Block,
    Loop,
    If,
    Try(Vec<Catch>),
}

#[derive(Clone, Copy)]
pub struct Catch {
    /// `None` catches every tag.
    pub tag: Option<u32>,
    pub passes_payload: bool,
    pub passes_exception: bool,
    pub label: Label,
}

impl Construct {
    pub fn is_loop(&self) -> bool {
        matches!(self.kind, ConstructKind::Loop)
    }

    pub fn catches(&self) -> &[Catch] {
        match &self.kind {
            ConstructKind::Try(catches) => catches,
            _ => &[],
        }
    }

    pub fn results(&self, module: &Module) -> Vec<ValueType> {
        match self.ty {
            BlockType::Empty => Vec::new(),
            BlockType::Type(ty) => ValueType::of(ty).into_iter().collect(),
            BlockType::FuncType(ty) => module.signatures[ty as usize].results.clone(),
        }
    }
}

impl<'a> Body<'a> {
    /// A body with only its opening.
    pub fn begin(module: &Module, function: u32, bytes: &'a [u8]) -> Body<'a> {
        let mut body = Body {
            bytes,
            start: 0,
            locals: module.signature(function).params.clone(),
            ops: Vec::new(),
            constructs: vec![Construct {
                kind: ConstructKind::Function,
                ty: BlockType::FuncType(module.function_types[function as usize]),
                open: 0,
                end: 0,
                has_else: false,
                stack: Stack::default(),
                height: 0,
            }],
        };
        body.push(0..0, Kind::Open(0), 0);
        body
    }

    /// A body that passes its arguments to the host. Its frame holds them while the host blocks.
    pub fn of_import(module: &Module, function: u32) -> Body<'a> {
        let mut body = Body::begin(module, function, &[]);
        let arguments: Stack = body.locals.as_slice().into();
        for index in 0..arguments.len() as u32 {
            body.push(0..0, Kind::LocalGet(index), index + 1);
        }
        let results = module.signature(function).results.len() as u32;
        body.push(0..0, Kind::Repeatable(Repeatable::Host, arguments), results);
        body.push(0..0, Kind::End(0), results);
        body
    }

    pub fn push(&mut self, bytes: Range<u32>, kind: Kind, height: u32) {
        match kind {
            Kind::Else(label) => self.constructs[label].has_else = true,
            Kind::End(label) => self.constructs[label].end = self.ops.len(),
            _ => {}
        }
        self.ops.push(Op {
            bytes,
            kind,
            height,
        });
    }

    pub fn local(&self, index: u32) -> (u32, ValueType) {
        (index, self.locals[index as usize])
    }

    /// For a [`Kind::LocalSet`].
    pub fn is_tee(&self, op: &Op) -> bool {
        const LOCAL_TEE: u8 = 0x22;
        self.encoding(op)[0] == LOCAL_TEE
    }

    pub fn encoding(&self, op: &Op) -> &'a [u8] {
        &self.bytes[op.bytes.start as usize..op.bytes.end as usize]
    }

    /// The instruction in full, for the analyses that look into [`Kind::Plain`].
    pub fn operator(&self, op: &Op) -> Option<Operator<'a>> {
        let reader = BinaryReader::new(self.encoding(op), 0);
        OperatorsReader::new(reader).read().ok()
    }

    pub fn calls_first_table(&self, op: &Op) -> bool {
        matches!(
            self.operator(op),
            Some(Operator::CallIndirect { table_index: 0, .. })
        )
    }

    /// The labels that an instruction branches to, or sends exceptions to.
    pub fn targets<'b>(&'b self, op: &'b Op) -> impl Iterator<Item = Label> + 'b {
        let (labels, catches): (&[Label], &[Catch]) = match &op.kind {
            Kind::Br(label) | Kind::BrIf(label) => (std::slice::from_ref(label), &[]),
            Kind::BrTable(labels) => (labels, &[]),
            Kind::Open(label) => (&[], self.constructs[*label].catches()),
            _ => (&[], &[]),
        };
        let handlers = catches.iter().map(|catch| catch.label);
        labels.iter().copied().chain(handlers)
    }

    /// The length of the copy or fill at this index, if it is a constant of at most one step.
    pub fn short_length(&self, index: usize) -> Option<u32> {
        let Kind::Const(length) = self.ops[index - 1].kind else {
            return None;
        };
        (u32::try_from(length).ok()).filter(|&length| length <= limits::BULK_STEP_BYTES)
    }

    pub fn can_be_site(&self, op: &Op) -> bool {
        match op.kind {
            Kind::Open(label) => label == 0 || self.constructs[label].is_loop(),
            Kind::Call(..) | Kind::Repeatable(..) => true,
            _ => false,
        }
    }

    /// The operands in the frame of a site.
    pub fn operands<'b>(&'b self, site: &'b Op) -> &'b [ValueType] {
        match &site.kind {
            Kind::Open(label) => &self.constructs[*label].stack,
            Kind::Call(_, stack) | Kind::Repeatable(_, stack) => stack,
            _ => &[],
        }
    }

    pub fn callees(&self) -> impl Iterator<Item = Callee> + '_ {
        self.ops.iter().filter_map(|op| match op.kind {
            Kind::Call(callee, _) | Kind::TailCall(callee) => Some(callee),
            _ => None,
        })
    }
}
