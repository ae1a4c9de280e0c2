//! Lays out the frames of one function, and the route by which resuming finds a site.
//!
//! The sites form a tree of regions. The function is one, and so is each loop or `try_table`
//! around a site, since those can be entered only from the top. A local that a region does not
//! write is loaded once before the region and saved once after it, and not at each of its sites.
//! That keeps it invariant in a loop, and keeps the code from growing with sites × locals. For the
//! latter's sake, a long run of sites becomes a region too.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::body::{Body, ConstructKind, Kind, Label};
use crate::control::{self, Header};
use crate::layout::{FunctionLayout, RegionLayout, SiteLayout, Slot};
use crate::liveness::{self, Live};
use crate::{Refusal, ValueType};

/// A run of sites becomes a region, which costs a test, if that spares this many loads.
const WORTHWHILE_LOADS: usize = 200;

/// Something that resuming can jump to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Site(usize),
    Region(usize),
}

pub struct Region {
    /// `None` for a run of sites.
    pub construct: Option<Label>,
    pub sites: Range<usize>,
    pub items: Vec<Item>,
    /// The instruction at which it is entered.
    pub start: usize,
    /// The locals that are live there, but that resuming loads only further in.
    pub loaded_later: Vec<u32>,
    /// Where in a frame its locals end.
    end: u32,
}

pub struct Frames<'b> {
    body: &'b Body<'b>,
    /// Indices into [`Body::ops`].
    pub sites: &'b [usize],
    /// A parent comes before its children. Empty if there are no sites.
    pub regions: Vec<Region>,
    pub layout: FunctionLayout,
}

/// A site, or a construct that is a region, before runs have been formed.
#[derive(Clone)]
struct Span {
    ops: Range<usize>,
    sites: Range<usize>,
    construct: Option<Label>,
}

struct Builder<'b> {
    frames: Frames<'b>,
    /// For each site, the live locals that no region has taken yet.
    live: Vec<Live>,
    /// For each local, the instructions that write it.
    writes: Vec<Vec<usize>>,
}

impl<'b> Frames<'b> {
    pub fn of(function: u32, body: &'b Body, sites: &'b [usize]) -> Result<Frames<'b>, Refusal> {
        let frames = Frames {
            body,
            sites,
            regions: Vec::new(),
            layout: FunctionLayout::default(),
        };
        if sites.is_empty() {
            return Ok(frames);
        }
        let mut builder = Builder {
            frames,
            live: liveness::at_sites(function, body, sites)?,
            writes: vec![Vec::new(); body.locals.len()],
        };
        for (index, op) in body.ops.iter().enumerate() {
            if let Kind::LocalSet(local) = op.kind {
                builder.writes[local as usize].push(index);
            }
        }
        builder.build_tree();
        let mut frames = builder.finish_sites(function)?;
        frames.find_loaded_later(function)?;
        Ok(frames)
    }

    pub fn site_at(&self, op: usize) -> Option<usize> {
        self.sites.binary_search(&op).ok()
    }

    /// Whether resuming may have to get inside the construct.
    pub fn surrounds_site(&self, label: Label) -> bool {
        let construct = &self.body.constructs[label];
        // A loop that polls at its back edge cannot take parameters along it.
        let polls_at_top = label == 0 || construct.stack.len() > construct.height;
        let first = construct.open + usize::from(!polls_at_top);
        !self.sites_in(first..construct.end).is_empty()
    }

    pub fn is_region(&self, label: Label) -> bool {
        let kind = &self.body.constructs[label].kind;
        !matches!(kind, ConstructKind::Block | ConstructKind::If) && self.surrounds_site(label)
    }

    pub fn last_site(&self, item: Item) -> usize {
        match item {
            Item::Site(site) => site,
            Item::Region(region) => self.regions[region].sites.end - 1,
        }
    }

    fn find_loaded_later(&mut self, function: u32) -> Result<(), Refusal> {
        let mut starts: Vec<usize> = self.regions[1..].iter().map(|it| it.start).collect();
        starts.sort_unstable();
        starts.dedup();
        let live = liveness::at_sites(function, self.body, &starts)?;
        for (index, region) in self.regions.iter_mut().enumerate().skip(1) {
            let mut locals = live[starts.partition_point(|&it| it < region.start)]
                .locals
                .clone();
            for loaded in self.layout.enclosing(index).filter(|it| !it.is_empty()) {
                locals.retain(|local| loaded.binary_search_by_key(local, |it| it.index).is_err());
            }
            region.loaded_later = locals;
        }
        Ok(())
    }

    fn sites_in(&self, ops: Range<usize>) -> Range<usize> {
        let position = |op| self.sites.partition_point(|&site| site < op);
        position(ops.start)..position(ops.end)
    }

    fn whole(&self, label: Label) -> Span {
        let construct = &self.body.constructs[label];
        Span {
            ops: construct.open..construct.end + 1,
            sites: self.sites_in(construct.open..construct.end),
            construct: Some(label),
        }
    }

    /// What lies directly inside a construct that is a region. Its own site comes first.
    fn spans(&self, label: Label) -> Vec<Span> {
        let construct = &self.body.constructs[label];
        let mut spans = Vec::new();
        let mut op = construct.open;
        while op < construct.end {
            let span = match self.body.ops[op].kind {
                Kind::Open(inner) if inner != label && self.is_region(inner) => {
                    Some(self.whole(inner))
                }
                _ => self.site_at(op).map(|site| Span {
                    ops: op..op + 1,
                    sites: site..site + 1,
                    construct: None,
                }),
            };
            op = span.as_ref().map_or(op + 1, |span| span.ops.end);
            spans.extend(span);
        }
        spans
    }
}

impl Builder<'_> {
    fn build_tree(&mut self) {
        for &op in self.frames.sites {
            let op = &self.frames.body.ops[op];
            self.frames.layout.sites.push(SiteLayout {
                offset: op.bytes.start,
                callee: match op.kind {
                    Kind::Call(callee, _) => Some(callee),
                    _ => None,
                },
                ..SiteLayout::default()
            });
        }
        let function = self.frames.whole(0);
        self.add_region(None, &function, self.unwritten(&function));
        // Constructs nest too deeply for recursion, so the regions are their own work list.
        let mut region = 0;
        while region < self.frames.regions.len() {
            if let Some(label) = self.frames.regions[region].construct {
                let spans = self.frames.spans(label);
                let opening = self.frames.body.constructs[label].open;
                let (own, inner) = spans.split_at(usize::from(spans[0].ops.start == opening));
                self.add_spans(region, own);
                self.add_spans(region, inner);
            }
            region += 1;
        }
    }

    fn add_spans(&mut self, mut region: usize, spans: &[Span]) {
        match spans {
            [] => {}
            [span] if span.construct.is_some() => {
                self.add_region(Some(region), span, self.unwritten(span));
            }
            [span] => {
                let site = span.sites.start;
                self.frames.layout.sites[site].region = region;
                self.frames.regions[region].items.push(Item::Site(site));
            }
            [first, .., last] => {
                let run = Span {
                    ops: first.ops.start..last.ops.end,
                    sites: first.sites.start..last.sites.end,
                    construct: None,
                };
                let shared = self.unwritten(&run);
                if spans.len() > 3 && shared.len() * (spans.len() - 1) >= WORTHWHILE_LOADS {
                    region = self.add_region(Some(region), &run, shared);
                }
                let (front, back) = spans.split_at(spans.len() / 2);
                self.add_spans(region, front);
                self.add_spans(region, back);
            }
        }
    }

    /// The locals that a span does not write, and that are live at half of its sites or more.
    fn unwritten(&self, span: &Span) -> Vec<u32> {
        let mut uses = BTreeMap::new();
        for &local in (self.live[span.sites.clone()].iter()).flat_map(|live| &live.locals) {
            *uses.entry(local).or_insert(0) += 1;
        }
        uses.retain(|&local, &mut uses| {
            let writes = &self.writes[local as usize];
            let next = writes.get(writes.partition_point(|&op| op < span.ops.start));
            uses * 2 >= span.sites.len() && next.is_none_or(|&op| op >= span.ops.end)
        });
        uses.into_keys().collect()
    }

    fn add_region(&mut self, parent: Option<usize>, span: &Span, shared: Vec<u32>) -> usize {
        let Frames {
            body,
            regions,
            layout,
            ..
        } = &mut self.frames;
        for site in span.sites.clone() {
            let live = &mut self.live[site].locals;
            let dead = shared.iter().filter(|it| live.binary_search(it).is_err());
            layout.sites[site].dead.extend(dead);
            live.retain(|local| shared.binary_search(local).is_err());
        }
        let index = regions.len();
        let mut end = parent.map_or(Header::BYTES, |parent| regions[parent].end);
        let locals = place(shared.iter().map(|&it| body.local(it)), &mut end);
        layout.regions.push(RegionLayout { parent, locals });
        regions.push(Region {
            construct: span.construct,
            sites: span.sites.clone(),
            items: Vec::new(),
            start: span.ops.start,
            loaded_later: Vec::new(),
            end,
        });
        if let Some(parent) = parent {
            regions[parent].items.push(Item::Region(index));
        }
        index
    }
}

impl<'b> Builder<'b> {
    fn finish_sites(self, function: u32) -> Result<Frames<'b>, Refusal> {
        let mut frames = self.frames;
        let body = frames.body;
        let sites = (frames.layout.sites.iter_mut()).zip(self.live.iter().zip(frames.sites));
        for (site_number, (site, (live, &op))) in (1..).zip(sites) {
            let mut end = frames.regions[site.region].end;
            let operands = body.operands(&body.ops[op]).iter().copied();
            site.dead.sort_unstable();
            site.locals = place(live.locals.iter().map(|&it| body.local(it)), &mut end);
            site.operands = place((0..).zip(operands), &mut end);
            if end >= control::LARGEST_FRAME {
                return Err(Refusal::FunctionTooLarge {
                    function,
                    what: "bytes of live values",
                    limit: control::LARGEST_FRAME as usize,
                });
            }
            let header = Header {
                function,
                site_number,
                frame_bytes: end,
                catches: live.catches,
            };
            site.header = header.to_bits();
        }
        Ok(frames)
    }
}

/// Puts values one after the other, from `end` on.
pub fn place(values: impl Iterator<Item = (u32, ValueType)>, end: &mut u32) -> Vec<Slot> {
    let slot = |(index, ty): (u32, ValueType)| {
        let at = *end;
        *end += ty.bytes();
        Slot { index, ty, at }
    };
    values.map(slot).collect()
}
