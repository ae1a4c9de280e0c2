//! Arguments, the environment, signals and yielding.

use rove_abi::wasi::{Errno, Process, Signal};
use rove_abi::{Address, Host, Never, Ptr};

use super::Call;
use crate::outcome::{Outcome, Result};

impl Process for Call<'_> {
    fn args_sizes_get(&mut self, count: Ptr<usize>, bytes: Ptr<usize>) -> Result<Errno> {
        give_sizes(self, &self.wasi.args, count, bytes)
    }

    fn args_get(&mut self, pointers: Ptr<Address>, buffer: Address) -> Result<Errno> {
        give_strings(self, &self.wasi.args, pointers, buffer)
    }

    fn environ_sizes_get(&mut self, count: Ptr<usize>, bytes: Ptr<usize>) -> Result<Errno> {
        give_sizes(self, &self.wasi.env, count, bytes)
    }

    fn environ_get(&mut self, pointers: Ptr<Address>, buffer: Address) -> Result<Errno> {
        give_strings(self, &self.wasi.env, pointers, buffer)
    }

    fn proc_exit(&mut self, code: i32) -> Result<Never> {
        Err(Outcome::Exit(code))
    }

    /// WASI has no handlers, so a signal has its default effect. Nothing could continue a job that
    /// stopped itself, so those signals are refused.
    fn proc_raise(&mut self, signal: Signal) -> Result<Errno> {
        use Signal::{Chld, Cont, Stop, Tstp, Ttin, Ttou, Urg, Winch};
        match signal {
            Signal::None | Chld | Cont | Urg | Winch => Ok(Errno::Success),
            Stop | Tstp | Ttin | Ttou => Ok(Errno::Notsup),
            fatal => {
                let name = format!("{fatal:?}").to_uppercase();
                Err(Outcome::Fault(format!("the program raised SIG{name}")))
            }
        }
    }

    fn sched_yield(&mut self) -> Result<Errno> {
        Err(Outcome::Yield)
    }
}

/// How many strings there are, and their bytes with a NUL after each.
fn give_sizes(call: &Call, all: &[String], count: Ptr<usize>, bytes: Ptr<usize>) -> Result<Errno> {
    let size: usize = all.iter().map(|string| string.len() + 1).sum();
    u32::try_from(size).map_err(|_| Errno::TooBig)?;
    call.put(count, all.len())?;
    call.put(bytes, size)
}

fn give_strings(call: &Call, all: &[String], list: Ptr<Address>, buffer: Address) -> Result<Errno> {
    let mut bytes = Vec::new();
    for (index, string) in all.iter().enumerate() {
        call.put(list.at(index, call.width()), buffer + bytes.len() as u64)?;
        bytes.extend(string.bytes().chain([0]));
    }
    call.give(&bytes, buffer, bytes.len())?;
    Ok(Errno::Success)
}
