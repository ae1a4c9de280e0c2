//! Finds and loads the library, and lists the functions of it that we call.

use std::env::consts::ARCH;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{iter, process, slice};

use anyhow::{Context, Result};
use libloading::Library;

/// Rove reads this release's IR, and implements the calls that its OpenMP and exceptions make.
pub const VERSION: u32 = 22;

/// Any of LLVM's objects. The handle that holds it knows its class.
pub(crate) type Ref = *mut c_void;
type Text = *const c_char;

/// The library that belongs to the tools in the folder `bin`.
pub fn library_of(bin: &Path) -> Option<PathBuf> {
    // Debian keeps the tools in /usr/lib/llvm-N, and the library with the system's.
    let system = format!("../lib/../../{ARCH}-linux-gnu");
    let paths = ["../lib", "../lib64", &system]
        .map(|folder| bin.join(folder).join(format!("libLLVM.so.{VERSION}.1")));
    paths.into_iter().find(|path| path.is_file())
}

/// Proof that the library is loaded.
#[derive(Clone, Copy)]
pub struct Llvm(());

static API: OnceLock<Api> = OnceLock::new();

impl Llvm {
    /// A process loads one library, for good: later calls get the first one's.
    pub fn load(path: &Path) -> Result<Llvm> {
        if API.get().is_none() {
            let api = Api::load(path).with_context(|| format!("cannot load {}", path.display()))?;
            API.get_or_init(|| api);
            call!(LLVMInstallFatalErrorHandler(report_and_exit as _));
        }
        Ok(Llvm(()))
    }
}

/// LLVM cannot go on after such an error, and would abort.
extern "C" fn report_and_exit(reason: Text) {
    // SAFETY: LLVM passes a string that ends in a zero.
    let reason = unsafe { CStr::from_ptr(reason) };
    eprintln!("rove: error: LLVM failed: {}", reason.to_string_lossy());
    process::exit(1);
}

pub(crate) fn api() -> &'static Api {
    API.get().expect("every handle derives from an `Llvm`")
}

/// Calls a function of LLVM's. Its arguments must come from handles of the classes that it expects.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        match ($($argument,)*) {
            // SAFETY: Handles are alive and of their class, as the crate's documentation explains.
            arguments => unsafe { $crate::library::api().$name(arguments) },
        }
    };
}
pub(crate) use call;

/// Copies `length` bytes that LLVM owns.
pub(crate) fn bytes(start: Text, length: usize) -> Vec<u8> {
    if length == 0 {
        return Vec::new();
    }
    // SAFETY: The caller has just had both from LLVM.
    unsafe { slice::from_raw_parts(start.cast(), length) }.into()
}

/// Copies a string for which LLVM gives the length apart.
pub(crate) fn text<N: Default + TryInto<usize>>(get: impl FnOnce(&mut N) -> Text) -> String {
    let mut length = N::default();
    let start = get(&mut length);
    String::from_utf8_lossy(&bytes(start, length.try_into().unwrap_or(0))).into()
}

/// Takes over a string that LLVM has allocated for us.
pub(crate) fn message(start: *mut c_char) -> String {
    // SAFETY: Such a string ends in a zero, and lives until the next line.
    let text = unsafe { CStr::from_ptr(start) }.to_string_lossy().into();
    call!(LLVMDisposeMessage(start));
    text
}

/// Panics if it holds a zero.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text).expect("a name has no zero in it")
}

pub(crate) fn non_null(raw: Ref) -> Option<Ref> {
    (!raw.is_null()).then_some(raw)
}

/// One of LLVM's linked lists. It is collected, so that the caller may add to the list meanwhile.
pub(crate) fn list<T>(first: Ref, next: fn(Ref) -> Ref, wrap: impl Fn(Ref) -> T) -> Vec<T> {
    let all = iter::successors(non_null(first), |&raw| non_null(next(raw)));
    all.map(wrap).collect()
}

/// The `count` objects that `fill` writes to an array.
pub(crate) fn array(count: c_uint, fill: impl FnOnce(*mut Ref)) -> Vec<Ref> {
    let mut all = vec![std::ptr::null_mut(); count as usize];
    fill(all.as_mut_ptr());
    all
}

macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub(crate) struct Api {
            $($name: unsafe extern "C" fn($($kind),*) $(-> $result)?,)*
            _library: Library,
        }

        #[allow(non_snake_case, clippy::type_complexity)]
        impl Api {
            fn load(path: &Path) -> Result<Api, libloading::Error> {
                // SAFETY: LLVM's constructors touch only its own state, and the types below are those
                // of its headers. The functions live as long as the library beside them.
                unsafe {
                    let library = Library::new(path)?;
                    Ok(Api {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        _library: library,
                    })
                }
            }

            $(pub(crate) unsafe fn $name(&self, ($($argument,)*): ($($kind,)*)) $(-> $result)? {
                // SAFETY: That is the caller's duty.
                unsafe { (self.$name)($($argument),*) }
            })*
        }
    };
}

functions! {
    fn LLVMInstallFatalErrorHandler(handler: extern "C" fn(Text));
    fn LLVMDisposeMessage(message: *mut c_char);

    fn LLVMContextCreate() -> Ref;
    fn LLVMContextDispose(context: Ref);
    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(start: Text, length: usize, name: Text) -> Ref;
    fn LLVMGetBufferStart(buffer: Ref) -> Text;
    fn LLVMGetBufferSize(buffer: Ref) -> usize;
    fn LLVMDisposeMemoryBuffer(buffer: Ref);
    fn LLVMParseIRInContext2(context: Ref, buffer: Ref, module: *mut Ref, message: *mut *mut c_char) -> c_int;
    fn LLVMVerifyModule(module: Ref, action: c_int, message: *mut *mut c_char) -> c_int;
    fn LLVMWriteBitcodeToMemoryBuffer(module: Ref) -> Ref;
    fn LLVMGetTarget(module: Ref) -> Text;
    fn LLVMSetTarget(module: Ref, triple: Text);
    fn LLVMSetDataLayout(module: Ref, layout: Text);
    fn LLVMGetModuleDataLayout(module: Ref) -> Ref;
    fn LLVMABISizeOfType(layout: Ref, kind: Ref) -> u64;
    fn LLVMABIAlignmentOfType(layout: Ref, kind: Ref) -> c_uint;
    fn LLVMSizeOfTypeInBits(layout: Ref, kind: Ref) -> u64;
    fn LLVMPreferredAlignmentOfGlobal(layout: Ref, variable: Ref) -> c_uint;
    fn LLVMMDStringInContext2(context: Ref, start: Text, length: usize) -> Ref;
    fn LLVMMDNodeInContext2(context: Ref, operands: *const Ref, count: usize) -> Ref;
    fn LLVMMetadataAsValue(context: Ref, metadata: Ref) -> Ref;
    fn LLVMAddNamedMetadataOperand(module: Ref, name: Text, node: Ref);

    fn LLVMGetTypeKind(kind: Ref) -> c_int;
    fn LLVMIntTypeInContext(context: Ref, bits: c_uint) -> Ref;
    fn LLVMGetIntTypeWidth(kind: Ref) -> c_uint;
    fn LLVMPointerTypeInContext(context: Ref, address_space: c_uint) -> Ref;
    fn LLVMArrayType2(element: Ref, count: u64) -> Ref;
    fn LLVMVectorType(element: Ref, count: c_uint) -> Ref;
    fn LLVMVoidTypeInContext(context: Ref) -> Ref;
    fn LLVMGetArrayLength2(kind: Ref) -> u64;
    fn LLVMGetElementType(kind: Ref) -> Ref;
    fn LLVMCountStructElementTypes(kind: Ref) -> c_uint;
    fn LLVMGetStructElementTypes(kind: Ref, fields: *mut Ref);
    fn LLVMFunctionType(result: Ref, parameters: *const Ref, count: c_uint, is_variadic: c_int) -> Ref;
    fn LLVMGetReturnType(signature: Ref) -> Ref;
    fn LLVMCountParamTypes(signature: Ref) -> c_uint;
    fn LLVMGetParamTypes(signature: Ref, kinds: *mut Ref);
    fn LLVMIsFunctionVarArg(signature: Ref) -> c_int;
    fn LLVMConstNull(kind: Ref) -> Ref;
    fn LLVMConstInt(kind: Ref, value: u64, is_signed: c_int) -> Ref;
    fn LLVMGetPoison(kind: Ref) -> Ref;
    fn LLVMConstStringInContext2(context: Ref, start: Text, length: usize, lacks_zero: c_int) -> Ref;
    fn LLVMConstStructInContext(context: Ref, fields: *const Ref, count: c_uint, is_packed: c_int) -> Ref;
    fn LLVMIsAConstantDataArray(value: Ref) -> Ref;
    fn LLVMIsConstantString(array: Ref) -> c_int;
    fn LLVMGetAsString(array: Ref, length: *mut usize) -> Text;
    fn LLVMIsNull(value: Ref) -> c_int;

    fn LLVMTypeOf(value: Ref) -> Ref;
    fn LLVMGetValueName2(value: Ref, length: *mut usize) -> Text;
    fn LLVMSetValueName2(value: Ref, start: Text, length: usize);
    fn LLVMGetFirstUse(value: Ref) -> Ref;
    fn LLVMGetNextUse(usage: Ref) -> Ref;
    fn LLVMGetUser(usage: Ref) -> Ref;
    fn LLVMReplaceAllUsesWith(old: Ref, new: Ref);
    fn LLVMIsAConstantInt(value: Ref) -> Ref;
    fn LLVMIsAConstant(value: Ref) -> Ref;
    fn LLVMIsAGlobalVariable(value: Ref) -> Ref;
    fn LLVMIsAGlobalAlias(value: Ref) -> Ref;
    fn LLVMIsAArgument(value: Ref) -> Ref;
    fn LLVMIsAGlobalValue(value: Ref) -> Ref;
    fn LLVMIsAFunction(value: Ref) -> Ref;
    fn LLVMIsAInstruction(value: Ref) -> Ref;
    fn LLVMConstIntGetZExtValue(constant: Ref) -> u64;

    fn LLVMGetFirstFunction(module: Ref) -> Ref;
    fn LLVMGetNextFunction(function: Ref) -> Ref;
    fn LLVMGetNamedFunctionWithLength(module: Ref, start: Text, length: usize) -> Ref;
    fn LLVMAddAlias2(module: Ref, kind: Ref, space: u32, aliased: Ref, name: Text) -> Ref;
    fn LLVMAddFunction(module: Ref, name: Text, signature: Ref) -> Ref;
    fn LLVMGetIntrinsicID(function: Ref) -> c_uint;
    fn LLVMCountParams(function: Ref) -> c_uint;
    fn LLVMGetParams(function: Ref, parameters: *mut Ref);
    fn LLVMGetSubprogram(function: Ref) -> Ref;
    fn LLVMSetSubprogram(function: Ref, subprogram: Ref);
    fn LLVMDeleteFunction(function: Ref);
    fn LLVMGetFirstGlobalAlias(module: Ref) -> Ref;
    fn LLVMGetNextGlobalAlias(alias: Ref) -> Ref;
    fn LLVMGetFirstGlobal(module: Ref) -> Ref;
    fn LLVMGetNextGlobal(variable: Ref) -> Ref;
    fn LLVMAddGlobalInAddressSpace(module: Ref, kind: Ref, name: Text, address_space: c_uint) -> Ref;
    fn LLVMDeleteGlobal(variable: Ref);
    fn LLVMSetThreadLocal(variable: Ref, is_thread_local: c_int);
    fn LLVMSetAlignment(variable: Ref, bytes: c_uint);
    fn LLVMSetSection(global: Ref, name: Text);
    fn LLVMGetVisibility(global: Ref) -> c_int;
    fn LLVMSetVisibility(global: Ref, visibility: c_int);
    fn LLVMGetComdat(global: Ref) -> Ref;
    fn LLVMSetComdat(global: Ref, comdat: Ref);
    fn LLVMSetInitializer(variable: Ref, constant: Ref);
    fn LLVMGlobalGetValueType(global: Ref) -> Ref;
    fn LLVMGetInitializer(variable: Ref) -> Ref;
    fn LLVMIsThreadLocal(variable: Ref) -> c_int;
    fn LLVMAliasGetAliasee(alias: Ref) -> Ref;
    fn LLVMIsDeclaration(global: Ref) -> c_int;
    fn LLVMGetLinkage(global: Ref) -> c_int;
    fn LLVMSetLinkage(global: Ref, linkage: c_int);

    fn LLVMGetEnumAttributeKindForName(start: Text, length: usize) -> c_uint;
    fn LLVMCreateEnumAttribute(context: Ref, number: c_uint, value: u64) -> Ref;
    fn LLVMCreateTypeAttribute(context: Ref, number: c_uint, kind: Ref) -> Ref;
    fn LLVMGetTypeAttributeValue(attribute: Ref) -> Ref;
    fn LLVMAddAttributeAtIndex(function: Ref, index: c_uint, attribute: Ref);
    fn LLVMGetAttributeCountAtIndex(function: Ref, index: c_uint) -> c_uint;
    fn LLVMGetAttributesAtIndex(function: Ref, index: c_uint, attributes: *mut Ref);
    fn LLVMGetEnumAttributeAtIndex(function: Ref, index: c_uint, number: c_uint) -> Ref;
    fn LLVMRemoveEnumAttributeAtIndex(function: Ref, index: c_uint, number: c_uint);
    fn LLVMGetStringAttributeAtIndex(function: Ref, index: c_uint, start: Text, length: c_uint) -> Ref;
    fn LLVMRemoveStringAttributeAtIndex(function: Ref, index: c_uint, start: Text, length: c_uint);
    fn LLVMAddCallSiteAttribute(call: Ref, index: c_uint, attribute: Ref);
    fn LLVMGetCallSiteAttributeCount(call: Ref, index: c_uint) -> c_uint;
    fn LLVMGetCallSiteAttributes(call: Ref, index: c_uint, attributes: *mut Ref);
    fn LLVMGetCallSiteEnumAttribute(call: Ref, index: c_uint, number: c_uint) -> Ref;
    fn LLVMRemoveCallSiteEnumAttribute(call: Ref, index: c_uint, number: c_uint);

    fn LLVMGetFirstBasicBlock(function: Ref) -> Ref;
    fn LLVMGetNextBasicBlock(block: Ref) -> Ref;
    fn LLVMAppendBasicBlockInContext(context: Ref, function: Ref, name: Text) -> Ref;
    fn LLVMRemoveBasicBlockFromParent(block: Ref);
    fn LLVMAppendExistingBasicBlock(function: Ref, block: Ref);
    fn LLVMGetInsertBlock(builder: Ref) -> Ref;
    fn LLVMGetBasicBlockParent(block: Ref) -> Ref;
    fn LLVMGetFirstInstruction(block: Ref) -> Ref;
    fn LLVMGetNextInstruction(instruction: Ref) -> Ref;
    fn LLVMGetBasicBlockTerminator(block: Ref) -> Ref;
    fn LLVMBasicBlockAsValue(block: Ref) -> Ref;
    fn LLVMGetNumSuccessors(terminator: Ref) -> c_uint;
    fn LLVMGetSuccessor(terminator: Ref, index: c_uint) -> Ref;
    fn LLVMGetInstructionParent(instruction: Ref) -> Ref;
    fn LLVMGetDebugLocLine(instruction: Ref) -> c_uint;
    fn LLVMGetDebugLocFilename(instruction: Ref, length: *mut c_uint) -> Text;
    fn LLVMGetInstructionOpcode(instruction: Ref) -> c_int;
    fn LLVMInstructionEraseFromParent(instruction: Ref);
    fn LLVMGetNumOperands(user: Ref) -> c_int;
    fn LLVMGetAllocatedType(alloca: Ref) -> Ref;
    fn LLVMGetOperand(user: Ref, index: c_uint) -> Ref;
    fn LLVMSetOperand(user: Ref, index: c_uint, value: Ref);
    fn LLVMGetCalledValue(call: Ref) -> Ref;
    fn LLVMGetCalledFunctionType(call: Ref) -> Ref;
    fn LLVMGetNormalDest(invoke: Ref) -> Ref;
    fn LLVMGetUnwindDest(invoke: Ref) -> Ref;
    fn LLVMGetNumOperandBundles(call: Ref) -> c_uint;
    fn LLVMGetOperandBundleAtIndex(call: Ref, index: c_uint) -> Ref;
    fn LLVMDisposeOperandBundle(bundle: Ref);
    fn LLVMGetNumArgOperands(call: Ref) -> c_uint;

    fn LLVMCreateBuilderInContext(context: Ref) -> Ref;
    fn LLVMDisposeBuilder(builder: Ref);
    fn LLVMPositionBuilderBefore(builder: Ref, instruction: Ref);
    fn LLVMPositionBuilderAtEnd(builder: Ref, block: Ref);
    fn LLVMBuildAlloca(builder: Ref, kind: Ref, name: Text) -> Ref;
    fn LLVMBuildRet(builder: Ref, value: Ref) -> Ref;
    fn LLVMBuildRetVoid(builder: Ref) -> Ref;
    fn LLVMBuildBinOp(builder: Ref, opcode: c_int, left: Ref, right: Ref, name: Text) -> Ref;
    fn LLVMBuildPtrToInt(builder: Ref, value: Ref, kind: Ref, name: Text) -> Ref;
    fn LLVMBuildIntToPtr(builder: Ref, value: Ref, kind: Ref, name: Text) -> Ref;
    fn LLVMBuildInsertValue(builder: Ref, whole: Ref, part: Ref, index: c_uint, name: Text) -> Ref;
    fn LLVMBuildCallWithOperandBundles(builder: Ref, signature: Ref, callee: Ref, arguments: *const Ref,
        count: c_uint, bundles: *const Ref, bundle_count: c_uint, name: Text) -> Ref;
    fn LLVMBuildInvokeWithOperandBundles(builder: Ref, signature: Ref, callee: Ref, arguments: *const Ref,
        count: c_uint, then: Ref, catch: Ref, bundles: *const Ref, bundle_count: c_uint, name: Text) -> Ref;
    fn LLVMBuildLoad2(builder: Ref, kind: Ref, address: Ref, name: Text) -> Ref;
    fn LLVMSetVolatile(access: Ref, is_volatile: c_int);
    fn LLVMBuildStore(builder: Ref, value: Ref, address: Ref) -> Ref;
    fn LLVMBuildIsNull(builder: Ref, value: Ref, name: Text) -> Ref;
    fn LLVMBuildSelect(builder: Ref, condition: Ref, then: Ref, otherwise: Ref, name: Text) -> Ref;
    fn LLVMBuildBitCast(builder: Ref, value: Ref, kind: Ref, name: Text) -> Ref;
    fn LLVMBuildIntCast2(builder: Ref, value: Ref, kind: Ref, is_signed: c_int, name: Text) -> Ref;
}
