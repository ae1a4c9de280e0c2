//! The collectives that only move data.

use super::arguments::{Arguments, Collective, Layout, Side};
use super::plan::{Plan, Role};
use crate::abi::{self, Class};
use crate::datatype::Buffer;
use crate::limits::{self, PEERS_A_ROUND};

/// 1, 2, 4 and so on, below `size`.
#[inline]
pub fn doublings(size: u32) -> impl DoubleEndedIterator<Item = u32> {
    (0..size.next_power_of_two().trailing_zeros()).map(|power| 1 << power)
}

impl Plan<'_> {
    /// Dissemination: after the round at distance d, a rank has heard from the 2d before it.
    pub fn barrier(&mut self) -> Result<(), Class> {
        let (rank, size) = (self.rank, self.size);
        for distance in doublings(size) {
            self.send(self.member((rank + distance) % size), Buffer::EMPTY);
            self.receive(self.member((rank + size - distance) % size), Buffer::EMPTY);
            self.wait();
        }
        if self.comm.is_inter() {
            self.swap_between_leaders(Buffer::EMPTY, Buffer::EMPTY);
            self.spread(Buffer::EMPTY, 0);
        }
        Ok(())
    }

    /// Between rank 0 of each group of an intercommunicator.
    pub fn swap_between_leaders(&mut self, ours: Buffer, theirs: Buffer) {
        if self.rank == 0 {
            self.send(self.peer(0), ours);
            self.receive(self.peer(0), theirs);
            self.wait();
        }
    }

    /// Broadcasts within the rank's own group, down a binomial tree.
    pub fn spread(&mut self, buffer: Buffer, root: u32) {
        let size = self.size;
        let place = (self.rank + size - root) % size;
        for distance in doublings(size).rev() {
            if place % (2 * distance) == distance {
                self.receive(self.member((place - distance + root) % size), buffer);
                self.wait();
            } else if place.is_multiple_of(2 * distance) && place + distance < size {
                self.send(self.member((place + distance + root) % size), buffer);
            }
        }
    }

    pub fn broadcast(&mut self) -> Result<(), Class> {
        let role = self.role()?;
        if role == Role::Bystander {
            return Ok(());
        }
        let buffer = self.whole(&self.arguments.receive)?;
        match role {
            _ if !self.comm.is_inter() => self.spread(buffer, self.arguments.root as u32),
            Role::Other(root) => {
                if self.rank == 0 {
                    self.receive(self.peer(root), buffer);
                    self.wait();
                }
                self.spread(buffer, 0);
            }
            _ => self.send(self.peer(0), buffer),
        }
        Ok(())
    }

    pub fn gather(&mut self) -> Result<(), Class> {
        let Arguments { send, receive, .. } = self.arguments;
        match self.role()? {
            Role::Bystander => {}
            Role::Other(root) => self.send(self.peer(root), self.whole(send)?),
            Role::Root => {
                for peer in 0..self.peer_count() {
                    let part = self.part(receive, peer)?;
                    if !self.is_self(peer) {
                        self.receive(self.peer(peer), part);
                    } else if !send.is_in_place() {
                        self.copy(self.whole(send)?, part);
                    }
                }
            }
        }
        Ok(())
    }

    pub fn scatter(&mut self) -> Result<(), Class> {
        let Arguments { send, receive, .. } = self.arguments;
        match self.role()? {
            Role::Bystander => {}
            Role::Other(root) => self.receive(self.peer(root), self.whole(receive)?),
            Role::Root => {
                for peer in 0..self.peer_count() {
                    let part = self.part(send, peer)?;
                    if !self.is_self(peer) {
                        self.send(self.peer(peer), part);
                    } else if !receive.is_in_place() {
                        self.copy(part, self.whole(receive)?);
                    }
                }
            }
        }
        Ok(())
    }

    pub fn all_gather(&mut self) -> Result<(), Class> {
        let Arguments { send, receive, .. } = self.arguments;
        let own = match self.in_place(send)? {
            true => self.part(receive, self.rank)?,
            false => self.whole(send)?,
        };
        let total = (receive.count as i32).checked_mul(self.size as i32);
        match total {
            Some(total) if receive.layout == Layout::Even && !self.comm.is_inter() => {
                let all = self.items(receive, total)?;
                self.copy(own, self.part(receive, self.rank)?);
                self.gather_by_doubling(all, receive.count);
                Ok(())
            }
            _ => self.exchange(|_, _| Ok(own)),
        }
    }

    /// After the round at distance d, a rank has the parts of the 2d ranks from itself on.
    fn gather_by_doubling(&mut self, all: Buffer, count: u32) {
        let (rank, size, datatypes) = (self.rank, self.size, self.datatypes);
        for distance in doublings(size) {
            let parts = distance.min(size - distance);
            // The parts from `first` on are one piece, or two if they wrap around.
            let pieces = |first: u32| {
                let before_end = parts.min(size - first);
                let pieces = [(first, before_end), (0, parts - before_end)].into_iter();
                (pieces.filter(|&(_, parts)| parts > 0))
                    .map(|(first, parts)| datatypes.slice(&all, first * count, parts * count))
            };
            let (next, previous) = ((rank + distance) % size, (rank + size - distance) % size);
            pieces(rank).for_each(|piece| self.send(self.member(previous), piece));
            pieces(next).for_each(|piece| self.receive(self.member(next), piece));
            self.wait();
        }
    }

    pub fn all_to_all(&mut self) -> Result<(), Class> {
        let Arguments { send, receive, .. } = self.arguments;
        if !self.in_place(send)? {
            return self.exchange(|plan, peer| plan.part(send, peer));
        }
        // Each part is set aside just before the receive that overwrites it, so every pair of
        // ranks must meet in the same round.
        let (rank, size) = (self.rank, self.size);
        let parts = (0..size).map(|peer| self.part(receive, peer));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let largest = parts.iter().map(|part| part.bytes).max().unwrap_or(0);
        let aside = self.packed_scratch(largest);
        for peer in (0..size).map(|round| (round + size - rank) % size) {
            let part = parts[peer as usize];
            if peer != rank {
                let packed = Buffer::plain(aside.address, part.bytes);
                self.copy(part, packed);
                self.send(self.member(peer), packed);
                self.receive(self.member(peer), part);
                self.wait();
            }
        }
        Ok(())
    }

    /// Sends `outgoing` to each peer, and receives each one's part.
    fn exchange(
        &mut self,
        outgoing: impl Fn(&Self, u32) -> Result<Buffer, Class>,
    ) -> Result<(), Class> {
        let receive = &self.arguments.receive;
        let (rank, count) = (self.rank, self.peer_count());
        // The v and w forms are often sparse, and both ends know which parts are empty.
        let is_needed = |buffer: &Buffer| buffer.bytes > 0 || receive.layout == Layout::Even;
        for distance in 0..count {
            let (to, from) = (
                (rank + distance) % count,
                (rank % count + count - distance) % count,
            );
            let (sent, received) = (outgoing(self, to)?, self.part(receive, from)?);
            if self.is_self(to) {
                self.copy(sent, received);
                continue;
            }
            if is_needed(&received) {
                self.receive(self.peer(from), received);
            }
            if is_needed(&sent) {
                self.send(self.peer(to), sent);
            }
            // Groups of different sizes would not meet in the same round.
            if distance % PEERS_A_ROUND == 0 && !self.comm.is_inter() {
                self.wait();
            }
        }
        Ok(())
    }

    pub fn among_neighbours(&mut self) -> Result<(), Class> {
        let arguments = self.arguments;
        let [sources, destinations] =
            [arguments.sources, arguments.destinations].map(|(array, count)| {
                Class::NO_MEM.unless(count <= limits::OBJECTS)?;
                self.memory.array(array, count)
            });
        let (sources, destinations) = (sources?, destinations?);
        for (index, source) in (0..).zip(sources.iter()) {
            let part = self.part(&arguments.receive, index)?;
            if source as i32 != abi::PROC_NULL {
                self.receive(self.comm.peer(source as i32)?, part);
            }
        }
        for index in 0..arguments.destinations.1 {
            // Where both neighbours are one rank, the order of the two messages tells them apart.
            let index = index ^ u32::from(arguments.is_cartesian);
            let part = match arguments.kind {
                Collective::NeighbourGather => self.whole(&arguments.send)?,
                _ => self.part(&arguments.send, index)?,
            };
            let destination = destinations.get(index) as i32;
            if destination != abi::PROC_NULL {
                self.send(self.comm.peer(destination)?, part);
            }
        }
        Ok(())
    }

    pub fn both_sides(&self) -> Result<[Buffer; 2], Class> {
        let [from, into] =
            [&self.arguments.send, &self.arguments.receive].map(|side: &Side| self.whole(side));
        Ok([from?, into?])
    }

    pub fn copy_locally(&mut self) -> Result<(), Class> {
        let [from, into] = self.both_sides()?;
        self.copy(from, into);
        Ok(())
    }
}
