//! The twin of `tests/bench/guests/messages.c`, with the same argument and output.

use std::time::Instant;

use rove_guest::mpi::{self, Communicator, Result, Sum};

fn report(
    world: &Communicator,
    name: &str,
    count: u32,
    mut operation: impl FnMut() -> Result<()>,
) -> Result<()> {
    (0..count / 10).try_for_each(|_| operation())?;
    let start = Instant::now();
    (0..count).try_for_each(|_| operation())?;
    let nanoseconds = start.elapsed().as_nanos() as f64 / f64::from(count);
    if world.rank() == 0 {
        println!("{name} {nanoseconds}");
    }
    Ok(())
}

fn main() -> Result<()> {
    let count = std::env::args().nth(1).and_then(|word| word.parse().ok());
    let count = count.expect("how often to repeat");
    let (outgoing, mut incoming) = (vec![1_u8; 1 << 20], vec![0_u8; 1 << 20]);
    mpi::run(|world| {
        let rank = world.rank();
        let mut round_trip = |bytes| {
            if rank == 0 {
                world.send(&outgoing[..bytes], 1, 0)?;
            }
            world.receive_into(&mut incoming[..bytes], 1 - rank, 0)?;
            if rank == 1 {
                world.send(&outgoing[..bytes], 0, 0)?;
            }
            Ok(())
        };
        report(world, "8 B round trip", count, || round_trip(8))?;
        report(world, "1 MiB round trip", 300, || round_trip(1 << 20))?;
        report(world, "allreduce", count, || {
            world.all_reduce_into(&(rank as f64), &mut 0.0, Sum)
        })
    })
}
