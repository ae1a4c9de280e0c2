//! Counts the host memory of the tables whose size the guest chooses.

use crate::limits;
use crate::saved::Allowance;
use rove_abi::mpi::Class;

/// What any entry is counted as: no entry is larger, and saved counts mean the same anywhere.
const ENTRY_BYTES: usize = 64;

impl Allowance {
    #[inline]
    pub fn take(&mut self, entries: usize) -> Result<(), Class> {
        let used = self.used + entries * ENTRY_BYTES;
        Class::NO_MEM.unless(used <= limits::TABLE_BYTES)?;
        self.used = used;
        Ok(())
    }

    #[inline]
    pub fn give_back(&mut self, entries: usize) {
        self.used = self.used.saturating_sub(entries * ENTRY_BYTES);
    }
}
