//! Takes jobs off a host whose memory they have outgrown, before its kernel kills one.

use std::cmp::Reverse;

use rove_units::approximate_size;

use crate::Action;
use crate::board::Board;

pub fn relieve_hosts(board: &mut Board) {
    for place in 0..board.slots.len() {
        if board.slots[place].host.excess_memory > 0 {
            relieve(board, place);
        }
    }
}

/// As few go as must: of those that reserved no memory, the lowest and then the youngest.
fn relieve(board: &mut Board, place: usize) {
    let (host, mut here) = (board.slots[place].host, board.slots[place].tenants.clone());
    let is_leaving = |board: &Board, tenant: usize| {
        !matches!(board.tenants[tenant].fate, None | Some(Action::Resize(_)))
    };
    here.sort_by_key(|&(tenant, _)| {
        let job = board.tenants[tenant].job;
        (!is_leaving(board, tenant), job.priority, Reverse(job.id))
    });
    let mut excess = host.excess_memory;
    for (tenant, stake) in here {
        let it = &board.tenants[tenant];
        let memory = it.job.memory_of(&it.shares()[stake]);
        let may_go = it.state.is_some() && it.is_open() && !it.job.reserves_memory && memory > 0;
        if may_go && excess > 0 {
            let (name, offered) = (host.name, approximate_size(host.memory));
            let cause = format!("the jobs of host {name} use more than its {offered} of memory");
            board.send_away(tenant, cause, |other| other.excess_memory == 0);
        }
        if is_leaving(board, tenant) {
            excess = excess.saturating_sub(memory);
        }
    }
}
