//! The messages of each collective, by the algorithms of `runner/mpi`. A summary does not name
//! roots, so the first member is the root. `tests/prediction` holds the counts to the real ones.

use super::trace::{Action, Message, Trace};
use crate::summary::CollectiveKind;
use crate::workload::CollectiveCalls;

/// An all-to-all exchange deals with this many peers at a time.
const PEERS_A_ROUND: usize = 32;
/// From this size on, the ranks of an allreduce each combine a share of the vector.
const SHARED_REDUCTION_BYTES: f64 = 32.0 * 1024.0;
/// In a larger exchange, one message stands for those to several peers.
const MOST_EXCHANGED: usize = 1 << 13;

/// One call, among members that are numbered from 0.
struct Call<'a> {
    trace: &'a mut Trace,
    members: &'a [u32],
    size: usize,
    weight: f64,
}

/// Appends one call, which stands for `weight` real ones.
pub fn add(trace: &mut Trace, calls: &CollectiveCalls, weight: f64) {
    use CollectiveKind::*;
    let (size, bytes) = (calls.members.len(), calls.bytes);
    let mut call = Call {
        trace,
        members: &calls.members,
        size,
        weight,
    };
    let peers = (calls.peers.round() as usize).clamp(1, size - 1);
    match calls.kind {
        Barrier => call.barrier(),
        Broadcast => call.spread(bytes),
        Gather => (1..size).for_each(|member| call.send(member, 0, bytes)),
        Scatter => (1..size).for_each(|member| call.send(0, member, bytes)),
        AllGather if calls.is_varied => call.exchange(peers, bytes),
        AllGather => call.gather_by_doubling(bytes),
        AllToAll | LocalCopy => call.exchange(peers, bytes / peers as f64),
        NeighbourGather | NeighbourExchange => call.among_neighbours(peers, bytes / peers as f64),
        Reduce | LocalReduce => call.fold(bytes),
        AllReduce => call.all_reduce(bytes),
        ReduceScatter => {
            call.fold(bytes);
            (1..size).for_each(|member| call.send(0, member, bytes / size as f64));
        }
        Scan | ExclusiveScan => call.scan(bytes),
    }
    call.wait_all();
}

/// 1, 2, 4 and so on, below `size`.
fn doublings(size: usize) -> impl DoubleEndedIterator<Item = usize> {
    (0..size.next_power_of_two().trailing_zeros()).map(|power| 1 << power)
}

impl Call<'_> {
    fn send(&mut self, from: usize, to: usize, bytes: f64) {
        self.send_many(from, to, bytes, 1.0, 1.0);
    }

    fn send_many(&mut self, from: usize, to: usize, bytes: f64, count: f64, trips: f64) {
        self.trace.add(Message {
            from: self.members[from],
            to: self.members[to],
            bytes,
            count: count * self.weight,
            trips: trips * self.weight,
        });
    }

    fn wait(&mut self, member: usize) {
        self.trace.wait(self.members[member]);
    }

    fn wait_all(&mut self) {
        (0..self.size).for_each(|member| self.wait(member));
    }

    fn combine(&mut self, member: usize, bytes: f64) {
        self.wait(member);
        let actions = &mut self.trace.actions[self.members[member] as usize];
        actions.push(Action::Combine(bytes * self.weight));
    }

    /// Dissemination: in each round, every member tells the one at twice the last distance.
    fn barrier(&mut self) {
        for distance in doublings(self.size) {
            for member in 0..self.size {
                self.send(member, (member + distance) % self.size, 0.0);
            }
            self.wait_all();
        }
    }

    /// Each member passes on the parts that it has: in two messages, if they wrap around.
    fn gather_by_doubling(&mut self, bytes: f64) {
        let size = self.size;
        for distance in doublings(size) {
            let parts = distance.min(size - distance);
            for member in 0..size {
                let before_end = parts.min(size - member);
                for piece in [before_end, parts - before_end]
                    .into_iter()
                    .filter(|&it| it > 0)
                {
                    self.send(
                        member,
                        (member + size - distance) % size,
                        bytes * piece as f64,
                    );
                }
            }
            self.wait_all();
        }
    }

    /// Down a binomial tree.
    fn spread(&mut self, bytes: f64) {
        for distance in doublings(self.size).rev() {
            for child in (distance..self.size).step_by(2 * distance) {
                self.send(child - distance, child, bytes);
                self.wait(child);
            }
        }
    }

    /// Up the same tree.
    fn fold(&mut self, bytes: f64) {
        for distance in doublings(self.size) {
            for child in (distance..self.size).step_by(2 * distance) {
                self.send(child, child - distance, bytes);
                self.wait(child);
                self.combine(child - distance, bytes);
            }
        }
    }

    /// Recursive doubling among a power of two of members. The first of each surplus pair leaves
    /// its input with the second. Long vectors are halved in each round, and then gathered.
    fn all_reduce(&mut self, bytes: f64) {
        let players = 1 << self.size.ilog2();
        let surplus = self.size - players;
        let member = |seat: usize| {
            if seat < surplus {
                2 * seat + 1
            } else {
                seat + surplus
            }
        };
        let halves = bytes >= SHARED_REDUCTION_BYTES;
        let part = |bit: usize| {
            if halves {
                bytes / (2 * bit) as f64
            } else {
                bytes
            }
        };
        for pair in 0..surplus {
            self.send(2 * pair, 2 * pair + 1, bytes);
            self.wait(2 * pair);
            self.combine(2 * pair + 1, bytes);
        }
        for bit in doublings(players) {
            (0..players).for_each(|seat| self.send(member(seat), member(seat ^ bit), part(bit)));
            (0..players).for_each(|seat| self.combine(member(seat), part(bit)));
        }
        for bit in doublings(players).rev().filter(|_| halves) {
            (0..players).for_each(|seat| self.send(member(seat), member(seat ^ bit), part(bit)));
            self.wait_all();
        }
        (0..surplus).for_each(|pair| self.send(2 * pair + 1, 2 * pair, bytes));
    }

    fn scan(&mut self, bytes: f64) {
        for distance in doublings(self.size) {
            (distance..self.size).for_each(|member| self.send(member - distance, member, bytes));
            (distance..self.size).for_each(|member| self.combine(member, bytes));
        }
    }

    /// Each member sends to the `peers` after it.
    fn exchange(&mut self, peers: usize, bytes: f64) {
        let bundle = peers.div_ceil((MOST_EXCHANGED / self.size).max(4));
        for first in (1..=peers).step_by(bundle) {
            let last = (first + bundle - 1).min(peers);
            let waits = last / PEERS_A_ROUND - (first - 1) / PEERS_A_ROUND;
            let rounds = waits + usize::from(last == peers && !last.is_multiple_of(PEERS_A_ROUND));
            let (count, trips) = ((last + 1 - first) as f64, rounds.max(1) as f64);
            for member in 0..self.size {
                let to = (member + first.midpoint(last)) % self.size;
                self.send_many(member, to, bytes, count, trips);
            }
            if waits > 0 {
                self.wait_all();
            }
        }
    }

    /// The neighbours are taken to be the nearest members on either side.
    fn among_neighbours(&mut self, peers: usize, bytes: f64) {
        let sides = peers.min(6);
        for side in 0..sides {
            let distance = 1 + side / 2;
            let step = if side % 2 == 0 {
                distance
            } else {
                self.size - distance
            };
            for member in 0..self.size {
                let count = peers as f64 / sides as f64;
                self.send_many(member, (member + step) % self.size, bytes, count, 1.0);
            }
        }
    }
}
