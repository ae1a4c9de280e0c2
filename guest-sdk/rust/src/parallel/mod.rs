//! Parallel loops and reductions.

mod adapters;
mod pool;
mod sections;
mod site;
mod source;
#[cfg(test)]
pub mod tests;
mod tree;

use std::any::type_name_of_val;
use std::iter::{self, Sum};
use std::ops::Range;
use std::panic::Location;
use std::sync::{Mutex, PoisonError};

use crate::limits::{BLOCKS, FEW_BLOCKS, REDUCTION_GRAIN};
use adapters::{Chunks, Map, Zip};
pub use sections::{Sections, sections};
use site::Site;
use source::Contiguous;
pub use source::{IntoParallel, Source};
use tree::Node;

/// Begins a parallel loop over a range of integers, or over a slice, array or vector by reference.
///
/// ```
/// use rove_guest::parallel;
///
/// let x = [1.0, 2.0, 3.0];
/// let mut y = vec![10.0; 3];
/// parallel(&mut y).zip(&x).for_each(|(y, x)| *y += 2.0 * x);
/// assert_eq!(y, [12.0, 14.0, 16.0]);
///
/// let squares: u64 = parallel(1..=10).map(|i| i * i).sum();
/// assert_eq!(squares, 385);
/// ```
///
/// The body runs on several threads, so it cannot change what it shares with them:
///
/// ```compile_fail,E0594
/// let mut total = 0;
/// rove_guest::parallel(0..10).for_each(|i| total += i);
/// ```
#[track_caller]
pub fn parallel<I: IntoParallel>(items: I) -> Parallel<I::Source> {
    let mut parallel = items.into_parallel();
    parallel.options.site.location = Location::caller();
    parallel
}

/// A parallel loop that has not run yet: see [`parallel`].
///
/// The items are cut into at most 4,096 blocks of equal length, and threads take a few blocks at a
/// time. So a core that arrives in the middle of a loop joins in, and uneven items even out. The body
/// may hold further loops. It must not wait for another item of its own loop.
///
/// # Panics
/// A panic in the body ends a job, with its message and exit code 134. Natively, the loop stops
/// taking blocks, waits for its threads, and panics in the caller with the same payload.
#[must_use = "a loop runs only when `for_each`, `sum` or the like is called"]
pub struct Parallel<S> {
    source: S,
    options: Options,
}

#[derive(Clone, Copy)]
struct Options {
    grain: Option<u64>,
    reports_progress: bool,
    site: Site,
}

impl<S: Source> Parallel<S> {
    fn over(source: S) -> Self {
        let options = Options {
            grain: None,
            reports_progress: false,
            site: Site {
                location: Location::caller(),
                body: "",
            },
        };
        Parallel { source, options }
    }

    /// Names the loop after the function around a closure, unless an earlier one has.
    fn named(mut self, closure: &'static str) -> Self {
        self.options.site = self.options.site.or_named(closure);
        self
    }

    /// Applies `function` to each item.
    pub fn map<T>(self, function: impl Fn(S::Item) -> T + Sync) -> Parallel<impl Source<Item = T>> {
        let Parallel { source, options } = self.named(type_name_of_val(&function));
        Parallel {
            source: Map(source, function),
            options,
        }
    }

    /// Pairs each item with that of another loop, range or slice. Panics unless they are equally long.
    #[track_caller]
    pub fn zip<I: IntoParallel>(
        self,
        other: I,
    ) -> Parallel<impl Source<Item = (S::Item, I::Item)>> {
        let other = other.into_parallel();
        Parallel {
            source: Zip::new(self.source, other.source),
            options: Options {
                grain: self.options.grain.max(other.options.grain),
                reports_progress: self.options.reports_progress || other.options.reports_progress,
                site: self.options.site.or_named(other.options.site.body),
            },
        }
    }

    /// Pairs each item with its position.
    #[track_caller]
    pub fn enumerate(self) -> Parallel<impl Source<Item = (usize, S::Item)>> {
        parallel(0..self.length()).zip(self)
    }

    /// Takes a slice `length` elements at a time, such as a grid by rows. The last may be shorter.
    ///
    /// ```
    /// let mut grid = vec![0; 6];
    /// let rows = rove_guest::parallel(&mut grid).chunks(3);
    /// rows.enumerate().for_each(|(y, row)| row.fill(y));
    /// assert_eq!(grid, [0, 0, 0, 1, 1, 1]);
    /// ```
    #[track_caller]
    pub fn chunks(self, length: usize) -> Parallel<impl Source<Item = S::Run>>
    where
        S: Contiguous,
    {
        Parallel {
            source: Chunks::new(self.source, length),
            options: self.options,
        }
    }

    /// Puts at least `items` in a block. That speeds up short loops with cheap items, and folds into
    /// large values. It changes the order of a reduction, which still does not depend on the cores.
    ///
    /// The default is 1, but for reductions: a 256th of their items, and at most 256.
    pub fn grain(mut self, items: usize) -> Self {
        self.options.grain = Some(items.max(1) as u64);
        self
    }

    /// Makes the loop report its items with [`progress`](crate::progress) as they are done.
    pub fn with_progress(mut self) -> Self {
        self.options.reports_progress = true;
        self
    }

    /// Runs `body` on each item.
    pub fn for_each(self, body: impl Fn(S::Item) + Sync) {
        let plan = Plan::new(self.source.count(), self.options);
        let site = self.options.site.or_named(type_name_of_val(&body));
        pool::share(site, plan.blocks, &|claims| {
            // Without reports, a claim is one stretch, however short its blocks are.
            for claim in claims {
                let stride = if plan.done.is_some() { 1 } else { claim.len() };
                for first in claim.step_by(stride) {
                    plan.run(first..first + stride, |positions| {
                        // SAFETY: blocks lie in the source and apart, and each is claimed once.
                        unsafe { self.source.part(positions) }.for_each(&body);
                    });
                }
            }
        });
    }

    /// Folds each block's items in order, from `empty()`, and then combines the blocks' results.
    ///
    /// `combine` always gets neighbours, the earlier one first. Which it gets depends only on the
    /// number of items and the [`grain`](Self::grain), so the result has the same bits on any cores,
    /// under any timing, and natively.
    ///
    /// ```
    /// let histogram = rove_guest::parallel(0..1000_usize).grain(100).fold(
    ///     || [0; 3],
    ///     |mut counts, i| {
    ///         counts[i % 3] += 1;
    ///         counts
    ///     },
    ///     |left, right| std::array::from_fn(|bin| left[bin] + right[bin]),
    /// );
    /// assert_eq!(histogram, [334, 333, 333]);
    /// ```
    pub fn fold<T: Send>(
        self,
        empty: impl Fn() -> T + Sync,
        add: impl Fn(T, S::Item) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> T {
        // SAFETY: `combine_blocks` gives each position once.
        let fold = |positions| unsafe { self.source.part(positions) }.fold(empty(), &add);
        self.combine_blocks(type_name_of_val(&add), fold, combine)
            .unwrap_or_else(&empty)
    }

    /// Combines the items, in a fixed order as [`fold`](Self::fold) does. `None` if there are none.
    ///
    /// ```
    /// let largest = rove_guest::parallel(&[2.5, -7.0, 4.0]).map(|x: &f64| x.abs()).reduce(f64::max);
    /// assert_eq!(largest, Some(7.0));
    /// ```
    pub fn reduce(self, combine: impl Fn(S::Item, S::Item) -> S::Item + Sync) -> Option<S::Item>
    where
        S::Item: Send,
    {
        let reduce = |positions| {
            // SAFETY: `combine_blocks` gives each position once.
            let items = unsafe { self.source.part(positions) };
            items.reduce(&combine).expect("no block is empty")
        };
        self.combine_blocks(type_name_of_val(&combine), reduce, &combine)
    }

    /// Adds the items up, in a fixed order as [`fold`](Self::fold) does.
    pub fn sum<T: Sum<S::Item> + Sum + Send>(self) -> T {
        // SAFETY: `combine_blocks` gives each position once.
        let sum = |positions| unsafe { self.source.part(positions) }.sum();
        self.combine_blocks("sum", sum, |left: T, right| [left, right].into_iter().sum())
            .unwrap_or_else(|| iter::empty::<T>().sum())
    }

    /// The items, in order.
    ///
    /// ```
    /// assert_eq!(rove_guest::parallel(1..4).map(|i| i * 10).collect(), [10, 20, 30]);
    /// ```
    #[track_caller]
    pub fn collect(self) -> Vec<S::Item>
    where
        S::Item: Send,
    {
        let length = self.length();
        let mut items = Vec::with_capacity(length);
        let places = &mut items.spare_capacity_mut()[..length];
        self.named("collect").zip(places).for_each(|(item, place)| {
            place.write(item);
        });
        // SAFETY: the loop has returned, so it has written every place.
        unsafe { items.set_len(length) };
        items
    }

    #[track_caller]
    fn length(&self) -> usize {
        let count = self.source.count();
        usize::try_from(count).expect("the loop has more items than a `usize` can count")
    }

    fn combine_blocks<T: Send>(
        &self,
        closure: &'static str,
        block: impl Fn(Range<u64>) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> Option<T> {
        let (items, mut options) = (self.source.count(), self.options);
        (options.grain).get_or_insert(items.div_ceil(FEW_BLOCKS).clamp(1, REDUCTION_GRAIN));
        let plan = Plan::new(items, options);
        let all = Mutex::new(Vec::new());
        pool::share(options.site.or_named(closure), plan.blocks, &|claims| {
            let mut nodes = Vec::new();
            for index in claims.flatten() {
                let leaf = Node::leaf(index, plan.run(index..index + 1, &block));
                tree::push(&mut nodes, leaf, &combine);
            }
            let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
            all.append(&mut nodes);
        });
        let nodes = all.into_inner().unwrap_or_else(PoisonError::into_inner);
        tree::finish(nodes, combine)
    }
}

/// How a loop's items are cut into blocks.
struct Plan {
    items: u64,
    block_items: u64,
    blocks: usize,
    /// Items done, if they are reported. The lock keeps the reports in order.
    done: Option<Mutex<u64>>,
}

impl Plan {
    fn new(items: u64, options: Options) -> Plan {
        let block_items = items.div_ceil(BLOCKS).max(options.grain.unwrap_or(1));
        Plan {
            items,
            block_items,
            blocks: items.div_ceil(block_items) as usize,
            done: options.reports_progress.then(|| {
                crate::progress(0, items);
                Mutex::new(0)
            }),
        }
    }

    #[inline]
    fn run<T>(&self, blocks: Range<usize>, work: impl FnOnce(Range<u64>) -> T) -> T {
        let position = |block: usize| {
            self.block_items
                .saturating_mul(block as u64)
                .min(self.items)
        };
        let (start, end) = (position(blocks.start), position(blocks.end));
        let result = work(start..end);
        if let Some(done) = &self.done {
            let mut done = done.lock().unwrap_or_else(PoisonError::into_inner);
            *done += end - start;
            crate::progress(*done, self.items);
        }
        result
    }
}
