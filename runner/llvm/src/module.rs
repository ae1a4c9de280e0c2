//! A module, with the context that owns all that is in it.

use std::cell::RefCell;
use std::ffi::CStr;
use std::ptr::null_mut;

use anyhow::{Result, bail};

use crate::library::{Ref, bytes, c_string, call, list, message, non_null};
use crate::{Function, Global, Instruction, Linkage, Llvm, Signature, Value, Variable};

/// `LLVMReturnStatusAction`: the verifier neither prints nor aborts.
const RETURN_STATUS: i32 = 2;

pub struct Module {
    pub(crate) context: Ref,
    pub(crate) raw: Ref,
    /// What the next [`Module::sweep`] is to do.
    erased: RefCell<Vec<Ref>>,
    replacements: RefCell<Vec<Replacement>>,
}

/// One global takes over the uses of another.
struct Replacement {
    old: Ref,
    new: Ref,
    /// The instructions and aliases that go on using the old one. With `None`, it is deleted.
    kept: Option<Vec<(Ref, u32)>>,
}

impl Module {
    /// Takes bitcode or text.
    pub fn parse(_: Llvm, ir: &[u8]) -> Result<Module> {
        let mut module = Module {
            context: call!(LLVMContextCreate()),
            raw: null_mut(),
            erased: RefCell::default(),
            replacements: RefCell::default(),
        };
        let (start, name) = (ir.as_ptr().cast(), c"".as_ptr());
        let buffer = call!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            start,
            ir.len(),
            name
        ));
        let mut error = null_mut();
        let failed = call!(LLVMParseIRInContext2(
            module.context,
            buffer,
            &raw mut module.raw,
            &raw mut error
        ));
        call!(LLVMDisposeMemoryBuffer(buffer));
        if failed != 0 {
            bail!("LLVM cannot read the IR: {}", message(error).trim());
        }
        Ok(module)
    }

    /// Sweeps and verifies the module first.
    pub fn into_bitcode(mut self) -> Result<Vec<u8>> {
        self.sweep();
        let mut error = null_mut();
        let failed = call!(LLVMVerifyModule(self.raw, RETURN_STATUS, &raw mut error));
        let error = message(error);
        if failed != 0 {
            bail!("the IR is not valid: {}", error.trim());
        }
        let buffer = call!(LLVMWriteBitcodeToMemoryBuffer(self.raw));
        let bitcode = bytes(
            call!(LLVMGetBufferStart(buffer)),
            call!(LLVMGetBufferSize(buffer)),
        );
        call!(LLVMDisposeMemoryBuffer(buffer));
        Ok(bitcode)
    }

    pub fn triple(&self) -> String {
        let triple = call!(LLVMGetTarget(self.raw));
        // SAFETY: The module owns this string, which ends in a zero.
        unsafe { CStr::from_ptr(triple) }.to_string_lossy().into()
    }

    pub fn set_target(&self, triple: &str, data_layout: &str) {
        let [triple, data_layout] = [triple, data_layout].map(c_string);
        call!(LLVMSetTarget(self.raw, triple.as_ptr()));
        call!(LLVMSetDataLayout(self.raw, data_layout.as_ptr()));
    }

    /// Declarations too.
    pub fn functions(&self) -> Vec<Function<'_>> {
        let next = |raw| call!(LLVMGetNextFunction(raw));
        list(call!(LLVMGetFirstFunction(self.raw)), next, |raw| {
            Function::new(self, raw)
        })
    }

    /// The symbols of the functions and of their aliases, each with the function that it stands for.
    pub fn callables(&self) -> Vec<(Global<'_>, Function<'_>)> {
        let next = |raw| call!(LLVMGetNextGlobalAlias(raw));
        let aliases = list(call!(LLVMGetFirstGlobalAlias(self.raw)), next, |raw| {
            Global::new(self, raw)
        });
        let aliases =
            (aliases.into_iter()).filter_map(|it| Some((it, it.aliased()?.as_function()?)));
        Vec::from_iter(
            self.functions()
                .into_iter()
                .map(|it| (*it, it))
                .chain(aliases),
        )
    }

    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        let raw = call!(LLVMGetNamedFunctionWithLength(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        ));
        Some(Function::new(self, non_null(raw)?))
    }

    /// It is a declaration until it gets a body. A name that is taken gets a number.
    pub fn add_function<'m>(&'m self, name: &str, signature: &Signature<'m>) -> Function<'m> {
        let name = c_string(name);
        Function::new(
            self,
            call!(LLVMAddFunction(self.raw, name.as_ptr(), signature.raw())),
        )
    }

    /// Gives a function that is defined here a second symbol.
    pub fn add_alias<'m>(&'m self, name: &str, function: Function<'m>) -> Global<'m> {
        let (name, kind) = (c_string(name), function.signature().raw());
        let raw = call!(LLVMAddAlias2(
            self.raw,
            kind,
            0,
            function.raw,
            name.as_ptr()
        ));
        Global::new(self, raw)
    }

    /// The function of that name, which is declared with `signature` if there is none yet.
    pub fn declare<'m>(&'m self, name: &str, signature: &Signature<'m>) -> Function<'m> {
        (self.function(name)).unwrap_or_else(|| self.add_function(name, signature))
    }

    pub fn variables(&self) -> Vec<Variable<'_>> {
        let next = |raw| call!(LLVMGetNextGlobal(raw));
        list(call!(LLVMGetFirstGlobal(self.raw)), next, |raw| {
            Variable::new(self, raw)
        })
    }

    /// A name that is taken gets a number. Panics unless `value` is a constant.
    pub fn add_variable<'m>(
        &'m self,
        name: &str,
        linkage: Linkage,
        value: Value<'m>,
    ) -> Variable<'m> {
        self.add_variable_in(0, name, linkage, value)
    }

    /// The same for a WebAssembly global, which has no address, and of which each thread has its own.
    pub fn add_register<'m>(
        &'m self,
        name: &str,
        linkage: Linkage,
        value: Value<'m>,
    ) -> Variable<'m> {
        self.add_variable_in(1, name, linkage, value)
    }

    fn add_variable_in<'m>(
        &'m self,
        address_space: u32,
        name: &str,
        linkage: Linkage,
        value: Value<'m>,
    ) -> Variable<'m> {
        assert!(value.is_constant());
        let (kind, name) = (value.kind().sized(), c_string(name));
        let raw = call!(LLVMAddGlobalInAddressSpace(
            self.raw,
            kind,
            name.as_ptr(),
            address_space
        ));
        call!(LLVMSetInitializer(raw, value.raw));
        let variable = Variable::new(self, raw);
        variable.set_linkage(linkage);
        variable
    }

    /// Adds to a custom section of the WebAssembly object. The linker joins those of one name.
    pub fn add_section(&self, name: &str, contents: &[u8]) {
        if contents.is_empty() {
            return;
        }
        let strings = [name.as_bytes(), contents].map(|it| {
            call!(LLVMMDStringInContext2(
                self.context,
                it.as_ptr().cast(),
                it.len()
            ))
        });
        let node = call!(LLVMMDNodeInContext2(
            self.context,
            strings.as_ptr(),
            strings.len()
        ));
        let node = call!(LLVMMetadataAsValue(self.context, node));
        call!(LLVMAddNamedMetadataOperand(
            self.raw,
            c"wasm.custom_sections".as_ptr(),
            node
        ));
    }

    pub(crate) fn layout(&self) -> Ref {
        call!(LLVMGetModuleDataLayout(self.raw))
    }

    pub(crate) fn erase_later(&self, instruction: Instruction) {
        self.erased.borrow_mut().push(instruction.raw);
    }

    pub(crate) fn replace_later(&self, old: Global, new: Global, kept: Option<Vec<(Ref, u32)>>) {
        let mut all = self.replacements.borrow_mut();
        let is_gone = |raw| all.iter().any(|it| it.old == raw);
        assert!(old != new && old.kind() == new.kind() && !is_gone(old.raw) && !is_gone(new.raw));
        // Deleting a function would free the instructions in it, which others may name.
        assert!(kept.is_some() || old.as_function().is_none_or(|it| it.is_declaration()));
        let (old, new) = (old.raw, new.raw);
        all.push(Replacement { old, new, kept });
    }

    /// Carries out the replacements of globals, and deletes the instructions that were erased.
    pub fn sweep(&mut self) {
        for Replacement { old, new, kept } in self.replacements.take() {
            call!(LLVMReplaceAllUsesWith(old, new));
            let Some(kept) = kept else {
                match Value::new(self, old).as_function() {
                    Some(_) => call!(LLVMDeleteFunction(old)),
                    None => call!(LLVMDeleteGlobal(old)),
                }
                continue;
            };
            for (user, index) in kept {
                call!(LLVMSetOperand(user, index, old));
            }
        }
        let mut erased = self.erased.take();
        erased.sort();
        erased.dedup();
        for raw in erased {
            let value = Value::new(self, raw);
            if value.is_used() {
                call!(LLVMReplaceAllUsesWith(
                    raw,
                    call!(LLVMGetPoison(value.kind().raw))
                ));
            }
            call!(LLVMInstructionEraseFromParent(raw));
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        call!(LLVMContextDispose(self.context));
    }
}
