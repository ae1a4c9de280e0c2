//! Opens up the blocks around sites, so that resuming can branch to any of them.
//!
//! A branch can only leave a block, never enter one. But a block means the same if it opens
//! earlier, as long as no operands lie in between. So operands go to locals, and all blocks around
//! sites open at the top of their region. Each site adds one such block. An `if` becomes two.
//!
//! ```wat
//! A                         block $b
//! block $b                    block $site
//!   B                           ;; if resuming: load the frame, br $site
//!   call $f                     A
//!   C                           B
//! end                           call $f
//!                             end
//!                             C
//!                           end
//! ```
//!
//! Loops and `try_table`s cannot move. Resuming branches to just before them, and on from their top.

use wasm_encoder::BlockType;

use super::Emitter;
use crate::ValueType;
use crate::body::{ConstructKind, Kind, Label};
use crate::code::Target;
use crate::frames::Item;

impl Emitter<'_> {
    /// Returns the index of the next instruction to write.
    pub(super) fn open(&mut self, label: Label) -> usize {
        let construct = &self.body.constructs[label];
        let next = construct.open + 1;
        if self.frames.is_region(label) {
            self.open_region(label);
        } else if self.frames.surrounds_site(label) {
            self.open_hoisted(label);
        } else if let Some(site) = self.frames.site_at(construct.open) {
            self.innermost_loop(site, label);
            return construct.end + 1;
        } else if label != 0 {
            self.open_in_place(label);
        }
        self.push(label);
        next
    }

    pub(super) fn otherwise(&mut self, label: Label) {
        if self.frames.surrounds_site(label) {
            let construct = &self.body.constructs[label];
            self.code.br(Target::Original(label));
            self.code.close(Target::Else(label));
            self.unspill(&construct.stack, construct.height);
        } else {
            self.code.ops().else_();
        }
    }

    pub(super) fn close(&mut self, label: Label) {
        let construct = &self.body.constructs[label];
        let surrounds_site = self.frames.surrounds_site(label);
        match construct.kind {
            ConstructKind::Function if surrounds_site => return self.close_function(),
            ConstructKind::Function => return,
            ConstructKind::Try(_) => self.close_try(label),
            ConstructKind::If if surrounds_site && !construct.has_else => {
                self.otherwise(label);
                self.code.close(Target::Original(label));
            }
            _ => self.code.close(Target::Original(label)),
        }
        self.pop();
        if surrounds_site {
            let beneath = &construct.stack[..construct.height];
            self.unspill_beneath(beneath, &construct.results(self.module));
        }
    }

    fn open_in_place(&mut self, label: Label) {
        let construct = &self.body.constructs[label];
        let ty = self.block_type(label);
        match construct.kind {
            ConstructKind::Try(_) => {
                self.spill(&construct.stack, construct.height);
                self.open_try(label);
                return self.unspill(&construct.stack, construct.height);
            }
            ConstructKind::Loop => self.code.ops().loop_(ty),
            ConstructKind::If => self.code.ops().if_(ty),
            _ => self.code.ops().block(ty),
        };
        self.code.opened(Target::Original(label));
    }

    /// A block or `if` whose labels are open already.
    fn open_hoisted(&mut self, label: Label) {
        let construct = &self.body.constructs[label];
        if matches!(construct.kind, ConstructKind::If) {
            let condition = self.code.set_aside(&[ValueType::I32])[0];
            self.spill(&construct.stack, self.floor());
            self.code.ops().local_get(condition).i32_eqz();
            self.code.br_if(Target::Else(label));
        } else {
            self.spill(&construct.stack, self.floor());
        }
        self.unspill(&construct.stack, construct.height);
    }

    fn open_region(&mut self, label: Label) {
        let construct = &self.body.constructs[label];
        let region = match label {
            0 => {
                self.open_function();
                0
            }
            _ => {
                self.spill(&construct.stack, self.floor());
                let Item::Region(region) = self.join() else {
                    unreachable!("labels are hoisted in the order of the code");
                };
                region
            }
        };
        match construct.kind {
            ConstructKind::Try(_) => self.open_try(label),
            ConstructKind::Loop => {
                self.touch_memory_before(label);
                self.unspill(&construct.stack, construct.height);
                self.open_in_place(label);
                self.spill(&construct.stack, construct.height);
            }
            _ => {}
        }
        for (_, target, ty) in self.hoisted(region, label).into_iter().rev() {
            self.code.block(target, ty);
        }
        match self.frames.site_at(construct.open) {
            Some(site) => self.poll_or_dispatch(region, site),
            None => self.dispatch_if_resuming(region),
        }
        self.unspill(&construct.stack, construct.height);
    }

    /// The blocks that open at the top of a region, with the instructions at which they close.
    fn hoisted(&self, region: usize, label: Label) -> Vec<(usize, Target, BlockType)> {
        let mut blocks = Vec::new();
        self.add_joins(region, &mut blocks);
        let construct = &self.body.constructs[label];
        let mut index = construct.open + 1;
        while index < construct.end {
            match self.body.ops[index].kind {
                Kind::Open(inner)
                    if self.frames.is_region(inner) || !self.frames.surrounds_site(inner) =>
                {
                    index = self.body.constructs[inner].end;
                }
                Kind::Else(inner) => blocks.push((index, Target::Else(inner), BlockType::Empty)),
                Kind::End(inner) => {
                    let closed = &self.body.constructs[inner];
                    if matches!(closed.kind, ConstructKind::If) && !closed.has_else {
                        blocks.push((index, Target::Else(inner), BlockType::Empty));
                    }
                    blocks.push((index, Target::Original(inner), self.results_type(inner)));
                }
                _ => {}
            }
            index += 1;
        }
        blocks.sort_by_key(|&(index, ..)| index);
        blocks
    }

    fn add_joins(&self, region: usize, blocks: &mut Vec<(usize, Target, BlockType)>) {
        for &item in &self.frames.regions[region].items {
            blocks.push((self.start_of(item), Target::Join(item), BlockType::Empty));
            if let Some(run) = self.as_run(item) {
                self.add_joins(run, blocks);
            }
        }
    }

    fn start_of(&self, item: Item) -> usize {
        match item {
            Item::Site(site) => self.frames.sites[site],
            Item::Region(region) => self.frames.regions[region].start,
        }
    }

    /// The region, if the item is a run of sites.
    pub(super) fn as_run(&self, item: Item) -> Option<usize> {
        match item {
            Item::Region(it) if self.frames.regions[it].construct.is_none() => Some(it),
            _ => None,
        }
    }

    fn block_type(&self, label: Label) -> BlockType {
        match self.body.constructs[label].ty {
            wasmparser::BlockType::FuncType(ty) => BlockType::FunctionType(ty),
            _ => self.results_type(label),
        }
    }

    pub(super) fn results_type(&self, label: Label) -> BlockType {
        (self.symbols).yielding(&self.body.constructs[label].results(self.module))
    }
}
