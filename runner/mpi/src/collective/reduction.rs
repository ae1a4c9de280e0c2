//! The collectives that combine. Each only ever joins two adjacent ranges of ranks, the lower on
//! the left, so operations need not commute.

use super::movement::{doublings, spread, swap_between_leaders};
use super::plan::{Plan, Role};
use crate::saved::{Buffer, Operation};
use crate::{combine, limits};
use rove_abi::Rank;
use rove_abi::mpi::{Class, Collective, CollectiveKind, Op};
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

fn choose_operation(plan: &mut Plan, buffer: &Buffer) -> Result<(), Class> {
    let Collective { op, function, .. } = *plan.arguments;
    if !function.is_null() {
        plan.operation = Some(Operation::User { function });
        return Ok(());
    }
    let op = Op::from_handle(op)?;
    let Some(element) = plan.datatypes.element_id(buffer) else {
        return Class::OP.unless(buffer.bytes == 0);
    };
    plan.operation = Some(Operation::Predefined { op, element });
    let kernel = (plan.datatypes.element(element)).and_then(|it| combine::kernel(op, it));
    Class::OP.unless(kernel.is_some())
}

/// The input and the output of a rank that has both.
fn operands(plan: &mut Plan) -> Result<[Buffer; 2], Class> {
    let Collective { send, receive, .. } = plan.arguments;
    let output = plan.whole(receive)?;
    let input = if plan.in_place(send)? {
        output
    } else {
        plan.whole(send)?
    };
    choose_operation(plan, &input)?;
    Ok([input, output])
}

fn buffer(plan: &mut Plan, partial: &mut Partial, index: usize) -> Result<Buffer, Class> {
    match partial.buffers[index] {
        Some(buffer) => Ok(buffer),
        None => Ok(*partial.buffers[index].insert(plan.scratch_like(&partial.value)?)),
    }
}

#[inline]
fn share(plan: &Plan, buffer: &Buffer, items: &Range<usize>) -> Buffer {
    if *items == (0..buffer.count) {
        return *buffer;
    }
    plan.datatypes
        .slice(buffer, items.start, items.end - items.start)
}

/// Receives `items` of another range's result, and joins them to this rank's. The rest of its
/// result is lost.
fn absorb(
    plan: &mut Plan,
    partial: &mut Partial,
    from: Rank,
    is_lower: bool,
    items: &Range<usize>,
) -> Result<(), Class> {
    let is_writable = partial.is_writable();
    // While there is a choice, the result goes to the first buffer, which may be the output.
    let free = match is_writable {
        true => usize::from(partial.buffers[0] == Some(partial.value)),
        false => usize::from(is_lower),
    };
    let theirs = buffer(plan, partial, free)?;
    plan.receive(from, share(plan, &theirs, items));
    if is_lower && !is_writable {
        let own = buffer(plan, partial, 0)?;
        plan.copy(share(plan, &partial.value, items), share(plan, &own, items));
        partial.value = own;
    }
    plan.wait();
    let (left, right) = if is_lower {
        (theirs, partial.value)
    } else {
        (partial.value, theirs)
    };
    plan.combine(share(plan, &left, items), share(plan, &right, items));
    partial.value = right;
    Ok(())
}

/// Combines the inputs of the rank's own group at `root`, up a binary tree. A range's result is
/// held by the root if that is in it, and else by its first rank, so every root gets the same
/// bits. Returns where the root has the result.
fn fold(
    plan: &mut Plan,
    input: Buffer,
    output: Option<Buffer>,
    root: u32,
) -> Result<Buffer, Class> {
    let mut partial = Partial::new(input, output);
    for width in doublings(plan.size) {
        let own = plan.rank & !(width - 1);
        let other = own ^ width;
        if other >= plan.size {
            continue;
        }
        let holder = |first: u32, width: u32| {
            if (first..first + width).contains(&root) {
                root
            } else {
                first
            }
        };
        let partner = plan.member(holder(other, width));
        if holder(own.min(other), 2 * width) != plan.rank {
            plan.send(partner, partial.value);
            plan.wait();
            break;
        }
        absorb(plan, &mut partial, partner, other < own, &(0..input.count))?;
    }
    Ok(partial.value)
}

pub fn reduce(plan: &mut Plan) -> Result<(), Class> {
    let Collective { send, receive, .. } = plan.arguments;
    match (plan.role()?, plan.comm.is_inter()) {
        (Role::Bystander, _) => {}
        (Role::Root, true) => {
            let output = plan.whole(receive)?;
            choose_operation(plan, &output)?;
            plan.receive(plan.peer(0), output);
        }
        (Role::Root, false) => {
            let [input, output] = operands(plan)?;
            let result = fold(plan, input, Some(output), plan.rank)?;
            plan.copy(result, output);
        }
        (Role::Other(root), is_inter) => {
            let input = plan.whole(send)?;
            choose_operation(plan, &input)?;
            let result = fold(plan, input, None, if is_inter { 0 } else { root })?;
            if is_inter && plan.rank == 0 {
                plan.send(plan.peer(root), result);
            }
        }
    }
    Ok(())
}

/// Recursive doubling among a power of two of ranks; the first of each surplus pair leaves its
/// input with the second. Partners compute the same thing from the same operands, or, for a
/// long vector, one half each, so all get the same bits.
pub fn all_reduce(plan: &mut Plan) -> Result<(), Class> {
    let [input, output] = operands(plan)?;
    if plan.comm.is_inter() {
        let ours = fold(plan, input, None, 0)?;
        swap_between_leaders(plan, ours, output);
        spread(plan, output, 0);
        return Ok(());
    }
    let (rank, players) = (plan.rank, 1 << plan.size.ilog2());
    let surplus = plan.size - players;
    let is_paired = rank < 2 * surplus;
    if is_paired && rank % 2 == 0 {
        plan.send(plan.member(rank + 1), input);
        plan.wait();
        plan.receive(plan.member(rank + 1), output);
        return Ok(());
    }
    let mut partial = Partial::new(input, Some(output));
    let mut items = 0..input.count;
    if is_paired {
        absorb(plan, &mut partial, plan.member(rank - 1), true, &items)?;
    }
    let seat = if is_paired { rank / 2 } else { rank - surplus };
    let halves = input.bytes >= limits::SHARED_REDUCTION_BYTES && input.count >= players as usize;
    let mut splits = Vec::new();
    for bit in doublings(players) {
        let other = seat ^ bit;
        let partner = plan.member(if other < surplus {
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
        plan.send(partner, share(plan, &partial.value, &given));
        absorb(plan, &mut partial, partner, other < seat, &items)?;
    }
    plan.copy(
        share(plan, &partial.value, &items),
        share(plan, &output, &items),
    );
    for (partner, kept, given) in splits.into_iter().rev() {
        plan.send(partner, share(plan, &output, &kept));
        plan.receive(partner, share(plan, &output, &given));
        plan.wait();
    }
    if is_paired {
        plan.send(plan.member(rank - 1), output);
    }
    Ok(())
}

/// Reduces at rank 0, which deals the result out.
pub fn reduce_scatter(plan: &mut Plan) -> Result<(), Class> {
    let Collective { send, receive, .. } = plan.arguments;
    let counts = (0..plan.size).map(|member| plan.count_for(receive, member));
    let counts = counts.collect::<Result<Vec<i64>, _>>()?;
    Class::COUNT.unless(counts.iter().all(|&count| count >= 0))?;
    let source = if plan.in_place(send)? { receive } else { send };
    let input = plan.items(source, counts.iter().sum())?;
    let output = plan.items(receive, counts[plan.rank as usize])?;
    choose_operation(plan, &input)?;

    let mut result = fold(plan, input, None, 0)?;
    if plan.rank != 0 {
        plan.receive(plan.member(0), output);
        return Ok(());
    }
    if plan.comm.is_inter() {
        let theirs = plan.scratch_like(&input)?;
        swap_between_leaders(plan, result, theirs);
        result = theirs;
    }
    let mut first = 0;
    for (member, count) in (0..).zip(counts) {
        let part = plan.datatypes.slice(&result, first, count as usize);
        match member {
            0 => plan.copy(part, output),
            _ => plan.send(plan.member(member), part),
        }
        first += count as usize;
    }
    Ok(())
}

/// After the round at distance d, a rank has combined the 2d inputs up to its own. An exclusive
/// scan then moves each result one rank up.
pub fn scan(plan: &mut Plan) -> Result<(), Class> {
    Class::COMM.unless(!plan.comm.is_inter())?;
    let (rank, size) = (plan.rank, plan.size);
    let Collective { send, kind, .. } = plan.arguments;
    let is_exclusive = *kind == CollectiveKind::ExclusiveScan;
    let [input, output] = if is_exclusive && rank == 0 && !plan.is_in_place(send) {
        let input = plan.whole(send)?;
        choose_operation(plan, &input)?;
        [input, Buffer::EMPTY]
    } else {
        operands(plan)?
    };
    let mut partial = Partial::new(input, (!is_exclusive).then_some(output));
    for distance in doublings(size) {
        if rank + distance < size {
            plan.send(plan.member(rank + distance), partial.value);
        }
        if rank >= distance {
            absorb(
                plan,
                &mut partial,
                plan.member(rank - distance),
                true,
                &(0..input.count),
            )?;
        }
    }
    if !is_exclusive {
        plan.copy(partial.value, output);
        return Ok(());
    }
    if rank + 1 < size {
        plan.send(plan.member(rank + 1), partial.value);
    }
    if rank > 0 {
        plan.receive(plan.member(rank - 1), output);
    }
    Ok(())
}

pub fn reduce_locally(plan: &mut Plan) -> Result<(), Class> {
    let Collective { send, receive, .. } = plan.arguments;
    let (from, into) = (plan.whole(send)?, plan.whole(receive)?);
    choose_operation(plan, &from)?;
    plan.combine(from, into);
    Ok(())
}
