//! Takes the saved state of a paused part's ranks and files.

use crate::part::Part;
use crate::profiling::settle_stay;
use crate::rank::Rank;
use crate::{Error, saved};
use rove_checkpoint::{FileTree, OpenFiles, Writer};
use std::collections::BTreeMap;

/// By rank, its threads in the order in which they would get a core.
pub fn threads(part: &Part) -> Result<BTreeMap<rove_abi::Rank, Vec<saved::Thread>>, Error> {
    let mut by_rank = BTreeMap::<_, Vec<_>>::new();
    for slot in part.services.scheduler.run_order() {
        if let Some(thread) = &mut *part.threads[slot as usize].lock() {
            thread.report();
            let (position, context) = (thread.position(&part.programs)?, thread.context());
            let state = context.state.save();
            let list = by_rank.entry(context.rank.id).or_default();
            list.push(saved::Thread { state, position });
        }
    }
    Ok(by_rank)
}

/// Stores a rank, but for its memory. `list` has all of its threads.
pub fn rank(
    rank: &Rank,
    list: Vec<saved::Thread>,
    writer: &Writer,
) -> Result<rove_checkpoint::Rank, Error> {
    settle_stay(rank);
    let (services, written) = (&rank.services, rank.wasi.output_offsets());
    let mut entry = rove_checkpoint::Rank {
        output: [0, 1].map(|stream| rank.earlier_output[stream] + written[stream]),
        busy: rank.busy(),
        exit: services.exits.lock().code_of(rank.id),
        ..Default::default()
    };
    if entry.exit.is_some() {
        entry.summary = rove_saved::encode(&rank.ledger.save());
        return Ok(entry);
    }
    (entry.threads, entry.probes) = (list.len() as u32, services.mpi.summary(rank.id).probes);
    let state = saved::Rank {
        threads: saved::Threads {
            list,
            last_number: rank.threads.lock().last_number,
            waiters: rank.futexes.waiters(),
        },
        openmp: rank.openmp.save(),
        mpi: services.mpi.save(rank.id),
        in_flight: services.links.in_flight(rank.id),
        wasi: rank.wasi.save(),
        progress: rank.progress.lock().save(),
        ledger: rank.ledger.save(),
    };
    entry.state = writer.put_bytes(&rove_saved::encode(&state))?;
    Ok(entry)
}

/// Stores the work directory, and which files the ranks of all parts have open. Only the home has any.
pub fn files(part: &Part, writer: &Writer) -> Result<(FileTree, OpenFiles), Error> {
    let Some(frozen) = part.services.volume.freeze() else {
        return Ok(Default::default());
    };
    let (state, unlinked) = frozen.save()?;
    let unlinked = unlinked.iter().map(|file| writer.put_file(file));
    let open = OpenFiles {
        state: writer.put_bytes(&rove_saved::encode(&state))?,
        unlinked: unlinked.collect::<Result<_, _>>()?,
    };
    Ok((writer.put_tree(part.workdir.path()?)?, open))
}
