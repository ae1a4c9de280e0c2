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

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use anyhow::Result;
use wasmparser::{FuncType, ValType};

use super::inputs::Objects;
use crate::symbols::{Edit, Function, Object};

/// The functions of the C library that take variable arguments, and that old programs call undeclared.
/// An object does not say so of a function: its last parameter just points to those arguments.
#[rustfmt::skip]
const VARIADIC: &[&str] = &[
    "open", "openat", "fcntl", "ioctl", "syscall", "prctl", "execl", "execle", "execlp", "printf", "fprintf",
    "sprintf", "snprintf", "dprintf", "asprintf", "scanf", "fscanf", "sscanf", "syslog", "err", "errx", "warn",
    "warnx",
];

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

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Adapter {
    target: Target,
    signature: FuncType,
    /// `None` if it can only trap.
    arguments: Option<Vec<String>>,
    returns_result: bool,
}

/// Redirects the calls in `objects`, and returns the C source of their adapters. Calls that cannot work
/// are left for the linker to find.
pub fn adapt(objects: &mut Objects) -> Result<String> {
    let parsed = objects.parse();
    let definitions = definitions(&parsed);
    let mut adapters = Adapters::default();
    let mut edits = Vec::new();
    for (number, object) in &parsed {
        let edit = adapters.serve(*number, object, &definitions)?;
        edits.extend((!edit.is_empty()).then_some((*number, edit)));
    }
    for (number, edit) in edits {
        objects.edit(number, &edit)?;
    }
    Ok(adapters.source())
}

/// The type of each global function, from the definition that the linker prefers.
fn definitions<'a>(objects: &'a [(usize, Object)]) -> HashMap<&'a str, &'a FuncType> {
    let functions = objects.iter().flat_map(|(_, it)| it.functions.values());
    let mut global: Vec<_> = (functions.filter(|it| it.is_defined() && !it.is_local())).collect();
    global.sort_by_key(|function| function.is_weak());
    let by_name = global.iter().rev().map(|it| (it.name, &it.signature));
    by_name.collect()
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
        definitions: &HashMap<&str, &FuncType>,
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
            let signature = match (local, definitions.get(name)) {
                (Some(Function { signature, .. }), _) | (None, Some(&signature)) => signature,
                (None, None) => continue,
            };
            if name == callee.name && *signature == callee.signature {
                continue;
            }
            let target = Target {
                symbol: local.map_or(name.into(), |_| format!("{name}.in.{number}")),
                signature: signature.clone(),
            };
            let Some(adapter) = Adapter::new(target, &callee.signature, call.uses_result) else {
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
        let mut source = String::from("typedef int v128 __attribute__((vector_size(16)));\n");
        let mut numbers = BTreeMap::new();
        for (number, (target, is_needed)) in self.is_needed.iter().enumerate() {
            let weak = if *is_needed { "" } else { "[[gnu::weak]] " };
            let rest = if target.is_variadic() { ", ..." } else { "" };
            let name = format!("target{number}");
            let head = head(&name, target.signature.results(), target.parameters(), rest);
            let _ = writeln!(source, "{weak}{head} __asm__(\"{}\");", target.symbol);
            numbers.insert(target, number);
        }
        for (number, (adapter, symbol)) in self.names.iter().enumerate() {
            let (results, parameters) = (adapter.signature.results(), adapter.signature.params());
            let head = head(&format!("adapter{number}"), results, parameters, "");
            let body = adapter.body(numbers[&adapter.target]);
            let _ = writeln!(source, "{head} __asm__(\"{symbol}\");\n{head} {{ {body} }}");
        }
        source
    }
}

impl Target {
    fn is_variadic(&self) -> bool {
        VARIADIC.contains(&self.symbol.as_str())
            && matches!(self.signature.params(), [_, .., ValType::I64])
    }

    /// Without the pointer to variable arguments.
    fn parameters(&self) -> &[ValType] {
        let all = self.signature.params();
        &all[..all.len() - usize::from(self.is_variadic())]
    }
}

impl Adapter {
    /// `None` if the call would compute nonsense natively too, or if its meaning cannot be told.
    fn new(target: Target, signature: &FuncType, uses_result: bool) -> Option<Adapter> {
        let results = (signature.results(), target.signature.results());
        let returns_result = uses_result && matches!(results, ([_], [_]));
        let arguments = arguments(&target, signature.params())
            .filter(|_| !returns_result || is_convertible(results.0[0], results.1[0]));
        // Build systems look for a function by linking a call of it as `char f(void)`, and never run that.
        (arguments.is_some() || signature.params().is_empty()).then(|| Adapter {
            target,
            signature: signature.clone(),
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
fn arguments(target: &Target, given: &[ValType]) -> Option<Vec<String>> {
    // The last argument could be the only variable one, or point to all of them.
    if target.is_variadic() && given == target.signature.params() {
        return None;
    }
    let mut left: Vec<_> = given.iter().copied().enumerate().collect();
    let (mut arguments, mut lacks_some) = (Vec::new(), false);
    for &parameter in target.parameters() {
        let next = (left.iter()).position(|&(_, it)| is_integer(it) == is_integer(parameter));
        arguments.push(match next.map(|position| left.remove(position)) {
            Some((number, kind)) if is_convertible(kind, parameter) => format!("a{number}"),
            Some(_) => return None,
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
    if target.is_variadic() {
        // Adapters skip the IR step, so they fill the slots themselves.
        arguments.extend(left.iter().map(|(number, kind)| match kind {
            ValType::I32 => format!("(unsigned long)(unsigned)a{number}"),
            _ => format!("a{number}"),
        }));
    }
    Some(arguments)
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

fn head(name: &str, results: &[ValType], parameters: &[ValType], rest: &str) -> String {
    let result = results.first().map_or("void", |&kind| c_type(kind));
    let named = (parameters.iter().enumerate()).map(|(n, &kind)| format!("{} a{n}", c_type(kind)));
    let parameters = Vec::from_iter(named).join(", ");
    format!("{result} {name}({parameters}{rest})")
}
