//! The calls that define and free communicators and datatypes.

use crate::saved::Communicator;
use crate::{Call, guest, limits};
use rove_abi::mpi::{Block, Bounds, Class, Handle, Measures, Run};
use rove_abi::{Ptr, Rank};

/// `groups` are the members and any remote group, each as an array and its length.
pub fn define_communicator(
    call: &mut Call,
    handle: Handle,
    context: u64,
    groups: [(Ptr<Rank>, u32); 2],
) -> Result<(), Class> {
    call.at_once(|session, call| {
        let [members, remote] = groups.map(|(first, count)| {
            Class::RANK.unless(count <= call.world.size())?;
            let ranks: Vec<_> = guest::array(session.cx.memory, first, count)?.collect();
            let are_known = ranks.iter().all(|&rank| call.world.has(rank));
            Class::RANK.unless(are_known).map(|()| ranks)
        });
        let comm = Communicator::new(context, call.rank, members?, remote?)?;
        (session.communicators).define(handle, comm, session.cx.allowance)
    })
}

/// What has been started on it goes on.
pub fn free_communicator(call: &mut Call, handle: Handle) -> Result<(), Class> {
    call.at_once(|session, _| {
        session.plans.clear();
        session.communicators.free(handle, session.cx.allowance)
    })
}

pub fn define_datatype(
    call: &mut Call,
    blocks: Ptr<Block>,
    count: u32,
    bounds: Bounds,
    lower_and_extent: [i64; 2],
) -> Result<Handle, Class> {
    Class::NO_MEM.unless(count <= limits::DATATYPE_BLOCKS)?;
    call.at_once(|session, _| {
        let blocks = guest::array(session.cx.memory, blocks, count)?;
        (session.cx.datatypes).define(blocks, bounds, lower_and_extent, session.cx.allowance)
    })
}

pub fn commit_datatype(call: &mut Call, handle: Handle) -> Result<(), Class> {
    call.at_once(|session, _| session.cx.datatypes.commit(handle))
}

pub fn free_datatype(call: &mut Call, handle: Handle) -> Result<(), Class> {
    call.at_once(|session, _| session.cx.datatypes.free(handle, session.cx.allowance))
}

pub fn measure_datatype(
    call: &mut Call,
    handle: Handle,
    bytes: usize,
    out: Ptr<Measures>,
) -> Result<(), Class> {
    call.at_once(|session, _| {
        let measures = session.cx.datatypes.measure(handle, bytes)?;
        guest::write(session.cx.memory, out, measures)
    })
}

/// `count` is the room at `out`, and becomes the number of runs there.
pub fn list_runs(
    call: &mut Call,
    handle: Handle,
    first_and_bytes: [i64; 2],
    out: Ptr<Run>,
    count: Ptr<u32>,
) -> Result<(), Class> {
    call.at_once(|session, _| {
        let memory = session.cx.memory;
        let room = guest::read(memory, count)? as usize;
        let runs = session.cx.datatypes.runs(handle, first_and_bytes, room)?;
        for (index, &run) in runs.iter().enumerate() {
            guest::write(memory, out.at(index, memory.width()), run)?;
        }
        guest::write(memory, count, runs.len() as u32)
    })
}
