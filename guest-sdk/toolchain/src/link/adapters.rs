//! Makes direct calls work whose types differ from those of the function's definition.
//!
//! On x86-64 such a call is harmless if each parameter finds its value in the register where it looks.
//! WebAssembly demands the exact types, so wasm-ld puts a stub that traps in the function's place, and
//! LLVM does the same within one file. We send each such call to an adapter instead, which passes on
//! what the registers would have held:
//!
//! ```c
//! int get.adapter.0(long a0, int a1) { return get(a0, a1, 0); }   /* long get(int *, long, int) */
//! ```
//!
//! An adapter also makes or reads the list of variable arguments, if only one side has one.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use anyhow::Result;
use wasmparser::{FuncType, ValType};

use super::inputs::Objects;
use crate::process::reject;
use crate::prototypes::{self, Prototypes, SMALL_RESULT_BYTES};
use crate::symbols::{Edit, Function, Object};
use crate::{diagnosis, module::Module};

/// A slot is that of a variable argument. A list of none is null, and a callee may read more than it
/// was given.
const PRELUDE: &str = "\
typedef int v128 __attribute__((vector_size(16)));
typedef union { unsigned long I64; unsigned I32; float F32; double F64; } slot;
#define LIST(count) (struct { alignas(16) slot all[count + 8]; })
#define FROM(list, index) ((list) ? (slot *)(list) + (index) : (slot[8]){})
";

/// Ends the name of an adapter that can only trap.
const TRAPS: &str = ".called_with_other_types";

/// The function whose calls go to `name`, if that is a stub with which LLVM or wasm-ld makes them trap.
pub fn target_of_stub(name: &str) -> Option<&str> {
    let of_llvm = || target_of_wrapper(name).filter(|_| name.contains("_bitcast_invalid"));
    name.strip_prefix("signature_mismatch:").or_else(of_llvm)
}

/// Likewise for an adapter that can only trap.
pub fn target_of_trap(name: &str) -> Option<&str> {
    Some(name.strip_suffix(TRAPS)?.rsplit_once(".adapter.")?.0)
}

/// LLVM's wrappers adapt a call to the function's declaration, which may lose arguments on the way.
fn target_of_wrapper(name: &str) -> Option<&str> {
    Some(name.strip_prefix(".L")?.rsplit_once("_bitcast")?.0)
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Target {
    symbol: String,
    signature: FuncType,
}

/// One side of a call.
#[derive(Clone, Copy, PartialEq)]
struct Side<'a> {
    signature: &'a FuncType,
    /// Then the last parameter points to the variable arguments.
    is_variadic: bool,
    /// Then the first parameter points to it.
    has_small_result: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Adapter {
    target: Target,
    signature: FuncType,
    /// `None` if it can only trap.
    arguments: Option<Vec<String>>,
    returns_result: bool,
}

/// Redirects the calls in `objects`, and returns the C source of their adapters. Calls that cannot work
/// are left for the linker to find. `module` is what it has made of them so far.
pub fn adapt(objects: &mut Objects, module: &[u8]) -> Result<String> {
    let mut parsed = Vec::new();
    for (number, object) in objects.parse() {
        parsed.push((number, Prototypes::of(object.bytes)?, object));
    }
    let definitions = definitions(&parsed);
    check_addresses(module, &definitions)?;
    let mut adapters = Adapters::default();
    let mut edits = Vec::new();
    for (number, prototypes, object) in &parsed {
        let edit = adapters.serve(*number, object, prototypes, &definitions)?;
        edits.extend((!edit.is_empty()).then_some((*number, edit)));
    }
    for (number, edit) in edits {
        objects.edit(number, &edit)?;
    }
    Ok(adapters.source())
}

/// Each global function, from the definition that the linker prefers.
fn definitions<'a>(objects: &'a [(usize, Prototypes, Object)]) -> HashMap<&'a str, Side<'a>> {
    let mut global = Vec::new();
    for (_, prototypes, object) in objects {
        let own = object
            .functions
            .values()
            .filter(|it| it.is_defined() && !it.is_local());
        global.extend(own.map(|function| (function, Side::of(function, prototypes))));
    }
    global.sort_by_key(|(function, _)| function.is_weak());
    let by_name = global.into_iter().rev().map(|(it, side)| (it.name, side));
    by_name.collect()
}

/// No adapter can stand for an address, and a call through it would go wrong unseen.
fn check_addresses(module: &[u8], definitions: &HashMap<&str, Side>) -> Result<()> {
    let linked: HashSet<_> = Module::parse(module)?.function_names.into_iter().collect();
    for (name, prototype) in prototypes::read(module)? {
        let definition = definitions.get(&*name).filter(|_| linked.contains(&*name));
        if prototype.takes_address()
            && definition.is_some_and(|it| it.is_variadic != prototype.is_variadic())
        {
            return Err(reject(diagnosis::wrong_address(&name)));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Adapters {
    names: BTreeMap<Adapter, String>,
    /// Whether the adapters' own reference must bring the target out of its archive. It must not if the
    /// caller does that, since the caller may not be linked at all.
    is_needed: BTreeMap<Target, bool>,
}

impl Adapters {
    fn serve(
        &mut self,
        number: usize,
        object: &Object,
        prototypes: &Prototypes,
        definitions: &HashMap<&str, Side>,
    ) -> Result<Edit> {
        let mut edit = Edit::default();
        for call in object.calls()? {
            let Some(callee) = object.functions.get(&call.symbol) else {
                continue;
            };
            let (name, own) = match target_of_wrapper(callee.name) {
                Some(name) => (name, object.functions.values().find(|it| it.name == name)),
                None if callee.is_local() => continue,
                None => (callee.name, Some(callee)),
            };
            let local = own.filter(|function| function.is_local());
            let definition = match (local, definitions.get(name)) {
                (Some(function), _) => Side::of(function, prototypes),
                (None, Some(&definition)) => definition,
                (None, None) => continue,
            };
            let mut caller = Side::of(own.unwrap_or(callee), prototypes);
            caller.signature = &callee.signature;
            if !prototypes.by_name.contains_key(name) {
                caller.is_variadic = definition.is_variadic;
            }
            // C may name the pointer to a result as a parameter, as f2c's convention does.
            if caller.signature == definition.signature {
                caller.has_small_result = definition.has_small_result;
            }
            if name == callee.name && caller == definition {
                continue;
            }
            let symbol = local.map_or(name.into(), |_| format!("{name}.in.{number}"));
            let Some(adapter) = Adapter::new(symbol, caller, definition, call.uses_result) else {
                continue;
            };
            if let Some(function) = local {
                edit.export(function, &adapter.target.symbol);
            }
            *self.is_needed.entry(adapter.target.clone()).or_default() |= own.is_none();
            let ending = adapter.arguments.as_ref().map_or(TRAPS, |_| "");
            let new_name = format!("{name}.adapter.{}{ending}", self.names.len());
            edit.redirect(&call, callee, self.names.entry(adapter).or_insert(new_name));
        }
        Ok(edit)
    }

    fn source(&self) -> String {
        if self.names.is_empty() {
            return String::new();
        }
        let mut source = String::from(PRELUDE);
        let mut numbers = BTreeMap::new();
        for (number, (target, is_needed)) in self.is_needed.iter().enumerate() {
            let weak = if *is_needed { "" } else { "[[gnu::weak]] " };
            let name = format!("target{number}");
            let head = head(&name, target.signature.results(), target.signature.params());
            let _ = writeln!(source, "{weak}{head} __asm__(\"{}\");", target.symbol);
            numbers.insert(target, number);
        }
        for (number, (adapter, symbol)) in self.names.iter().enumerate() {
            let (results, parameters) = (adapter.signature.results(), adapter.signature.params());
            let head = head(&format!("adapter{number}"), results, parameters);
            let body = adapter.body(numbers[&adapter.target]);
            let _ = writeln!(source, "{head} __asm__(\"{symbol}\");\n{head} {{ {body} }}");
        }
        source
    }
}

impl<'a> Side<'a> {
    fn of(function: &'a Function, prototypes: &Prototypes) -> Side<'a> {
        Side {
            signature: &function.signature,
            is_variadic: prototypes
                .by_name
                .get(function.name)
                .is_some_and(|it| it.is_variadic()),
            has_small_result: prototypes.with_small_result.contains(function.name),
        }
    }

    /// Without the pointer to variable arguments.
    fn parameters(&self) -> &[ValType] {
        let all = self.signature.params();
        &all[..all.len().saturating_sub(self.is_variadic.into())]
    }

    /// Whether it is, or may be, meant for a variadic function behind a pointer. See `ir::variadic_calls`.
    fn has_mark(&self) -> bool {
        self.signature
            .params()
            .ends_with(&[ValType::V128, ValType::I64])
    }
}

impl Adapter {
    /// `None` if the call would compute nonsense natively too, or if its meaning cannot be told.
    fn new(symbol: String, caller: Side, callee: Side, uses_result: bool) -> Option<Adapter> {
        let results = (caller.signature.results(), callee.signature.results());
        let returns_result = uses_result && matches!(results, ([_], [_]));
        // One side has a number for the result, and the other a struct or a complex value.
        let mistakes_result = (callee.has_small_result && uses_result && !results.0.is_empty())
            || (caller.has_small_result && !results.1.is_empty());
        let arguments = arguments(caller, callee)
            .filter(|_| !mistakes_result)
            .filter(|_| !returns_result || is_convertible(results.0[0], results.1[0]));
        // Build systems look for a function by linking a call of it as `char f(void)`, and never run that.
        let is_probe = caller.signature.params().is_empty();
        let would_go_unseen = caller.signature == callee.signature;
        (arguments.is_some() || is_probe || would_go_unseen).then(|| Adapter {
            target: Target {
                symbol,
                signature: callee.signature.clone(),
            },
            signature: caller.signature.clone(),
            arguments,
            returns_result,
        })
    }

    fn body(&self, target: usize) -> String {
        let Some(arguments) = &self.arguments else {
            return "__builtin_trap();".into();
        };
        let call = format!("target{target}({})", arguments.join(", "));
        match self.signature.results() {
            _ if self.returns_result => format!("return {call};"),
            [result] => format!("{call}; return {};", zero(*result)),
            _ => format!("{call};"),
        }
    }
}

/// Integers and floating-point values travel in two rows of registers, each in its own order.
fn arguments(caller: Side, callee: Side) -> Option<Vec<String>> {
    if caller.has_mark() || callee.has_mark() {
        return None;
    }
    let mut left: Vec<_> = caller.parameters().iter().copied().enumerate().collect();
    let (list, mut slots_read) = (format!("a{}", left.len()), 0);
    let (mut arguments, mut lacks_some) = (Vec::new(), false);
    let ignores_result = callee.has_small_result
        && !caller.has_small_result
        && caller.parameters().len() < callee.parameters().len();
    if ignores_result {
        arguments.push(format!("(long)(v128[{SMALL_RESULT_BYTES} / 16]){{}}"));
    }
    for &parameter in &callee.parameters()[ignores_result.into()..] {
        let next = (left.iter()).position(|&(_, it)| is_integer(it) == is_integer(parameter));
        arguments.push(match next.map(|position| left.remove(position)) {
            Some((number, kind)) if is_convertible(kind, parameter) => format!("a{number}"),
            Some(_) => return None,
            // A `float` has become a `double` there.
            None if caller.is_variadic && parameter != ValType::F32 => {
                slots_read += 1;
                format!(
                    "FROM({list}, {})->{}",
                    slots_read - 1,
                    slot_field(parameter)?
                )
            }
            None if caller.is_variadic => return None,
            None => {
                lacks_some = true;
                zero(parameter)
            }
        });
    }
    // Then a value is not missing, but in the wrong row.
    if lacks_some && !left.is_empty() {
        return None;
    }
    match (caller.is_variadic, callee.is_variadic) {
        (_, false) => {}
        (true, true) if left.is_empty() => {
            arguments.push(format!("(long)FROM({list}, {slots_read})"))
        }
        // Nothing can be put before a list of unknown length.
        (true, true) => return None,
        (false, true) => {
            let slot = |&(number, kind)| match kind {
                ValType::I32 => Some(format!("{{(unsigned)a{number}}},")),
                _ => Some(format!("{{.{} = a{number}}},", slot_field(kind)?)),
            };
            let slots = left.iter().map(slot).collect::<Option<String>>()?;
            arguments.push(format!("(long)LIST({}){{{{{slots}}}}}.all", left.len()));
        }
    }
    Some(arguments)
}

fn slot_field(kind: ValType) -> Option<String> {
    (!matches!(kind, ValType::V128 | ValType::Ref(_))).then(|| format!("{kind:?}"))
}

fn is_integer(kind: ValType) -> bool {
    matches!(kind, ValType::I32 | ValType::I64)
}

fn is_convertible(from: ValType, to: ValType) -> bool {
    from == to || (is_integer(from) && is_integer(to))
}

fn c_type(kind: ValType) -> &'static str {
    match kind {
        ValType::I32 => "int",
        ValType::I64 => "long long",
        ValType::F32 => "float",
        ValType::F64 => "double",
        ValType::V128 => "v128",
        ValType::Ref(_) => "__externref_t",
    }
}

fn zero(kind: ValType) -> String {
    format!("({}){{}}", c_type(kind))
}

fn head(name: &str, results: &[ValType], parameters: &[ValType]) -> String {
    let result = results.first().map_or("void", |&kind| c_type(kind));
    let named = (parameters.iter().enumerate()).map(|(n, &kind)| format!("{} a{n}", c_type(kind)));
    let parameters = Vec::from_iter(named).join(", ");
    format!("{result} {name}({parameters})")
}
