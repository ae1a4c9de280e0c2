//! What Rove provides. `runner/abi/tests/rust_sdk.rs` writes this file from the description.

pub const ANY_SOURCE: i32 = -1;
pub const ANY_TAG: i32 = -1;
pub const UNDEFINED: i32 = -32766;
pub const COMM_WORLD: i32 = 0x1000000;
pub const COMM_SELF: i32 = 0x1000001;
pub const ERRORS_RETURN: i32 = 0x7000001;
pub const THREAD_MULTIPLE: i32 = 3;
pub const MAX_ERROR_STRING: i32 = 256;
pub const SUCCESS: i32 = 0;
pub const ERR_COUNT: i32 = 2;
pub const ERR_TAG: i32 = 4;
pub const ERR_RANK: i32 = 6;
pub const ERR_ROOT: i32 = 8;
pub const ERR_ARG: i32 = 13;
pub const ERR_TRUNCATE: i32 = 15;
pub const REQUEST_NULL: i32 = 0;
pub const BYTE: i32 = 0x3000003;
pub const FLOAT: i32 = 0x300000d;
pub const DOUBLE: i32 = 0x300000e;
pub const INT8_T: i32 = 0x3000011;
pub const UINT8_T: i32 = 0x3000015;
pub const MAX: i32 = 0x4000000;
pub const MIN: i32 = 0x4000001;
pub const SUM: i32 = 0x4000002;
pub const PROD: i32 = 0x4000003;
pub const BAND: i32 = 0x4000005;
pub const BOR: i32 = 0x4000007;
pub const BXOR: i32 = 0x4000009;
pub const ADAPT_STATUS_JOINING: i32 = 3;

#[derive(Default)]
#[repr(C)]
pub struct LoopSite {
    pub file: *const u8,
    pub file_length: usize,
    pub body: *const u8,
    pub body_length: usize,
    pub line: usize,
}

#[derive(Default)]
#[repr(C)]
pub struct Status {
    pub source: i32,
    pub tag: i32,
    pub error: u32,
    pub cancelled: i32,
    pub bytes: usize,
}

// SAFETY: these write to no memory of the guest, and the host checks what they read.
#[cfg(target_os = "wasi")]
#[link(wasm_import_module = "rove_v1")]
unsafe extern "C" {
    pub safe fn cores() -> u32;
    pub safe fn current_cores() -> u32;
    pub safe fn progress(done: u64, total: u64);
    pub safe fn checkpoint();
    pub safe fn defer_checkpoints(begins: i32);
    pub safe fn enter_loop(construct: *const (), site: *const LoopSite, team: u32, number: u32);
    pub safe fn leave_loop(blocks: usize, claims: usize);
}
