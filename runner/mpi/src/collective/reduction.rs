//! The collectives that combine. Each only ever joins two adjacent ranges of ranks, the lower on
//! the left, so operations need not commute.

use super::arguments::{Arguments, Collective};
use super::movement::doublings;
use super::plan::{Plan, Role};
use super::schedule::Operation;
use crate::abi::Class;
use crate::combine::{self, Op};
use crate::datatype::Buffer;
use crate::{Rank, limits};
use std::ops::Range;

/// A rank's result so far. It starts as the input, which is only read, and then moves between two
/// buffers of the same layout, since an operation overwrites its right operand.
struct Partial {
    value: Buffer,
    buffers: [Option<Buffer>; 2],
}

impl Partial {
    /// It uses `output` as one of its buffers.
    fn new(input: Buffer, output: Option<Buffer>) -> Self {
        Self {
            value: input,
            buffers: [output, None],
        }
    }

    #[inline]
    fn is_writable(&self) -> bool {
        self.buffers.contains(&Some(self.value))
    }
}

impl Plan<'_> {
    fn choose_operation(&mut self, buffer: &Buffer) -> Result<(), Class> {
        let Arguments { op, function, .. } = *self.arguments;
        if function != 0 {
            self.operation = Some(Operation::User { function });
            return Ok(());
        }
        let op = Op::from_handle(op)?;
        match self.datatypes.element(buffer) {
            Some(element) if combine::kernel(op, element).is_some() => {
                self.operation = Some(Operation::Predefined { op, element });
                Ok(())
            }
            None if buffer.bytes == 0 => Ok(()),
            _ => Err(Class::OP),
        }
    }

    /// The input and the output of a rank that has both.
    fn operands(&mut self) -> Result<[Buffer; 2], Class> {
        let Arguments { send, receive, .. } = self.arguments;
        let output = self.whole(receive)?;
        let input = if self.in_place(send)? {
            output
        } else {
            self.whole(send)?
        };
        self.choose_operation(&input)?;
        Ok([input, output])
    }

    fn buffer(&mut self, partial: &mut Partial, index: usize) -> Result<Buffer, Class> {
        match partial.buffers[index] {
            Some(buffer) => Ok(buffer),
            None => Ok(*partial.buffers[index].insert(self.scratch_like(&partial.value)?)),
        }
    }

    #[inline]
    fn share(&self, buffer: &Buffer, items: &Range<u32>) -> Buffer {
        if *items == (0..buffer.count) {
            return *buffer;
        }
        self.datatypes
            .slice(buffer, items.start, items.end - items.start)
    }

    /// Receives `items` of another range's result, and joins them to this rank's. The rest of its
    /// result is lost.
    fn absorb(
        &mut self,
        partial: &mut Partial,
        from: Rank,
        is_lower: bool,
        items: &Range<u32>,
    ) -> Result<(), Class> {
        let is_writable = partial.is_writable();
        // While there is a choice, the result goes to the first buffer, which may be the output.
        let free = match is_writable {
            true => usize::from(partial.buffers[0] == Some(partial.value)),
            false => usize::from(is_lower),
        };
        let theirs = self.buffer(partial, free)?;
        self.receive(from, self.share(&theirs, items));
        if is_lower && !is_writable {
            let own = self.buffer(partial, 0)?;
            self.copy(self.share(&partial.value, items), self.share(&own, items));
            partial.value = own;
        }
        self.wait();
        let (left, right) = if is_lower {
            (theirs, partial.value)
        } else {
            (partial.value, theirs)
        };
        self.combine(self.share(&left, items), self.share(&right, items));
        partial.value = right;
        Ok(())
    }

    /// Combines the inputs of the rank's own group at `root`, up a binary tree. A range's result is
    /// held by the root if that is in it, and else by its first rank, so every root gets the same
    /// bits. Returns where the root has the result.
    fn fold(&mut self, input: Buffer, output: Option<Buffer>, root: u32) -> Result<Buffer, Class> {
        let mut partial = Partial::new(input, output);
        for width in doublings(self.size) {
            let own = self.rank & !(width - 1);
            let other = own ^ width;
            if other >= self.size {
                continue;
            }
            let holder = |first: u32, width: u32| {
                if (first..first + width).contains(&root) {
                    root
                } else {
                    first
                }
            };
            let partner = self.member(holder(other, width));
            if holder(own.min(other), 2 * width) != self.rank {
                self.send(partner, partial.value);
                self.wait();
                break;
            }
            self.absorb(&mut partial, partner, other < own, &(0..input.count))?;
        }
        Ok(partial.value)
    }

    pub fn reduce(&mut self) -> Result<(), Class> {
        let Arguments { send, receive, .. } = self.arguments;
        match (self.role()?, self.comm.is_inter()) {
            (Role::Bystander, _) => {}
            (Role::Root, true) => {
                let output = self.whole(receive)?;
                self.choose_operation(&output)?;
                self.receive(self.peer(0), output);
            }
            (Role::Root, false) => {
                let [input, output] = self.operands()?;
                let result = self.fold(input, Some(output), self.rank)?;
                self.copy(result, output);
            }
            (Role::Other(root), is_inter) => {
                let input = self.whole(send)?;
                self.choose_operation(&input)?;
                let result = self.fold(input, None, if is_inter { 0 } else { root })?;
                if is_inter && self.rank == 0 {
                    self.send(self.peer(root), result);
                }
            }
        }
        Ok(())
    }

    /// Recursive doubling among a power of two of ranks; the first of each surplus pair leaves its
    /// input with the second. Partners compute the same thing from the same operands, or, for a
    /// long vector, one half each, so all get the same bits.
    pub fn all_reduce(&mut self) -> Result<(), Class> {
        let [input, output] = self.operands()?;
        if self.comm.is_inter() {
            let ours = self.fold(input, None, 0)?;
            self.swap_between_leaders(ours, output);
            self.spread(output, 0);
            return Ok(());
        }
        let (rank, players) = (self.rank, 1 << self.size.ilog2());
        let surplus = self.size - players;
        let is_paired = rank < 2 * surplus;
        if is_paired && rank % 2 == 0 {
            self.send(self.member(rank + 1), input);
            self.wait();
            self.receive(self.member(rank + 1), output);
            return Ok(());
        }
        let mut partial = Partial::new(input, Some(output));
        let mut items = 0..input.count;
        if is_paired {
            self.absorb(&mut partial, self.member(rank - 1), true, &items)?;
        }
        let seat = if is_paired { rank / 2 } else { rank - surplus };
        let halves = input.bytes >= limits::SHARED_REDUCTION_BYTES && input.count >= players;
        let mut splits = Vec::new();
        for bit in doublings(players) {
            let other = seat ^ bit;
            let partner = self.member(if other < surplus {
                2 * other + 1
            } else {
                other + surplus
            });
            let mut given = items.clone();
            if halves {
                let middle = items.start.midpoint(items.end);
                let (low, high) = (items.start..middle, middle..items.end);
                (items, given) = if seat < other {
                    (low, high)
                } else {
                    (high, low)
                };
                splits.push((partner, items.clone(), given.clone()));
            }
            self.send(partner, self.share(&partial.value, &given));
            self.absorb(&mut partial, partner, other < seat, &items)?;
        }
        self.copy(
            self.share(&partial.value, &items),
            self.share(&output, &items),
        );
        for (partner, kept, given) in splits.into_iter().rev() {
            self.send(partner, self.share(&output, &kept));
            self.receive(partner, self.share(&output, &given));
            self.wait();
        }
        if is_paired {
            self.send(self.member(rank - 1), output);
        }
        Ok(())
    }

    /// Reduces at rank 0, which deals the result out.
    pub fn reduce_scatter(&mut self) -> Result<(), Class> {
        let Arguments { send, receive, .. } = self.arguments;
        let counts = (0..self.size).map(|member| self.count_for(receive, member));
        let counts = counts.collect::<Result<Vec<i32>, _>>()?;
        let total = (counts.iter()).try_fold(0i32, |sum, &count| {
            sum.checked_add(count).filter(|_| count >= 0)
        });
        let source = if self.in_place(send)? { receive } else { send };
        let input = self.items(source, total.ok_or(Class::COUNT)?)?;
        let output = self.items(receive, counts[self.rank as usize])?;
        self.choose_operation(&input)?;

        let mut result = self.fold(input, None, 0)?;
        if self.rank != 0 {
            self.receive(self.member(0), output);
            return Ok(());
        }
        if self.comm.is_inter() {
            let theirs = self.scratch_like(&input)?;
            self.swap_between_leaders(result, theirs);
            result = theirs;
        }
        let mut first = 0;
        for (member, count) in (0..).zip(counts) {
            let part = self.datatypes.slice(&result, first, count as u32);
            match member {
                0 => self.copy(part, output),
                _ => self.send(self.member(member), part),
            }
            first += count as u32;
        }
        Ok(())
    }

    /// After the round at distance d, a rank has combined the 2d inputs up to its own. An exclusive
    /// scan then moves each result one rank up.
    pub fn scan(&mut self) -> Result<(), Class> {
        Class::COMM.unless(!self.comm.is_inter())?;
        let (rank, size) = (self.rank, self.size);
        let Arguments { send, kind, .. } = self.arguments;
        let is_exclusive = *kind == Collective::ExclusiveScan;
        let [input, output] = if is_exclusive && rank == 0 && !send.is_in_place() {
            let input = self.whole(send)?;
            self.choose_operation(&input)?;
            [input, Buffer::EMPTY]
        } else {
            self.operands()?
        };
        let mut partial = Partial::new(input, (!is_exclusive).then_some(output));
        for distance in doublings(size) {
            if rank + distance < size {
                self.send(self.member(rank + distance), partial.value);
            }
            if rank >= distance {
                self.absorb(
                    &mut partial,
                    self.member(rank - distance),
                    true,
                    &(0..input.count),
                )?;
            }
        }
        if !is_exclusive {
            self.copy(partial.value, output);
            return Ok(());
        }
        if rank + 1 < size {
            self.send(self.member(rank + 1), partial.value);
        }
        if rank > 0 {
            self.receive(self.member(rank - 1), output);
        }
        Ok(())
    }

    pub fn reduce_locally(&mut self) -> Result<(), Class> {
        let [from, into] = self.both_sides()?;
        self.choose_operation(&from)?;
        self.combine(from, into);
        Ok(())
    }
}
