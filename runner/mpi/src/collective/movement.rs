//! The collectives that only move data.

use super::plan::{Plan, Role};
use crate::guest;
use crate::limits::{self, PEERS_A_ROUND};
use crate::saved::Buffer;
use rove_abi::mpi::{Class, Collective, CollectiveKind, Layout, PROC_NULL};

/// 1, 2, 4 and so on, below `size`.
#[inline]
pub fn doublings(size: u32) -> impl DoubleEndedIterator<Item = u32> {
    (0..size.next_power_of_two().trailing_zeros()).map(|power| 1 << power)
}

/// Dissemination: after the round at distance d, a rank has heard from the 2d before it.
pub fn barrier(plan: &mut Plan) -> Result<(), Class> {
    let (rank, size) = (plan.rank, plan.size);
    for distance in doublings(size) {
        plan.send(plan.member((rank + distance) % size), Buffer::EMPTY);
        plan.receive(plan.member((rank + size - distance) % size), Buffer::EMPTY);
        plan.wait();
    }
    if plan.comm.is_inter() {
        swap_between_leaders(plan, Buffer::EMPTY, Buffer::EMPTY);
        spread(plan, Buffer::EMPTY, 0);
    }
    Ok(())
}

/// Between rank 0 of each group of an intercommunicator.
pub fn swap_between_leaders(plan: &mut Plan, ours: Buffer, theirs: Buffer) {
    if plan.rank == 0 {
        plan.send(plan.peer(0), ours);
        plan.receive(plan.peer(0), theirs);
        plan.wait();
    }
}

/// Broadcasts within the rank's own group, down a binomial tree.
pub fn spread(plan: &mut Plan, buffer: Buffer, root: u32) {
    let size = plan.size;
    let place = (plan.rank + size - root) % size;
    for distance in doublings(size).rev() {
        if place % (2 * distance) == distance {
            plan.receive(plan.member((place - distance + root) % size), buffer);
            plan.wait();
        } else if place.is_multiple_of(2 * distance) && place + distance < size {
            plan.send(plan.member((place + distance + root) % size), buffer);
        }
    }
}

pub fn broadcast(plan: &mut Plan) -> Result<(), Class> {
    let role = plan.role()?;
    if role == Role::Bystander {
        return Ok(());
    }
    let buffer = plan.whole(&plan.arguments.receive)?;
    match role {
        _ if !plan.comm.is_inter() => spread(plan, buffer, plan.arguments.root as u32),
        Role::Other(root) => {
            if plan.rank == 0 {
                plan.receive(plan.peer(root), buffer);
                plan.wait();
            }
            spread(plan, buffer, 0);
        }
        _ => plan.send(plan.peer(0), buffer),
    }
    Ok(())
}

pub fn gather(plan: &mut Plan) -> Result<(), Class> {
    let Collective { send, receive, .. } = plan.arguments;
    match plan.role()? {
        Role::Bystander => {}
        Role::Other(root) => plan.send(plan.peer(root), plan.whole(send)?),
        Role::Root => {
            for peer in 0..plan.peer_count() {
                let part = plan.part(receive, peer)?;
                if !plan.is_self(peer) {
                    plan.receive(plan.peer(peer), part);
                } else if !plan.is_in_place(send) {
                    plan.copy(plan.whole(send)?, part);
                }
            }
        }
    }
    Ok(())
}

pub fn scatter(plan: &mut Plan) -> Result<(), Class> {
    let Collective { send, receive, .. } = plan.arguments;
    match plan.role()? {
        Role::Bystander => {}
        Role::Other(root) => plan.receive(plan.peer(root), plan.whole(receive)?),
        Role::Root => {
            for peer in 0..plan.peer_count() {
                let part = plan.part(send, peer)?;
                if !plan.is_self(peer) {
                    plan.send(plan.peer(peer), part);
                } else if !plan.is_in_place(receive) {
                    plan.copy(part, plan.whole(receive)?);
                }
            }
        }
    }
    Ok(())
}

pub fn all_gather(plan: &mut Plan) -> Result<(), Class> {
    let Collective { send, receive, .. } = plan.arguments;
    let own = match plan.in_place(send)? {
        true => plan.part(receive, plan.rank)?,
        false => plan.whole(send)?,
    };
    // A checkpoint may hold ranks that have chosen and others that have not, so this choice must stay.
    match (receive.count as i32).checked_mul(plan.size as i32) {
        Some(total) if receive.layout == Layout::Even && !plan.comm.is_inter() => {
            let all = plan.items(receive, total.into())?;
            plan.copy(own, plan.part(receive, plan.rank)?);
            gather_by_doubling(plan, all, all.count / plan.size as usize);
            Ok(())
        }
        _ => exchange(plan, |_, _| Ok(own)),
    }
}

/// After the round at distance d, a rank has the parts of the 2d ranks from itself on.
fn gather_by_doubling(plan: &mut Plan, all: Buffer, count: usize) {
    let (rank, size, datatypes) = (plan.rank, plan.size, plan.datatypes);
    for distance in doublings(size) {
        let parts = distance.min(size - distance);
        // The parts from `first` on are one piece, or two if they wrap around.
        let pieces = |first: u32| {
            let before_end = parts.min(size - first);
            let pieces = [(first, before_end), (0, parts - before_end)].into_iter();
            (pieces.filter(|&(_, parts)| parts > 0))
                .map(|(first, parts)| (first as usize * count, parts as usize * count))
                .map(|(first, count)| datatypes.slice(&all, first, count))
        };
        let (next, previous) = ((rank + distance) % size, (rank + size - distance) % size);
        pieces(rank).for_each(|piece| plan.send(plan.member(previous), piece));
        pieces(next).for_each(|piece| plan.receive(plan.member(next), piece));
        plan.wait();
    }
}

pub fn all_to_all(plan: &mut Plan) -> Result<(), Class> {
    let Collective { send, receive, .. } = plan.arguments;
    if !plan.in_place(send)? {
        return exchange(plan, |plan, peer| plan.part(send, peer));
    }
    // Each part is set aside just before the receive that overwrites it, so every pair of
    // ranks must meet in the same round.
    let (rank, size) = (plan.rank, plan.size);
    let parts = (0..size).map(|peer| plan.part(receive, peer));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    let largest = parts.iter().map(|part| part.bytes).max().unwrap_or(0);
    let aside = plan.packed_scratch(largest);
    for peer in (0..size).map(|round| (round + size - rank) % size) {
        let part = parts[peer as usize];
        if peer != rank {
            let packed = Buffer::plain(aside.address, part.bytes);
            plan.copy(part, packed);
            plan.send(plan.member(peer), packed);
            plan.receive(plan.member(peer), part);
            plan.wait();
        }
    }
    Ok(())
}

/// Sends `outgoing` to each peer, and receives each one's part.
fn exchange(
    plan: &mut Plan,
    outgoing: impl Fn(&Plan, u32) -> Result<Buffer, Class>,
) -> Result<(), Class> {
    let receive = &plan.arguments.receive;
    let (rank, count) = (plan.rank, plan.peer_count());
    // The v and w forms are often sparse, and both ends know which parts are empty.
    let is_needed = |buffer: &Buffer| buffer.bytes > 0 || receive.layout == Layout::Even;
    for distance in 0..count {
        let (to, from) = (
            (rank + distance) % count,
            (rank % count + count - distance) % count,
        );
        let (sent, received) = (outgoing(plan, to)?, plan.part(receive, from)?);
        if plan.is_self(to) {
            plan.copy(sent, received);
            continue;
        }
        if is_needed(&received) {
            plan.receive(plan.peer(from), received);
        }
        if is_needed(&sent) {
            plan.send(plan.peer(to), sent);
        }
        // Groups of different sizes would not meet in the same round.
        if distance % PEERS_A_ROUND == 0 && !plan.comm.is_inter() {
            plan.wait();
        }
    }
    Ok(())
}

pub fn among_neighbours(plan: &mut Plan) -> Result<(), Class> {
    let arguments = plan.arguments;
    let (memory, count) = (plan.memory, arguments.destination_count);
    Class::NO_MEM.unless(arguments.source_count.max(count) <= limits::OBJECTS)?;
    for (index, source) in (0..).zip(guest::array(
        memory,
        arguments.sources,
        arguments.source_count,
    )?) {
        let part = plan.part(&arguments.receive, index)?;
        if source != PROC_NULL {
            plan.receive(plan.comm.peer(source)?, part);
        }
    }
    for index in 0..count {
        // Where both neighbours are one rank, the order of the two messages tells them apart.
        let index = index ^ u32::from(arguments.is_cartesian);
        let part = match arguments.kind {
            CollectiveKind::NeighbourGather => plan.whole(&arguments.send)?,
            _ => plan.part(&arguments.send, index)?,
        };
        let destination = guest::item(memory, arguments.destinations, index)?;
        if destination != PROC_NULL {
            plan.send(plan.comm.peer(destination)?, part);
        }
    }
    Ok(())
}

pub fn copy_locally(plan: &mut Plan) -> Result<(), Class> {
    let Collective { send, receive, .. } = plan.arguments;
    plan.copy(plan.whole(send)?, plan.whole(receive)?);
    Ok(())
}
