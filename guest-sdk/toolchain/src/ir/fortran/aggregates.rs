//! Passes and returns complex values and derived types as C does in WebAssembly.
//!
//! aarch64 has small ones in registers. WebAssembly has one that holds a single number as that number, and
//! all others in memory: an argument behind a `byval` pointer, a result behind an `sret` one that comes first.

use anyhow::{Context, Result};
use rove_llvm::{
    Attributes, Builder, Call, Function, Kind, Module, Opcode, Place, Signature, Type, Value,
};

use crate::ir::calls;

/// What becomes of a parameter or a result.
#[derive(Clone, Copy, PartialEq)]
enum Passing<'m> {
    Unchanged,
    /// It is this number, and was in registers.
    Number(Type<'m>),
    /// It is this number, and was behind a `byval` pointer, since aarch64 had no registers left.
    NumberFromMemory(Type<'m>),
    Memory(Type<'m>),
    /// A CHARACTER function returns the address and the length that it was given for its result. Nothing
    /// needs that, and C could not ignore it here.
    Dropped,
}

struct Plan<'m> {
    result: Passing<'m>,
    parameters: Vec<Passing<'m>>,
    signature: Signature<'m>,
}

pub fn lower(module: &Module) -> Result<()> {
    // The plans rest on what flang's own code does with the values, so they are all made first.
    let (mut definitions, mut callers) = (Vec::new(), Vec::new());
    for function in module
        .functions()
        .into_iter()
        .filter(|it| !it.is_declaration())
    {
        let plan = plan_definition(module, function).with_context(|| cannot(function.value()))?;
        definitions.extend(plan.changes_anything().then_some((function, plan)));
    }
    for call in calls::all(module) {
        let plan = plan_call(module, call).with_context(|| cannot(call.callee()))?;
        callers.extend(plan.changes_anything().then_some((call, plan)));
    }
    callers
        .iter()
        .for_each(|(call, plan)| plan.change_call(*call));
    definitions
        .iter()
        .for_each(|(function, plan)| plan.change_definition(*function));
    Ok(())
}

fn cannot(function: Value) -> String {
    let name = function.name();
    format!(
        "cannot tell the derived type that `{name}` takes or returns by value: pass it by reference"
    )
}

/// aarch64 leaves the upper bits of a narrow integer open, and C's code here relies on them.
pub fn extend_narrow_integers<'m>(module: &'m Module, calls: impl Iterator<Item = Call<'m>>) {
    let extend = |attributes: Attributes, kind: Type| match kind.kind() {
        Kind::Integer { bits: 1 } => attributes.add("zeroext", 0),
        Kind::Integer { bits: 8 | 16 } => attributes.add("signext", 0),
        _ => {}
    };
    for call in calls {
        for (index, kind) in call.signature().parameters.into_iter().enumerate() {
            extend(call.attributes(Place::Parameter(index)), kind);
        }
    }
    for function in module
        .functions()
        .into_iter()
        .filter(|it| !it.is_declaration())
    {
        extend(
            function.attributes(Place::Result),
            function.signature().result,
        );
    }
}

fn plan_definition<'m>(module: &'m Module, function: Function<'m>) -> Option<Plan<'m>> {
    let signature = function.signature();
    let returned = || {
        function
            .instructions()
            .into_iter()
            .find(|it| it.is(Opcode::Return))
    };
    let result = passing(signature.result, || type_before(returned()?.operands()[0]))?;
    let parameters = function
        .parameters()
        .into_iter()
        .enumerate()
        .map(|(index, it)| {
            parameter_passing(it, function.attributes(Place::Parameter(index)), type_after)
        });
    Some(Plan::new(
        module,
        signature,
        result,
        parameters.collect::<Option<_>>()?,
    ))
}

fn plan_call<'m>(module: &'m Module, call: Call<'m>) -> Option<Plan<'m>> {
    let signature = call.signature();
    let result = passing(signature.result, || type_after(call.value()))?;
    let parameters = call.arguments().into_iter().enumerate().map(|(index, it)| {
        parameter_passing(it, call.attributes(Place::Parameter(index)), type_before)
    });
    Some(Plan::new(
        module,
        signature,
        result,
        parameters.collect::<Option<_>>()?,
    ))
}

fn parameter_passing<'m>(
    value: Value<'m>,
    attributes: Attributes<'m>,
    own_type: fn(Value<'m>) -> Option<Type<'m>>,
) -> Option<Passing<'m>> {
    match attributes.type_of("byval").and_then(sole_number) {
        Some(number) => Some(Passing::NumberFromMemory(number)),
        None => passing(value.kind(), || own_type(value)),
    }
}

/// A derived type that is not all REAL travels as an array of `i64`, which hides its `own_type`.
fn passing<'m>(kind: Type<'m>, own_type: impl FnOnce() -> Option<Type<'m>>) -> Option<Passing<'m>> {
    let kind = match kind.kind() {
        Kind::Array if kind.parts()[0].0.kind() == (Kind::Integer { bits: 64 }) => own_type()?,
        Kind::Array | Kind::Struct => kind,
        _ => return Some(Passing::Unchanged),
    };
    Some(sole_number(kind).map_or(Passing::Memory(kind), Passing::Number))
}

/// Flang converts between the two types through a variable of its own. This finds what it stored there
/// before it loaded `value`.
fn type_before(value: Value) -> Option<Type> {
    let variable = value
        .as_instruction()
        .filter(|it| it.is(Opcode::Load))?
        .operands()[0];
    Some(accesses(variable, Opcode::Store).next()?.operands()[0].kind())
}

/// This finds what it loads after it has stored `value`.
fn type_after(value: Value) -> Option<Type> {
    let variable = accesses(value, Opcode::Store).next()?.operands()[1];
    Some(accesses(variable, Opcode::Load).next()?.kind())
}

fn accesses(value: Value, opcode: Opcode) -> impl Iterator<Item = rove_llvm::Instruction> {
    let users = value.users().into_iter().filter_map(Value::as_instruction);
    users.filter(move |it| it.is(opcode))
}

fn sole_number(kind: Type) -> Option<Type> {
    if !matches!(kind.kind(), Kind::Array | Kind::Struct) {
        return Some(kind);
    }
    let mut parts = kind.parts();
    parts.retain(|&(part, count)| count * part.size() > 0);
    match parts[..] {
        [(part, 1)] => sole_number(part),
        _ => None,
    }
}

/// A new variable that holds `value`, and has room for an `other` too.
fn spill<'m>(builder: &Builder<'m>, value: Value<'m>, other: Type<'m>) -> Value<'m> {
    let variable = room_for(builder, value.kind(), other);
    builder.store(value, variable);
    variable
}

fn room_for<'m>(builder: &Builder<'m>, one: Type<'m>, other: Type<'m>) -> Value<'m> {
    let (unit, size) = (
        if one.alignment() >= other.alignment() {
            one
        } else {
            other
        },
        one.size().max(other.size()),
    );
    builder.local(unit.array(size.div_ceil(unit.size().max(1))))
}

/// The bytes of `value` as a value of another type.
fn reinterpret<'m>(builder: &Builder<'m>, value: Value<'m>, kind: Type<'m>) -> Value<'m> {
    builder.load(kind, spill(builder, value, kind))
}

impl<'m> Plan<'m> {
    fn new(
        module: &'m Module,
        old: Signature<'m>,
        mut result: Passing<'m>,
        parameters: Vec<Passing<'m>>,
    ) -> Self {
        let text = [module.pointer_type(), module.integer_type(64)];
        if old.result.parts() == text.map(|it| (it, 1)) && old.parameters.starts_with(&text) {
            result = Passing::Dropped;
        }
        let new_type = |(passing, kind): (&Passing<'m>, Type<'m>)| match *passing {
            Passing::Unchanged => kind,
            Passing::Number(number) | Passing::NumberFromMemory(number) => number,
            Passing::Memory(_) => module.pointer_type(),
            Passing::Dropped => module.void_type(),
        };
        let mut signature = Signature {
            result: new_type((&result, old.result)),
            parameters: parameters
                .iter()
                .zip(old.parameters)
                .map(new_type)
                .collect(),
            is_variadic: old.is_variadic,
        };
        if let Passing::Memory(_) = result {
            signature.parameters.insert(0, signature.result);
            signature.result = module.void_type();
        }
        Plan {
            result,
            parameters,
            signature,
        }
    }

    fn changes_anything(&self) -> bool {
        (self.parameters.iter().chain([&self.result])).any(|it| *it != Passing::Unchanged)
    }

    /// How far the parameters have moved.
    fn shift(&self) -> usize {
        matches!(self.result, Passing::Memory(_)).into()
    }

    fn set_attributes(
        &self,
        new: impl Fn(Place) -> Attributes<'m>,
        old: impl Fn(Place) -> Attributes<'m>,
    ) {
        // It now reads or writes memory, whatever flang knew of it.
        new(Place::Whole).remove("memory");
        match self.result {
            Passing::Unchanged => new(Place::Result).copy_from(old(Place::Result)),
            Passing::Memory(kind) => new(Place::Parameter(0)).add_with_type("sret", kind),
            _ => {}
        }
        for (index, passing) in self.parameters.iter().enumerate() {
            let new = new(Place::Parameter(index + self.shift()));
            match *passing {
                Passing::Unchanged => new.copy_from(old(Place::Parameter(index))),
                Passing::Memory(kind) => {
                    new.add_with_type("byval", kind);
                    new.add("align", kind.alignment().into());
                }
                _ => {}
            }
        }
    }

    fn change_call(&self, call: Call<'m>) {
        let (builder, given) = (Builder::before(*call), call.arguments());
        let mut arguments = Vec::new();
        if let Passing::Memory(kind) = self.result {
            arguments.push(room_for(&builder, kind, call.kind()));
        }
        arguments.extend(self.parameters.iter().zip(&given).map(
            |(passing, &value)| match *passing {
                Passing::Unchanged | Passing::Dropped => value,
                Passing::Number(number) => reinterpret(&builder, value, number),
                Passing::NumberFromMemory(number) => builder.load(number, value),
                Passing::Memory(kind) => spill(&builder, value, kind),
            },
        ));
        let new = builder.call_like(call, &self.signature, call.callee(), &arguments);
        self.set_attributes(
            |place| new.attributes(place),
            |place| call.attributes(place),
        );
        if call.is_used() {
            call.pass_uses_to(match self.result {
                Passing::Unchanged => new.value(),
                Passing::Number(_) | Passing::NumberFromMemory(_) => {
                    reinterpret(&builder, new.value(), call.kind())
                }
                Passing::Memory(_) => builder.load(call.kind(), arguments[0]),
                Passing::Dropped => builder.assemble(call.kind(), &given[..2]),
            });
        }
        call.erase();
    }

    fn change_definition(&self, old: Function<'m>) {
        let new = old.with_signature(&self.signature);
        self.set_attributes(|place| new.attributes(place), |place| old.attributes(place));
        let (builder, parameters) = (Builder::at_start_of(new), new.parameters());
        let pairs = old
            .parameters()
            .into_iter()
            .zip(&parameters[self.shift()..]);
        for (passing, (before, &now)) in self.parameters.iter().zip(pairs) {
            before.pass_uses_to(match *passing {
                Passing::Unchanged | Passing::Dropped => now,
                Passing::Number(_) => reinterpret(&builder, now, before.kind()),
                Passing::NumberFromMemory(number) => spill(&builder, now, number),
                Passing::Memory(kind) => {
                    reinterpret(&builder, builder.load(kind, now), before.kind())
                }
            });
        }
        if self.result == Passing::Unchanged {
            return;
        }
        for exit in new
            .instructions()
            .into_iter()
            .filter(|it| it.is(Opcode::Return))
        {
            let (builder, value) = (Builder::before(exit), exit.operands()[0]);
            if let Passing::Memory(kind) = self.result {
                builder.store(reinterpret(&builder, value, kind), parameters[0]);
            }
            builder.leave(match self.result {
                Passing::Number(number) => Some(reinterpret(&builder, value, number)),
                _ => None,
            });
            exit.erase();
        }
    }
}
