//! The words through which the host and one rewritten instance signal each other.

use rove_rewrite::abi;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// Points at an instance's control memory.
#[derive(Clone, Copy)]
pub struct Control(*mut u8);

// SAFETY: the words are only accessed atomically, from any thread.
unsafe impl Send for Control {}

impl Control {
    /// For a thread whose instance does not exist yet.
    pub fn detached() -> Self {
        static WORDS: [AtomicU32; 16] = [const { AtomicU32::new(0) }; 16];
        Self(WORDS.as_ptr().cast_mut().cast())
    }

    /// # Safety
    /// `base` is the start of a control memory, and no copy of the result is used after its
    /// instance is dropped. A control memory has a fixed size, so it never moves.
    pub unsafe fn new(base: *mut u8) -> Self {
        Self(base)
    }

    fn word(&self, offset: usize) -> &AtomicU32 {
        // SAFETY: the offsets of `abi` are aligned and in bounds; `new` covers the lifetime.
        unsafe { AtomicU32::from_ptr(self.0.add(offset).cast()) }
    }

    pub fn is_asked_to_pause(&self) -> bool {
        self.word(abi::POLL).load(Relaxed) != 0
    }

    /// Has the thread unwind when the host call returns, and repeat the call when it resumes.
    pub fn unwind(&self) {
        self.word(abi::UNWINDING).store(1u32.to_le(), Relaxed);
    }

    pub fn overflowed_stack(&self) -> bool {
        u32::from_le(self.word(abi::FAULT).load(Relaxed)) == abi::STACK_OVERFLOW
    }
}

impl rove_scheduler::PollWord for Control {
    fn ask_to_pause(&self, asked: bool) {
        self.word(abi::POLL)
            .store(u32::from(asked).to_le(), Relaxed);
    }
}
