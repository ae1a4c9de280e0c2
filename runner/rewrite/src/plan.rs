//! Chooses the sites: where a thread polls, and which calls may therefore pause.
//!
//! Every loop polls, and every cycle of calls has a function that polls on entry. So does a
//! function whose calls add up to much work without a cycle.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::body::{Body, Callee, Kind, Repeatable};
use crate::module::{Module, Signature};
use crate::symbols::lower;
use crate::{Options, Refusal, Site, limits};

/// For each function, its sites as rising indices into [`Body::ops`].
pub fn sites(module: &Module, options: &Options) -> Result<Vec<Vec<usize>>, Refusal> {
    let blocks = |import: &crate::Import| (options.may_pause)(&import.module, &import.name);
    let own = (module.bodies.par_iter().enumerate())
        .map(|(index, body)| own_sites(body, module.imports.get(index).is_some_and(blocks)));
    let (mut sites, work): (Vec<Vec<usize>>, Vec<u64>) = own.unzip();
    for &site in options.extra_sites {
        let op = find(module, site).ok_or(Refusal::UnknownSite(site))?;
        sites[site.function as usize].push(op);
    }

    let graph = CallGraph::of(module);
    for function in graph.entry_polls(&work) {
        sites[function].push(0);
    }
    // An adapter unwinds its caller, whatever the callee does.
    let pausing = (0..sites.len()).filter(|&it| !sites[it].is_empty());
    let may_pause = graph.callers_of(pausing.chain([graph.adapted]));
    (sites.par_iter_mut().zip(&module.bodies)).for_each(|(sites, body)| {
        for (index, op) in body.ops.iter().enumerate() {
            if matches!(op.kind, Kind::Call(callee, _) if may_pause[graph.node(callee)]) {
                sites.push(index);
            }
        }
        sites.sort_unstable();
        sites.dedup();
    });
    Ok(sites)
}

/// The sites that do not depend on other functions, and the most work that a call does itself
/// without polling, in instructions.
fn own_sites(body: &Body, host_blocks: bool) -> (Vec<usize>, u64) {
    const BYTES_AN_INSTRUCTION: u32 = 256;
    let mut is_target = vec![false; body.constructs.len()];
    for label in body.ops.iter().flat_map(|op| body.targets(op)) {
        is_target[label] = true;
    }
    let mut sites = Vec::new();
    let mut work = body.ops.len() as u64;
    for (index, op) in body.ops.iter().enumerate() {
        let is_site = match op.kind {
            Kind::Open(label) if body.constructs[label].is_loop() && is_target[label] => {
                // It may end within its first strip, before it has polled.
                work += limits::UNROLLED_INSTRUCTIONS as u64;
                true
            }
            Kind::Repeatable(Repeatable::Copy | Repeatable::Fill, _) => {
                let length = body.short_length(index);
                work += u64::from(length.unwrap_or(limits::BULK_STEP_BYTES) / BYTES_AN_INSTRUCTION);
                length.is_none()
            }
            Kind::Repeatable(Repeatable::Host, _) => host_blocks,
            Kind::Repeatable(..) => true,
            _ => false,
        };
        if is_site {
            sites.push(index);
        }
    }
    (sites, work)
}

fn find(module: &Module, site: Site) -> Option<usize> {
    let body = module.bodies.get(site.function as usize)?;
    let after = (body.ops).partition_point(|op| op.bytes.start <= site.offset);
    let is_import = (site.function as usize) < module.imports.len();
    // All of an import's body has offset 0, and ends with the call of the host and `End`.
    let index = after - 1 - usize::from(is_import);
    let op = &body.ops[index];
    (op.bytes.start == site.offset && body.can_be_site(op)).then_some(index)
}

/// Every place where some rewriter might put a site.
pub fn possible_sites(module: &Module) -> Vec<Site> {
    let mut sites = Vec::new();
    for (function, body) in (0..).zip(&module.bodies) {
        let ops = body.ops.iter().filter(|op| body.can_be_site(op));
        sites.extend(ops.map(|op| Site {
            function,
            offset: op.bytes.start,
        }));
    }
    sites.dedup();
    sites
}

/// Nodes are the functions and then the types. A type leads to those of its functions that a table
/// can hold.
struct CallGraph {
    /// One edge for each call, so that work can be summed over them.
    edges: Vec<Vec<usize>>,
    functions: usize,
    /// For each type, the node of the first one that is equal to it.
    type_nodes: Vec<usize>,
    /// The last node. It stands for the types whose calls may be adapted, and leads to any function
    /// that a table can hold. The entry polls that this adds are free: a function in such a cycle
    /// has sites, and so tests on entry whether it is resuming.
    adapted: usize,
}

impl CallGraph {
    fn of(module: &Module) -> CallGraph {
        let functions = module.bodies.len();
        let adapted = functions + module.signatures.len();
        let lowered = |ty: &Signature| (lower(&ty.params), lower(&ty.results));
        let calls = module.mismatches.calls.iter();
        let mut first: HashMap<_, _> = calls
            .map(|&ty| (lowered(&module.signatures[ty as usize]), adapted))
            .collect();
        let type_nodes = (functions..)
            .zip(&module.signatures)
            .map(|(node, ty)| *(first.entry(lowered(ty))).or_insert(node));
        let mut graph = CallGraph {
            edges: Vec::new(),
            functions,
            type_nodes: type_nodes.collect(),
            adapted,
        };
        let calls = |body: &Body| body.callees().map(|callee| graph.node(callee)).collect();
        let mut edges: Vec<Vec<usize>> = module.bodies.iter().map(calls).collect();
        edges.resize(adapted + 1, Vec::new());
        for function in module.address_taken() {
            let ty = module.function_types[function as usize];
            let node = graph.node(Callee::Indirect(ty));
            edges[node].push(function as usize);
            if node != adapted {
                edges[adapted].push(function as usize);
            }
        }
        graph.edges = edges;
        graph
    }

    fn node(&self, callee: Callee) -> usize {
        match callee {
            Callee::Function(function) => function as usize,
            Callee::Indirect(ty) => self.type_nodes[ty as usize],
        }
    }

    /// The functions that poll on entry. Every cycle has a back edge in a depth-first search, so
    /// one end of each such edge is enough.
    fn entry_polls(&self, own_work: &[u64]) -> Vec<usize> {
        let mut polls = vec![false; self.functions];
        let mut is_seen = vec![false; self.edges.len()];
        // What a call of the node can do before a poll. `None` until the search has left it.
        let mut work: Vec<Option<u64>> = vec![None; self.edges.len()];
        let mut path = Vec::new();
        for root in 0..self.functions {
            if !std::mem::replace(&mut is_seen[root], true) {
                path.push((root, self.edges[root].iter()));
            }
            while let Some((node, edges)) = path.last_mut() {
                let node = *node;
                if let Some(&next) = edges.next() {
                    if !std::mem::replace(&mut is_seen[next], true) {
                        path.push((next, self.edges[next].iter()));
                    } else if work[next].is_none() {
                        polls[if next < self.functions { next } else { node }] = true;
                    }
                    continue;
                }
                path.pop();
                let callees = self.edges[node].iter().filter_map(|&next| work[next]);
                work[node] = Some(match own_work.get(node) {
                    Some(own) => {
                        let total = own + callees.sum::<u64>();
                        polls[node] |= total > limits::MAX_UNPOLLED_INSTRUCTIONS;
                        if polls[node] { 0 } else { total }
                    }
                    None => callees.max().unwrap_or(0),
                });
            }
        }
        (0..self.functions).filter(|&it| polls[it]).collect()
    }

    /// For each node, whether it is one of `functions` or can reach one.
    fn callers_of(&self, functions: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut callers = vec![Vec::new(); self.edges.len()];
        for (caller, callees) in self.edges.iter().enumerate() {
            callees.iter().for_each(|&it| callers[it].push(caller));
        }
        let mut reaches = vec![false; self.edges.len()];
        let mut pending: Vec<usize> = functions.collect();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reaches[node], true) {
                pending.extend(&callers[node]);
            }
        }
        reaches
    }
}
