//! Takes jobs off a host whose memory they have outgrown, before its kernel kills one.

use rove_units::approximate_size;

use crate::schedule::Schedule;

pub fn evict_for_memory(schedule: &mut Schedule) {
    for index in 0..schedule.bins.len() {
        if schedule.bins[index].host.excess_memory > 0 {
            evict_from(schedule, index);
        }
    }
}

/// As few go as must: of those that reserved no memory, the lowest and then the youngest.
fn evict_from(schedule: &mut Schedule, index: usize) {
    let (host, mut here) = (schedule.bins[index].host, schedule.victims_on(index));
    here.sort_by_key(|&(alloc, _)| schedule.allocs[alloc].action.is_none());
    let mut excess = host.excess_memory;
    for (alloc, part) in here {
        let it = &schedule.allocs[alloc];
        let memory = it.job.memory_of(&it.shares()[part]);
        let may_go = it.state.is_some() && it.is_open() && !it.job.reserves_memory && memory > 0;
        if may_go && excess > 0 {
            let (name, offered) = (host.name, approximate_size(host.memory));
            let cause = format!("the jobs of host {name} use more than its {offered} of memory");
            schedule.send_away(alloc, cause, |other| other.excess_memory == 0);
        }
        if schedule.allocs[alloc].action.is_some() {
            excess = excess.saturating_sub(memory);
        }
    }
}
