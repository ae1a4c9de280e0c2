//! A module, with the context that owns all that is in it.

use std::cell::RefCell;
use std::ffi::CStr;
use std::ptr::null_mut;

use anyhow::{Result, bail};

use crate::library::{Ref, bytes, call, list, message, non_null};
use crate::{Function, Instruction, Linkage, Llvm, Type, Value, Variable};

/// `LLVMReturnStatusAction`: the verifier neither prints nor aborts.
const RETURN_STATUS: i32 = 2;

pub struct Module {
    pub(crate) context: Ref,
    pub(crate) raw: Ref,
    /// What the next [`Module::sweep`] deletes. Each function has the one that gets its uses.
    erased: RefCell<Vec<Ref>>,
    replaced: RefCell<Vec<(Ref, Ref)>>,
}

impl Module {
    /// Takes bitcode or text.
    pub fn parse(_: Llvm, ir: &[u8]) -> Result<Module> {
        let mut module = Module {
            context: call!(LLVMContextCreate()),
            raw: null_mut(),
            erased: RefCell::default(),
            replaced: RefCell::default(),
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

    /// Declarations too.
    pub fn functions(&self) -> Vec<Function<'_>> {
        let next = |raw| call!(LLVMGetNextFunction(raw));
        list(call!(LLVMGetFirstFunction(self.raw)), next, |raw| {
            Function::new(self, raw)
        })
    }

    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        let raw = call!(LLVMGetNamedFunctionWithLength(
            self.raw,
            name.as_ptr().cast(),
            name.len()
        ));
        Some(Function::new(self, non_null(raw)?))
    }

    pub fn variables(&self) -> Vec<Variable<'_>> {
        let next = |raw| call!(LLVMGetNextGlobal(raw));
        list(call!(LLVMGetFirstGlobal(self.raw)), next, |raw| {
            Variable::new(self, raw)
        })
    }

    /// A variable of this module alone, which starts as zeros. A name that is taken gets a number.
    pub fn add_variable<'m>(&'m self, name: &str, kind: Type<'m>) -> Variable<'m> {
        let variable = Variable::new(self, call!(LLVMAddGlobal(self.raw, kind.raw, c"".as_ptr())));
        call!(LLVMSetInitializer(variable.raw, kind.zero().raw));
        variable.set_name(name);
        variable.set_linkage(Linkage::Internal);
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

    pub(crate) fn replace_later(&self, old: Function, new: Function) {
        let mut replaced = self.replaced.borrow_mut();
        let is_gone = |raw| replaced.iter().any(|&(gone, _)| gone == raw);
        assert!(old != new && !is_gone(old.raw) && !is_gone(new.raw));
        replaced.push((old.raw, new.raw));
    }

    /// Deletes the instructions that were erased and the functions that were replaced.
    pub fn sweep(&mut self) {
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
        for (old, new) in self.replaced.take() {
            call!(LLVMReplaceAllUsesWith(old, new));
            call!(LLVMDeleteFunction(old));
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        call!(LLVMContextDispose(self.context));
    }
}
