//! Tells Rove which loop a thread works in, for the job's profile. A loop in the body of another
//! counts as part of the outermost.

use std::cell::Cell;
use std::panic::Location;

use crate::abi::LoopSite;
use crate::{cores, host};

/// Where a loop is in the source.
#[derive(Clone, Copy)]
pub struct Site {
    pub location: &'static Location<'static>,
    /// The name of the type of its first closure, which begins with that of the function around it.
    pub body: &'static str,
}

impl Site {
    pub fn or_named(self, body: &'static str) -> Site {
        let body = if self.body.is_empty() {
            body
        } else {
            self.body
        };
        Site { body, ..self }
    }
}

/// One run of an outermost loop.
#[derive(Clone, Copy)]
pub struct Run {
    site: Site,
    cores: usize,
}

thread_local! {
    static RUN: Cell<Option<Run>> = const { Cell::new(None) };
}

/// A thread's time in a run, until this is dropped.
pub struct Visit {
    pub run: Run,
    is_outermost: bool,
    /// The owner of the loop says how it was shared out.
    pub blocks: usize,
    pub claims: usize,
}

impl Visit {
    pub fn of_owner(site: Site) -> Visit {
        let new = || Run {
            site,
            cores: cores(),
        };
        Visit::begin(RUN.get().unwrap_or_else(new), 0)
    }

    /// `number` is 0 for the owner alone.
    pub fn begin(run: Run, number: usize) -> Visit {
        let is_outermost = RUN.get().is_none();
        if is_outermost {
            RUN.set(Some(run));
            let Site { location, body } = run.site;
            let site = LoopSite {
                file: location.file().as_ptr(),
                file_length: location.file().len(),
                body: body.as_ptr(),
                body_length: body.len(),
                line: location.line() as usize,
            };
            let construct = std::ptr::from_ref(location).cast();
            host::enter_loop(construct, &site, run.cores as u32, number as u32);
        }
        Visit {
            run,
            is_outermost,
            blocks: 0,
            claims: 0,
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if self.is_outermost {
            RUN.set(None);
            host::leave_loop(self.blocks, self.claims);
        }
    }
}
