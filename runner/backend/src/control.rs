//! The words through which the host and one rewritten instance signal each other.

use rove_rewrite::abi;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// Points at an instance's control memory, which has a fixed size and so never moves.
#[derive(Clone, Copy)]
pub struct ControlWords(pub(crate) *mut u8);

// SAFETY: the words are only accessed atomically, from any thread.
unsafe impl Send for ControlWords {}

impl ControlWords {
    /// For a thread whose instance does not exist yet.
    pub fn detached() -> Self {
        static WORDS: [AtomicU32; 16] = [const { AtomicU32::new(0) }; 16];
        Self(WORDS.as_ptr().cast_mut().cast())
    }

    #[inline]
    fn word(&self, offset: usize) -> &AtomicU32 {
        // SAFETY: the offsets of `abi` are aligned and in bounds; the maker vouches for the lifetime.
        unsafe { AtomicU32::from_ptr(self.0.add(offset).cast()) }
    }

    #[inline]
    pub fn ask_to_pause(&self, asked: bool) {
        self.word(abi::POLL)
            .store(u32::from(asked).to_le(), Relaxed);
    }

    #[inline]
    pub fn is_asked_to_pause(&self) -> bool {
        self.word(abi::POLL).load(Relaxed) != 0
    }

    /// Has the thread unwind when the host call returns, and repeat the call when it resumes.
    #[inline]
    pub fn unwind(&self) {
        self.word(abi::UNWINDING).store(1u32.to_le(), Relaxed);
    }

    pub(crate) fn overflowed_stack(&self) -> bool {
        u32::from_le(self.word(abi::FAULT).load(Relaxed)) == abi::STACK_OVERFLOW
    }
}
