//! Saves a frame and returns, and loads it again.
//!
//! Saving goes outwards, and each region adds the locals that its sites share. Resuming goes
//! inwards the same way. Here `$i` changes in the loop and `$n` does not:
//!
//! ```wat
//! loop $l                   block $save_function
//!   call $f                   block $save_loop
//!   br_if $l (...)              block $before_loop
//! end                             ;; if resuming: load $n, br $before_loop
//!                               end
//!                               loop $l
//!                                 block $after_call
//!                                   ;; if asked to pause: save $i, br $save_loop
//!                                   ;; if resuming: load $i, br $after_call
//!                                   call $f
//!                                   ;; if unwinding: save $i, br $save_loop
//!                                 end
//!                                 br_if $l (...)
//!                               end
//!                               return
//!                             end
//!                             ;; save $n
//!                           end
//!                           ;; move the cursor past the frame, return zeros
//! ```

use wasm_encoder::BlockType;

use super::Emitter;
use crate::ValueType;
use crate::code::{Extra, Hint, Target, control_at};
use crate::control::{self, Header};
use crate::frames::Item;
use crate::layout::Slot;
use crate::symbols::{AddedGlobal, Helper};

/// Up to this many ways, comparisons are smaller than a table with an entry for each site.
const MAX_COMPARISONS: usize = 4;

impl Emitter<'_> {
    pub(super) fn open_function(&mut self) {
        for region in 0..self.frames.regions.len() {
            if self.saving_region(region) == region {
                self.code.block(Target::Save(region), BlockType::Empty);
            }
        }
    }

    pub(super) fn close_function(&mut self) {
        self.code.ops().return_();
        while let Target::Save(region) = self.code.innermost() {
            self.code.end();
            self.code.cold();
            let layout = &self.frames.layout.regions[region];
            let frame = self.frame_address(AddedGlobal::Cursor);
            self.store_locals(frame, &layout.locals);
            match layout.parent {
                Some(parent) => self.code.br(Target::Save(self.saving_region(parent))),
                None => self.move_cursor_past(frame),
            }
        }
        for &ty in &self.module.signature(self.function).results {
            self.code.zero(ty);
        }
    }

    /// The innermost region around this one, itself included, that has anything to save.
    fn saving_region(&self, mut region: usize) -> usize {
        let regions = &self.frames.layout.regions;
        while let (Some(parent), []) = (regions[region].parent, &regions[region].locals[..]) {
            region = parent;
        }
        region
    }

    fn move_cursor_past(&mut self, frame: u32) {
        self.code.ops().local_get(frame).local_get(frame);
        self.code.load(ValueType::I32, 0);
        let mut ops = self.code.ops();
        ops.i32_const(Header::FRAME_BYTES.mask() as i32).i32_and();
        ops.i32_add().local_tee(frame);
        ops.global_set(self.symbols.global(AddedGlobal::Cursor));
        self.code.word(control::HELD);
        let mut ops = self.code.ops();
        ops.local_get(frame).i32_add();
        ops.i32_const((control::END - control::LARGEST_FRAME) as i32);
        ops.i32_gt_u();
        self.code.overflow_if();
        self.code.cold();
    }

    /// Saves the innermost frame, which starts the unwinding.
    pub(super) fn pause(&mut self, site: usize) {
        let mut ops = self.code.ops();
        ops.i32_const(control::UNWOUND as i32);
        ops.global_set(self.symbols.global(AddedGlobal::Cursor));
        self.save(site);
    }

    pub(super) fn save(&mut self, site: usize) {
        let site = &self.frames.layout.sites[site];
        let frame = self.frame_address(AddedGlobal::Cursor);
        (self.code.ops().local_get(frame)).i64_const(site.header as i64);
        self.code.store(ValueType::I64, 0);
        self.store_locals(frame, &site.locals);
        let operands = self.spilled(&site.operands);
        self.store_locals(frame, &operands);
        self.code.br(Target::Save(self.saving_region(site.region)));
    }

    /// Closes the blocks by which resuming gets to the next site or region, and tells which it is.
    pub(super) fn join(&mut self) -> Item {
        loop {
            let Target::Join(item) = self.code.innermost() else {
                unreachable!("labels are hoisted in the order of the code");
            };
            self.code.end();
            match self.as_run(item) {
                Some(run) => self.dispatch_if_resuming(run),
                None => return item,
            }
        }
    }

    /// The top of a region that is itself a site. One test serves for polling and for resuming.
    pub(super) fn poll_or_dispatch(&mut self, region: usize, site: usize) {
        let both_words = control_at(control::POLL, 8);
        (self.code.ops().i32_const(0).i64_atomic_load(both_words)).i64_eqz();
        (self.code.hint(Hint::Mostly)).br_if(Target::Join(Item::Site(site)));
        self.code.word(control::RESUMING);
        self.code.ops().i32_eqz();
        self.code.hint(Hint::Rarely).when();
        self.pause(site);
        self.code.end();
        self.dispatch(region);
        self.code.close(Target::Join(Item::Site(site)));
    }

    pub(super) fn dispatch_if_resuming(&mut self, region: usize) {
        let running = self.code.fresh_block(BlockType::Empty);
        self.code.word(control::RESUMING);
        self.code.ops().i32_eqz();
        self.code.hint(Hint::Mostly).br_if(running);
        self.dispatch(region);
        self.code.close(running);
    }

    /// Branches to the item of the region that holds the site being resumed.
    fn dispatch(&mut self, region: usize) {
        let frames = self.frames;
        self.code.cold();
        let frame = self.frame_address(AddedGlobal::Frame);
        if region == 0 {
            self.load_locals(frame, &frames.layout.regions[0].locals);
        }
        let items = &frames.regions[region].items;
        if items.len() <= MAX_COMPARISONS {
            for &item in &items[..items.len() - 1] {
                self.code.word(control::RESUMING);
                let last_number = frames.last_site(item) + 1;
                self.code.ops().i32_const(last_number as i32).i32_le_u();
                self.code.hint(Hint::Rarely).when();
                self.enter(frame, item);
                self.code.end();
                self.code.cold();
            }
            return self.enter(frame, items[items.len() - 1]);
        }
        let pads = items
            .iter()
            .map(|_| self.code.fresh_block(BlockType::Empty));
        let pads: Vec<Target> = pads.collect::<Vec<_>>().into_iter().rev().collect();
        let first = frames.regions[region].sites.start;
        let mut table = Vec::new();
        for (&item, &pad) in items.iter().zip(&pads) {
            table.resize(frames.last_site(item) + 1 - first, pad);
        }
        self.code.word(control::RESUMING);
        self.code.ops().i32_const(first as i32 + 1).i32_sub();
        self.code.br_table(table);
        for (&item, &pad) in items.iter().zip(&pads) {
            self.code.close(pad);
            self.code.cold();
            self.enter(frame, item);
        }
    }

    fn enter(&mut self, frame: u32, item: Item) {
        match item {
            Item::Region(region) => {
                self.load_locals(frame, &self.frames.layout.regions[region].locals);
                self.forget_stale_values(region);
            }
            Item::Site(site) => self.arrive(frame, site),
        }
        self.code.br(Target::Join(item));
    }

    /// The normal path needs these values, so the compiler would also carry their old ones along
    /// the way that resuming takes, and so around every enclosing loop, at the cost of registers.
    fn forget_stale_values(&mut self, region: usize) {
        let region = &self.frames.regions[region];
        for &local in &region.loaded_later {
            self.code.zero(self.body.locals[local as usize]);
            self.code.ops().local_set(local);
        }
        let operands = self.body.operands(&self.body.ops[region.start]);
        operands.iter().for_each(|&ty| self.code.zero(ty));
        self.spill(operands, 0);
    }

    /// Loads the rest of the frame. At a call, also takes what the callee returned or threw.
    fn arrive(&mut self, frame: u32, site: usize) {
        let site = &self.frames.layout.sites[site];
        self.code.set_word(control::RESUMING, 0);
        self.load_locals(frame, &site.locals);
        let operands = self.spilled(&site.operands);
        self.load_locals(frame, &operands);
        if Header::from_bits(site.header).catches {
            self.call(self.symbols.helper(Helper::Deliver));
        }
        let results = site.callee.map_or(&[][..], |it| self.module.results(it));
        for (index, &ty) in results.iter().enumerate() {
            let local = self.code.extra(Extra::Operand(operands.len() + index), ty);
            (self.code).load_at(ty, control::RESULTS + index as u32 * control::CELL);
            self.code.ops().local_set(local);
        }
    }

    fn frame_address(&mut self, global: AddedGlobal) -> u32 {
        let local = self.code.scratch(0);
        (self.code.ops().global_get(self.symbols.global(global))).local_set(local);
        local
    }

    /// The locals that hold these operands.
    fn spilled(&mut self, operands: &[Slot]) -> Vec<Slot> {
        let local = |&slot: &Slot| Slot {
            index: (self.code).extra(Extra::Operand(slot.index as usize), slot.ty),
            ..slot
        };
        operands.iter().map(local).collect()
    }

    fn store_locals(&mut self, frame: u32, slots: &[Slot]) {
        for slot in slots {
            self.code.ops().local_get(frame).local_get(slot.index);
            self.code.store(slot.ty, slot.at);
        }
    }

    fn load_locals(&mut self, frame: u32, slots: &[Slot]) {
        for slot in slots {
            self.code.ops().local_get(frame);
            self.code.load(slot.ty, slot.at);
            self.code.ops().local_set(slot.index);
        }
    }
}
