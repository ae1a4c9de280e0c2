//! What each function does. [`Call`] implements the traits of [`rove_abi::wasi`] and, in [`linux`],
//! those of [`rove_abi::files`].

mod descriptors;
mod direct;
mod linux;
mod metadata;
mod paths;
mod process;
mod time;
mod transfer;

use std::sync::Arc;

use direct::DirectCall;
use parking_lot::MutexGuard;
use rove_abi::files::{Names, OpenFiles, Streams};
use rove_abi::wasi::{Clocks, Descriptors, Errno, Metadata, Paths, Process, Transfers};
use rove_abi::{Address, Args, Host, Import, Ptr, ThreadId, Value, Width};
use rove_memory::{Memory, Span};
pub(crate) use time::since_1970;

use crate::descriptor::{Content, Descriptor, Object, Offset, OpenFile, Removed};
use crate::outcome::Result;
use crate::saved::{Device, FileCall, Progress};
use crate::stdio::Input;
use crate::volume::Session;
use crate::volume::protocol::Request;
use crate::{Outcome, Wasi};

/// One function of WASI preview 1 or of [`rove_abi::files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    group: usize,
    index: usize,
}

/// The first groups are those that a direct run does otherwise, in the order of [`direct_groups`].
fn groups<'a>() -> [&'a [rove_abi::Function<Call<'a>>]; 9] {
    [
        <Call as Names>::functions(),
        <Call as OpenFiles>::functions(),
        <Call as Streams>::functions(),
        <Call as Process>::functions(),
        <Call as Clocks>::functions(),
        <Call as Descriptors>::functions(),
        <Call as Transfers>::functions(),
        <Call as Metadata>::functions(),
        <Call as Paths>::functions(),
    ]
}

fn direct_groups<'c, 'a>() -> [&'c [rove_abi::Function<DirectCall<'c, 'a>>]; 2] {
    [
        <DirectCall as Names>::functions(),
        <DirectCall as OpenFiles>::functions(),
    ]
}

impl Function {
    pub fn all() -> impl Iterator<Item = Function> {
        let sizes = groups().map(<[_]>::len).into_iter().enumerate();
        sizes.flat_map(|(group, size)| (0..size).map(move |index| Function { group, index }))
    }

    pub fn named(name: &str) -> Option<Function> {
        Function::all().find(|function| function.import().name == name)
    }

    pub fn import(self) -> &'static Import {
        groups()[self.group][self.index].import
    }
}

/// One attempt at one call by one thread.
struct Call<'a> {
    wasi: &'a Wasi,
    memory: Memory<'a>,
    volume: Session<'a>,
    /// What earlier attempts have done, if it is a file call.
    state: FileCall,
    /// Both clocks when its wait began, if it is `poll_oneoff` or `poll`.
    waiting_since: Option<(u64, u64)>,
    /// It is one of [`rove_abi::files`].
    is_linux: bool,
}

impl Wasi {
    /// Makes one call. `progress` is the calling thread's: it is `Some` only while a call is to be
    /// repeated.
    pub fn call(
        &self,
        function: Function,
        args: &Args,
        memory: Memory,
        thread: ThreadId,
        progress: &mut Option<Progress>,
    ) -> Outcome {
        let (mut state, mut waiting_since) = (FileCall::default(), None);
        match *progress {
            None => {}
            Some(Progress::Waiting {
                since_ns,
                since_wall_ns,
            }) => waiting_since = Some((since_ns, since_wall_ns)),
            Some(Progress::Transferred { bytes }) => state.bytes = bytes,
            Some(Progress::Appending { bytes, start }) => {
                (state.bytes, state.start) = (bytes, Some(start));
            }
            Some(Progress::Forwarded(call)) => state = call,
        }
        let rove_abi::Function { import, body } = groups()[function.group][function.index];
        let is_linux = import.module == rove_abi::ROVE;
        let mut call = Call {
            wasi: self,
            memory,
            volume: match self.volume.session((self.rank, thread), state.request) {
                Ok(session) => session,
                Err(reply) => return Outcome::Wait(reply),
            },
            state,
            waiting_since,
            is_linux,
        };
        let result = match (&self.process, direct_groups().get(function.group)) {
            (Some(process), Some(group)) => {
                let call = &mut call;
                (group[function.index].body)(&mut DirectCall { call, process }, args)
            }
            _ => body(&mut call, args),
        };
        let name = import.name;
        let outcome = match result {
            Ok(value) if is_linux => Outcome::Returned(value.cast_signed()),
            Err(Outcome::Done(errno)) if is_linux => Outcome::for_linux(errno),
            Err(Outcome::Fault(_)) if is_linux => rustix::io::Errno::FAULT.into(),
            Ok(errno) => Outcome::Done(errno as i32),
            Err(Outcome::Fault(flaw)) => Outcome::Fault(format!("{name}: {flaw}")),
            Err(Outcome::Failed(cause)) => Outcome::Failed(format!("{name}: {cause}")),
            Err(outcome) => outcome,
        };
        *progress = match outcome {
            Outcome::Wait(_) => call.progress(call.volume.request()),
            Outcome::Retry { .. } | Outcome::WaitUntil(..) | Outcome::DiskFull => {
                call.progress(None)
            }
            _ => None,
        };
        outcome
    }
}

impl Host for Call<'_> {
    type Stop = Outcome;

    fn width(&self) -> Width {
        self.memory.width()
    }
}

impl<'a> Call<'a> {
    /// In the oldest form that can express it, so that every release that could go on with it does.
    fn progress(&self, request: Option<u64>) -> Option<Progress> {
        let (state, bytes) = (self.state, self.state.bytes);
        if request.is_some() || state.end.is_some() || state.closing.is_some() {
            Some(Progress::Forwarded(FileCall { request, ..state }))
        } else if let Some((since_ns, since_wall_ns)) = self.waiting_since {
            Some(Progress::Waiting {
                since_ns,
                since_wall_ns,
            })
        } else if let Some(start) = state.start {
            Some(Progress::Appending { bytes, start })
        } else {
            (bytes > 0).then_some(Progress::Transferred { bytes })
        }
    }

    fn descriptor(&self, fd: u32) -> Result<Arc<Descriptor>> {
        Ok(self.wasi.table.read().get(fd)?)
    }

    /// The file behind a descriptor that has offsets. Standard input may be one.
    fn seekable<'b>(&self, descriptor: &'b Descriptor) -> Option<&'b OpenFile>
    where
        'a: 'b,
    {
        match (&descriptor.object, &self.wasi.stdin) {
            (Object::File(open), _) | (Object::Device(Device::Stdin), Input::File(open)) => {
                Some(open)
            }
            _ => None,
        }
    }

    /// The offset of a descriptor's file, once that has followed its appends.
    fn offset<'b>(
        &self,
        descriptor: &Descriptor,
        open: &'b OpenFile,
    ) -> Result<MutexGuard<'b, Offset>> {
        let mut offset = open.offset.lock();
        if !offset.is_known()
            && let Some(found) = self.volume.append_end(descriptor, offset.appends)?
            && found.appends > offset.followed
        {
            (offset.at, offset.followed) = (found.end, found.appends.min(offset.appends));
        }
        Ok(offset)
    }

    fn size(&self, open: &OpenFile) -> Result<u64> {
        match &open.content {
            Content::Volume { inode, .. } => Ok(self.volume.stat(*inode)?.size),
            Content::Stdin(file) => Ok(file.metadata()?.len()),
        }
    }

    /// Ends the call with a request that has no result.
    fn change(&self, request: Request) -> Result<Errno> {
        self.volume.ask(request).map(|_| Errno::Success)
    }

    /// Lets go of what a descriptor had, as far as that needs no request.
    /// [`Call::finish_closing`] does the rest.
    fn begin_closing(&mut self, removed: Option<Removed>) {
        let Some(Removed {
            descriptor,
            stays_open,
        }) = removed
        else {
            return;
        };
        match (&descriptor.object, &self.wasi.process) {
            (Object::Pipe, _) if !stays_open => self.wasi.pipes.lock().close(&descriptor),
            (Object::Direct(direct), Some(process)) => process.release_locks(&direct.file),
            _ => {}
        }
        self.state.closing = descriptor.held_inode();
        (self.state.description, self.state.stays_open) = (descriptor.description, stays_open);
    }

    /// Has the home close the file of `state.closing`. The descriptor is gone by now, so a repeated
    /// call must come straight here.
    fn finish_closing(&self) -> Result<Errno> {
        let Some(inode) = self.state.closing else {
            return Ok(Errno::Success);
        };
        self.change(Request::Close {
            inode,
            description: self.state.description,
            stays_open: self.state.stays_open,
        })
    }

    fn now(&self) -> u64 {
        (self.wasi.monotonic_ns)()
    }

    fn retry_after(&self, delay_ns: u64) -> Outcome {
        let at_ns = self.now().saturating_add(delay_ns);
        Outcome::Retry { at_ns }
    }

    /// WASI has a call trap on a pointer that is not aligned.
    fn aligned<T: Value>(&self, pointer: Ptr<T>) -> Result<Ptr<T>> {
        let (address, alignment) = (pointer.address(), T::alignment(self.width()));
        match pointer.is_aligned(self.width()) {
            true => Ok(pointer),
            false => Err(rove_memory::Error::Misaligned { address, alignment }.into()),
        }
    }

    fn item<T: Value>(&self, array: Ptr<T>, index: usize) -> Result<T> {
        Ok((self.memory).read(self.aligned(array)?.at(index, self.width()))?)
    }

    /// Stores a result, with which the call succeeds.
    fn put<T: Value>(&self, result: Ptr<T>, value: T) -> Result<Errno> {
        self.memory.write(self.aligned(result)?, value)?;
        Ok(Errno::Success)
    }

    /// An empty buffer may have any address.
    fn span(&self, start: Address, length: usize) -> Result<Span<'a>> {
        match length {
            0 => Ok(Span::default()),
            _ => Ok(self.memory.span(start, length)?),
        }
    }

    /// Copies as much of `bytes` as fits `capacity`, and says how much that is.
    fn give(&self, bytes: &[u8], buffer: Address, capacity: usize) -> Result<usize> {
        Ok((self.span(buffer, bytes.len().min(capacity))?).copy_from(bytes))
    }
}
