//! Arguments, the environment, signals and yielding.

use super::{Call, Result};
use crate::Outcome;
use crate::abi::types::{Errno, Signal};
use crate::abi::{GuestPtr, Stop};

type Bytes = GuestPtr<u8>;

impl Call<'_> {
    pub(crate) fn args_sizes_get(&mut self) -> Result<(u32, u32)> {
        sizes(&self.wasi.args)
    }

    pub(crate) fn args_get(&mut self, pointers: GuestPtr<Bytes>, buffer: Bytes) -> Result<()> {
        self.give_strings(&self.wasi.args, pointers, buffer)
    }

    pub(crate) fn environ_sizes_get(&mut self) -> Result<(u32, u32)> {
        sizes(&self.wasi.env)
    }

    pub(crate) fn environ_get(&mut self, pointers: GuestPtr<Bytes>, buffer: Bytes) -> Result<()> {
        self.give_strings(&self.wasi.env, pointers, buffer)
    }

    fn give_strings(
        &mut self,
        strings: &[String],
        pointers: GuestPtr<Bytes>,
        buffer: Bytes,
    ) -> Result<()> {
        let (_, size) = sizes(strings)?;
        let mut bytes = Vec::with_capacity(size as usize);
        for (index, string) in (0..).zip(strings) {
            self.memory
                .write(pointers.add(index)?, buffer.add(bytes.len() as u32)?)?;
            bytes.extend(string.bytes().chain([0]));
        }
        self.give(&bytes, buffer, size).map(drop)
    }

    /// WASI has no handlers, so a signal has its default effect. Nothing could continue a job that
    /// stopped itself, so those signals are refused.
    pub(crate) fn proc_raise(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::None | Signal::Chld | Signal::Cont | Signal::Urg | Signal::Winch => Ok(()),
            Signal::Stop | Signal::Tstp | Signal::Ttin | Signal::Ttou => Err(Errno::Notsup.into()),
            fatal => {
                let name = format!("{fatal:?}").to_uppercase();
                Err(Stop(Outcome::Fault(format!(
                    "the program raised SIG{name}"
                ))))
            }
        }
    }

    pub(crate) fn sched_yield(&mut self) -> Result<()> {
        Err(Stop(Outcome::Yield))
    }
}

/// How many strings there are, and their bytes with a NUL after each.
fn sizes(strings: &[String]) -> Result<(u32, u32)> {
    let bytes: usize = strings.iter().map(|string| string.len() + 1).sum();
    Ok((
        strings.len() as u32,
        u32::try_from(bytes).map_err(|_| Errno::TooBig)?,
    ))
}
