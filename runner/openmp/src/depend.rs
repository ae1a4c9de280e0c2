//! The order that `depend` clauses put on the children of one task.

use crate::saved::{Graph, Node, Serial, TaskId};
use rove_abi::openmp::{DEPEND_ALL, DEPEND_IN, Dependence};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Access {
    In,
    /// `out` and `inout`; also `mutexinoutset` and `inoutset`, for which this order is allowed.
    Out,
    /// `omp_all_memory`.
    All,
}

fn access(dependence: &Dependence) -> Access {
    match dependence.flags {
        DEPEND_IN => Access::In,
        DEPEND_ALL.. => Access::All,
        _ => Access::Out,
    }
}

impl Graph {
    /// The unfinished siblings that a task with these dependences must follow.
    pub fn blockers(&self, dependences: &[Dependence]) -> Vec<Serial> {
        let mut blockers = vec![self.fence];
        for dependence in dependences {
            match (access(dependence), self.users.get(&dependence.address)) {
                (Access::All, _) => {
                    blockers.extend(self.unfinished.range(self.fence..).map(|n| n.0))
                }
                (_, None) => {}
                (Access::In, Some(users)) => blockers.extend(users.writer),
                (Access::Out, Some(users)) => {
                    blockers.extend(users.writer.iter().chain(&users.readers))
                }
            }
        }
        blockers.sort_unstable();
        blockers.dedup();
        blockers.retain(|serial| self.unfinished.contains_key(serial));
        blockers
    }

    /// Adds the newest sibling. Returns its serial, and whether it may run now.
    pub fn add(&mut self, task: TaskId, dependences: &[Dependence]) -> (Serial, bool) {
        let blockers = self.blockers(dependences);
        self.last_serial += 1;
        let serial = self.last_serial;
        for blocker in &blockers {
            self.unfinished
                .entry(*blocker)
                .and_modify(|node| node.successors.push(serial));
        }
        let mut addresses = Vec::with_capacity(dependences.len());
        for dependence in dependences {
            addresses.push(dependence.address);
            let users = self.users.entry(dependence.address);
            match access(dependence) {
                Access::All => self.fence = serial,
                Access::In => _ = users.or_default().readers.insert(serial),
                Access::Out => {
                    let users = users.or_default();
                    users.writer = Some(serial);
                    users.readers.clear();
                }
            }
        }
        let node = Node {
            task,
            blockers: blockers.len() as u32,
            successors: Vec::new(),
            addresses,
        };
        self.unfinished.insert(serial, node);
        (serial, blockers.is_empty())
    }

    /// Ends a sibling, and returns those that may run because of it.
    pub fn finish(&mut self, serial: Serial) -> Vec<TaskId> {
        let Some(node) = self.unfinished.remove(&serial) else {
            return Vec::new();
        };
        for address in &node.addresses {
            if let Some(users) = self.users.get_mut(address) {
                users.writer.take_if(|writer| *writer == serial);
                users.readers.remove(&serial);
                if users.writer.is_none() && users.readers.is_empty() {
                    self.users.remove(address);
                }
            }
        }
        let unblock = |successor| {
            let node = self.unfinished.get_mut(successor)?;
            node.blockers -= 1;
            (node.blockers == 0).then_some(node.task)
        };
        node.successors.iter().filter_map(unblock).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn conflict(earlier: &[Dependence], later: &[Dependence]) -> bool {
        earlier.iter().any(|a| {
            later.iter().any(|b| match (access(a), access(b)) {
                (Access::All, _) | (_, Access::All) => true,
                (Access::In, Access::In) => false,
                _ => a.address == b.address,
            })
        })
    }

    #[test]
    fn a_task_is_ready_exactly_when_every_earlier_conflict_has_ended() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut graph = Graph::default();
            let mut clauses: Vec<Vec<Dependence>> = Vec::new();
            let (mut ready, mut ended) = (Vec::new(), Vec::new());
            while ended.len() < 40 {
                if clauses.len() < 40 && (ready.is_empty() || random.u8(..3) > 0) {
                    let accesses = [[DEPEND_IN; 12].as_slice(), &[3; 7], &[DEPEND_ALL]];
                    let dependences: Vec<_> = (0..random.u8(1..4))
                        .map(|_| Dependence {
                            address: rove_abi::Address(random.u64(..5)),
                            length: 1,
                            flags: accesses.concat()[random.usize(..20)],
                        })
                        .collect();
                    let task = clauses.len() as TaskId;
                    ready.extend(graph.add(task, &dependences).1.then_some(task));
                    clauses.push(dependences);
                } else {
                    let task = ready.swap_remove(random.usize(..ready.len()));
                    ended.push(task);
                    ready.extend(graph.finish(Serial::from(task) + 1));
                }
                for task in (0..clauses.len() as TaskId).filter(|task| !ended.contains(task)) {
                    let blocked = (0..task).any(|earlier| {
                        !ended.contains(&earlier)
                            && conflict(&clauses[earlier as usize], &clauses[task as usize])
                    });
                    assert_eq!(ready.contains(&task), !blocked, "seed {seed}, task {task}");
                }
            }
            assert!(graph.users.is_empty() && graph.unfinished.is_empty());
        }
    }
}
