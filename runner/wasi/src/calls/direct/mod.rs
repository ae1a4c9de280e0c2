//! The file calls of a program that is run directly. The kernel carries them out, and the guest
//! hears of every error as it is. What is no file of the host's, such as a pipe between the guest's
//! threads, is left to the calls of a sandbox.

mod names;
mod open_files;
mod transfer;

use std::fs::File;
use std::sync::Arc;

use rove_abi::{Host, Width};

use super::Call;
use crate::descriptor::Object;
use crate::direct::Process;
use crate::outcome::{Outcome, Result};

pub(super) struct DirectCall<'c, 'a> {
    pub(super) call: &'c mut Call<'a>,
    pub(super) process: &'a Process,
}

impl Host for DirectCall<'_, '_> {
    type Stop = Outcome;

    fn width(&self) -> Width {
        self.call.width()
    }
}

impl DirectCall<'_, '_> {
    /// `None` if the descriptor has no file of the host's.
    fn file(&self, fd: u32) -> Result<Option<Arc<File>>> {
        Ok(match &self.call.descriptor(fd)?.object {
            Object::Direct(direct) => Some(direct.file.clone()),
            _ => None,
        })
    }
}
