//! The guard around everything that the database holds.

use std::ops::Deref;

/// A value that must outlive the server. It can be changed only through [`Self::edit`], so no change
/// can miss the next transaction.
#[derive(Debug, Clone)]
pub struct Stored<T> {
    value: T,
    is_changed: bool,
}

impl<T> Stored<T> {
    /// Takes a value as the database has it.
    pub fn new(value: T) -> Self {
        let is_changed = false;
        Self { value, is_changed }
    }

    pub fn edit(&mut self) -> &mut T {
        self.is_changed = true;
        &mut self.value
    }

    /// Whether it has been edited since the last call. If so, the caller must have it written.
    pub fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.is_changed)
    }
}

impl<T> Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
