//! Translates between the control memory of one rewritten module and a [`ThreadImage`].

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::body::Callee;
use crate::control::{self, Header};
use crate::module::{Entries, Signature};
use crate::{Entry, Frame, Site, ThreadImage, Value, ValueType, mismatch};

/// Why frames cannot be read or restored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("the control memory does not hold a paused thread of this module")]
    ControlMemory,
    #[error("a paused thread has no frames")]
    NoFrames,
    #[error("a frame stands at {0}, where this module cannot pause")]
    UnknownSite(Site),
    #[error("the frame at {0} does not hold the values that are live there")]
    Values(Site),
    #[error("the frame at {0} cannot have been called by the frame before it")]
    Caller(Site),
    #[error("the innermost frame, at {0}, waits for a call that has no frame")]
    MissingCallee(Site),
    #[error("a thread has more frames than its stack can hold")]
    TooDeep,
    #[error("a thread's globals are not those of this module")]
    Globals,
    #[error("a thread has dropped data segment {0}, which is not a passive segment of this module")]
    DataSegment(u32),
    #[error("a thread is to enter `wasi_thread_start`, which this module does not export")]
    NoThreadEntry,
}

/// Where a rewritten module keeps the state of a paused thread. It belongs to one [`crate::VERSION`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    /// The functions that have sites, by original index.
    pub(crate) functions: BTreeMap<u32, FunctionLayout>,
    pub(crate) signatures: Vec<Signature>,
    pub(crate) function_types: Vec<u32>,
    pub(crate) globals: Vec<Slot>,
    pub(crate) passive_data: Vec<u32>,
    /// The tags whose exceptions can be held.
    pub(crate) held_tags: Vec<u32>,
    pub(crate) entries: Entries,
    pub(crate) adapts_calls: bool,
    pub(crate) has_tail_calls: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct FunctionLayout {
    /// By rising offset.
    pub sites: Vec<SiteLayout>,
    pub regions: Vec<RegionLayout>,
}

/// Locals that all the sites of a stretch of code keep at the same place in their frames.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RegionLayout {
    pub parent: Option<usize>,
    pub locals: Vec<Slot>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SiteLayout {
    pub offset: u32,
    pub header: u64,
    pub callee: Option<Callee>,
    pub region: usize,
    /// Locals of the enclosing regions that are dead here, by rising index.
    pub dead: Vec<u32>,
    pub locals: Vec<Slot>,
    pub operands: Vec<Slot>,
}

/// A local, operand or global, and its place in a frame or in the control memory.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub index: u32,
    pub ty: ValueType,
    pub at: u32,
}

const THREAD_ARG: Slot = Slot {
    index: 0,
    ty: ValueType::I64,
    at: control::THREAD_ARG,
};

impl Slot {
    fn range(self) -> std::ops::Range<usize> {
        self.at as usize..(self.at + self.ty.bytes()) as usize
    }

    fn read(self, bytes: &[u8]) -> Value {
        let mut bits = [0; 16];
        bits[..self.range().len()].copy_from_slice(&bytes[self.range()]);
        Value::from_bits(self.ty, u128::from_le_bytes(bits))
    }

    fn write(self, bytes: &mut [u8], value: Value) {
        bytes[self.range()].copy_from_slice(&value.to_bits().to_le_bytes()[..self.range().len()]);
    }
}

impl FunctionLayout {
    /// The locals of a region, and then of each region around it.
    pub fn enclosing(&self, region: usize) -> impl Iterator<Item = &[Slot]> {
        let regions = std::iter::successors(Some(region), |&at| self.regions[at].parent);
        regions.map(|region| self.regions[region].locals.as_slice())
    }

    /// The live locals of a site, by rising index.
    pub fn live_locals(&self, site: &SiteLayout) -> Vec<Slot> {
        let shared = self.enclosing(site.region).flatten();
        let live = shared.filter(|slot| site.dead.binary_search(&slot.index).is_err());
        let mut slots: Vec<Slot> = live.chain(&site.locals).copied().collect();
        slots.sort_unstable_by_key(|slot| slot.index);
        slots
    }
}

/// A frame in the control memory.
type Held<'a> = (Site, &'a FunctionLayout, &'a SiteLayout, &'a [u8]);

impl Layout {
    /// Whether a frame at this site can be restored without rewriting the module again.
    pub fn has_site(&self, site: Site) -> bool {
        self.find(site).is_some()
    }

    /// Every site, in order.
    pub fn sites(&self) -> impl Iterator<Item = Site> + '_ {
        self.functions.iter().flat_map(|(&function, layout)| {
            let offsets = layout.sites.iter().map(|site| site.offset);
            offsets.map(move |offset| Site { function, offset })
        })
    }

    /// Reads a paused thread, after [`crate::abi::SAVE_GLOBALS`].
    pub fn decode(&self, control_memory: &[u8]) -> Result<ThreadImage, FrameError> {
        let memory = control_memory
            .get(..control::END as usize)
            .ok_or(FrameError::ControlMemory)?;
        let is_dropped = |segment: &u32| memory[(control::DROPPED + segment) as usize] != 0;
        let globals = self.globals.iter();
        Ok(ThreadImage {
            frames: self.read_frames(memory).ok_or(FrameError::ControlMemory)?,
            globals: globals.map(|at| (at.index, at.read(memory))).collect(),
            dropped_data: (self.passive_data.iter().copied().filter(is_dropped)).collect(),
            next_entry: match word(memory, control::NEXT) {
                control::NEXT_MAIN => Some(Entry::Main),
                control::NEXT_THREAD => Some(Entry::Thread {
                    id: word(memory, control::THREAD_ID),
                    arg: THREAD_ARG.read(memory).to_bits() as u64,
                }),
                _ => None,
            },
        })
    }

    /// Writes a thread into a fresh instance, for [`crate::abi::LOAD_GLOBALS`] and then
    /// [`crate::abi::RESUME`]. Nothing in the image is trusted, and nothing is written on an error.
    pub fn encode(&self, image: &ThreadImage, control_memory: &mut [u8]) -> Result<(), FrameError> {
        let memory = control_memory
            .get_mut(..control::END as usize)
            .ok_or(FrameError::ControlMemory)?;
        self.check_calls(image)?;
        let frames = self.write_frames(&image.frames)?;
        if !self.fits_all(&self.globals, image.globals.iter().copied()) {
            return Err(FrameError::Globals);
        }
        let is_unknown = |segment: &&u32| self.passive_data.binary_search(segment).is_err();
        if let Some(&segment) = image.dropped_data.iter().find(is_unknown) {
            return Err(FrameError::DataSegment(segment));
        }

        memory[control::END as usize - frames.len()..].copy_from_slice(&frames);
        set_word(memory, control::HELD, frames.len() as u32);
        for (slot, &(_, value)) in self.globals.iter().zip(&image.globals) {
            slot.write(memory, value);
        }
        for segment in &image.dropped_data {
            memory[(control::DROPPED + segment) as usize] = 1;
        }
        let (next, id, arg) = match image.next_entry {
            None => (0, 0, 0),
            Some(Entry::Main) => (control::NEXT_MAIN, 0, 0),
            Some(Entry::Thread { id, arg }) => (control::NEXT_THREAD, id, arg),
        };
        set_word(memory, control::NEXT, next);
        set_word(memory, control::THREAD_ID, id);
        THREAD_ARG.write(memory, Value::I64(arg));
        Ok(())
    }

    fn find(&self, site: Site) -> Option<(&FunctionLayout, &SiteLayout)> {
        let function = self.functions.get(&site.function)?;
        let found = (function.sites).binary_search_by_key(&site.offset, |site| site.offset);
        Some((function, &function.sites[found.ok()?]))
    }

    /// The held frames from the innermost, each with its bytes. A damaged one is `None`, and the last.
    fn held<'a>(&'a self, memory: &'a [u8]) -> impl Iterator<Item = Option<Held<'a>>> {
        let start = control::END.checked_sub(word(memory, control::HELD));
        let mut rest = start.and_then(|start| memory.get(start as usize..control::END as usize));
        let next = move |rest: &mut &'a [u8]| {
            let bits = u64::from_le_bytes(*rest.first_chunk()?);
            let header = Header::from_bits(bits);
            let function = self.functions.get(&header.function)?;
            let layout = (function.sites).get(header.site_number.checked_sub(1)? as usize);
            let layout = layout.filter(|site| site.header == bits)?;
            let site = Site {
                function: header.function,
                offset: layout.offset,
            };
            Some((
                site,
                function,
                layout,
                rest.split_off(..header.frame_bytes as usize)?,
            ))
        };
        std::iter::from_fn(move || {
            let frame = next(rest.as_mut().filter(|rest| !rest.is_empty())?);
            rest.take_if(|_| frame.is_none());
            Some(frame)
        })
    }

    /// The calls of a running thread that are held, and so not on the machine's stack. The innermost
    /// comes first.
    pub fn held_sites<'a>(&'a self, control_memory: &'a [u8]) -> impl Iterator<Item = Site> {
        self.held(control_memory).flatten().map(|(site, ..)| site)
    }

    fn read_frames(&self, memory: &[u8]) -> Option<Vec<Frame>> {
        let mut live = HashMap::new();
        let mut frames = Vec::new();
        for held in self.held(memory) {
            let (site, function, layout, bytes) = held?;
            let locals = (live.entry(site)).or_insert_with(|| function.live_locals(layout));
            frames.push(Frame {
                site,
                locals: locals.iter().map(|at| (at.index, at.read(bytes))).collect(),
                operands: layout.operands.iter().map(|at| at.read(bytes)).collect(),
            });
        }
        frames.reverse();
        (!frames.is_empty()).then_some(frames)
    }

    fn write_frames(&self, frames: &[Frame]) -> Result<Vec<u8>, FrameError> {
        const ROOM: usize = (control::END - control::UNWOUND - control::LARGEST_FRAME) as usize;
        let mut live = HashMap::new();
        let mut held = Vec::new();
        for frame in frames.iter().rev() {
            let unknown = FrameError::UnknownSite(frame.site);
            let (function, site) = self.find(frame.site).ok_or(unknown)?;
            let locals = (live.entry(frame.site)).or_insert_with(|| function.live_locals(site));
            let operands = (0..).zip(frame.operands.iter().copied());
            if !self.fits_all(locals, frame.locals.iter().copied())
                || !self.fits_all(&site.operands, operands.clone())
            {
                return Err(FrameError::Values(frame.site));
            }
            let start = held.len();
            let end = start + Header::from_bits(site.header).frame_bytes as usize;
            if end > ROOM {
                return Err(FrameError::TooDeep);
            }
            held.extend(site.header.to_le_bytes());
            held.resize(end, 0);
            let values = frame.locals.iter().copied().chain(operands);
            for (slot, (_, value)) in locals.iter().chain(&site.operands).zip(values) {
                slot.write(&mut held[start..], value);
            }
        }
        Ok(held)
    }

    /// Whether there is exactly one value for each slot, of its index and type.
    fn fits_all(&self, slots: &[Slot], mut values: impl Iterator<Item = (u32, Value)>) -> bool {
        let fits = |slot: &Slot, (index, value): (u32, Value)| {
            let tag = match value {
                Value::Exception([low, _]) => (low as u32).checked_sub(1),
                _ => None,
            };
            (index, value.ty()) == (slot.index, slot.ty)
                && tag.is_none_or(|tag| self.held_tags.binary_search(&tag).is_ok())
        };
        let mut slots = slots.iter();
        slots.all(|slot| values.next().is_some_and(|value| fits(slot, value)))
            && values.next().is_none()
    }

    /// Checks that the frames are a chain of calls from one of the module's entries.
    fn check_calls(&self, image: &ThreadImage) -> Result<(), FrameError> {
        let innermost = image.frames.last().ok_or(FrameError::NoFrames)?;
        let roots = match image.next_entry {
            None => [Some(self.entries.main), self.entries.thread],
            Some(Entry::Thread { .. }) if self.entries.thread.is_none() => {
                return Err(FrameError::NoThreadEntry);
            }
            Some(_) => [self.entries.start, None],
        };
        let mut callees = roots.map(|root| root.map(Callee::Function));
        for frame in &image.frames {
            let unknown = FrameError::UnknownSite(frame.site);
            let (_, site) = self.find(frame.site).ok_or(unknown)?;
            let reaches = |callee| self.reaches(callee, frame.site.function);
            if !callees.into_iter().flatten().any(reaches) {
                return Err(FrameError::Caller(frame.site));
            }
            callees = [site.callee, None];
        }
        match callees {
            [None, _] => Ok(()),
            _ => Err(FrameError::MissingCallee(innermost.site)),
        }
    }

    /// Whether a call of `callee` can be running `function`.
    fn reaches(&self, callee: Callee, function: u32) -> bool {
        let signature = |function: u32| self.function_types[function as usize];
        let called = match callee {
            Callee::Function(index) if !self.has_tail_calls => return index == function,
            Callee::Function(index) => signature(index),
            Callee::Indirect(ty) => ty,
        };
        let called = &self.signatures[called as usize];
        let running = &self.signatures[signature(function) as usize];
        let is_adapted = self.adapts_calls && matches!(callee, Callee::Indirect(_));
        match (is_adapted, self.has_tail_calls) {
            (false, false) => called == running,
            (false, true) => called.results == running.results,
            (true, false) => mismatch::is_harmless(called, running),
            (true, true) => mismatch::results_agree(called, running),
        }
    }
}

fn word(memory: &[u8], at: u32) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|byte| memory[at as usize + byte]))
}

fn set_word(memory: &mut [u8], at: u32, value: u32) {
    memory[at as usize..][..4].copy_from_slice(&value.to_le_bytes());
}
