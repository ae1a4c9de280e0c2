//! Checks every call of the MPI bindings, on any number of ranks from 2.

use std::{mem, thread};

use rove_guest::mpi::{self, ANY_SOURCE, ANY_TAG, Communicator, ErrorKind, Incoming, Result};

mpi::plain! {
    /// The map x -> scale * x + shift. Composing such maps does not commute.
    #[derive(Debug, PartialEq)]
    struct Affine {
        scale: u64,
        shift: u64,
    }
}

fn then(first: Affine, second: Affine) -> Affine {
    Affine {
        scale: first.scale.wrapping_mul(second.scale),
        shift: first
            .shift
            .wrapping_mul(second.scale)
            .wrapping_add(second.shift),
    }
}

fn affine(rank: usize) -> Affine {
    Affine {
        scale: rank as u64 + 2,
        shift: 7 * rank as u64 + 1,
    }
}

fn neighbours(world: &Communicator) -> (usize, usize) {
    let (rank, size) = (world.rank(), world.size());
    ((rank + 1) % size, (rank + size - 1) % size)
}

fn point_to_point(world: &Communicator) -> Result<()> {
    let (rank, large) = (world.rank(), Vec::from_iter(0..300_000_u32));
    if rank == 0 {
        world.send(&affine(5), 1, 1)?;
        world.send(&large, 1, 2)?;
        world.send_synchronously(&[1.5_f32, 2.5], 1, 3)?;
    } else if rank == 1 {
        let status = world.probe(ANY_SOURCE, ANY_TAG)?;
        assert_eq!(
            (status.source, status.tag, status.count::<Affine>()),
            (0, 1, 1)
        );
        assert_eq!(world.try_probe(0, 1)?, Some(status));
        assert_eq!(world.try_probe(0, 99)?, None);
        assert_eq!(world.receive(0, 1)?, (affine(5), status));
        assert_eq!(world.receive_vec::<u32>(ANY_SOURCE, 2)?.0, large);
        let mut room = [9.0_f32; 3];
        assert_eq!(world.receive_into(&mut room, 0, ANY_TAG)?.count::<f32>(), 2);
        assert_eq!(room, [1.5, 2.5, 9.0]);
    }
    world.barrier()?;
    let ((next, previous), mut theirs) = (neighbours(world), vec![0; 100_000]);
    world.exchange(&vec![rank; 100_000], next, &mut theirs, previous, 4)?;
    assert_eq!(theirs, vec![previous; 100_000]);
    Ok(())
}

fn errors(world: &Communicator) -> Result<()> {
    fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
        result.err().map(|error| error.kind())
    }
    let (me, size) = (world.rank(), world.size());
    assert_eq!(kind(world.send(&1, size, 0)), Some(ErrorKind::Rank));
    assert_eq!(
        kind(world.receive::<u8>(usize::MAX, 0)),
        Some(ErrorKind::Rank)
    );
    assert_eq!(kind(world.broadcast(&mut 1, size)), Some(ErrorKind::Rank));
    assert_eq!(kind(world.probe(0, u32::MAX)), Some(ErrorKind::Argument));
    assert_eq!(
        kind(world.split(Some(u32::MAX), 0)),
        Some(ErrorKind::Argument)
    );
    assert_eq!(kind(world.all_gather(&1, &mut [0])), Some(ErrorKind::Count));
    let wrapping = [vec![usize::MAX, 2], vec![0; size - 2]].concat();
    for counts in [&[1][..], &wrapping] {
        assert_eq!(
            kind(world.all_gather_varying(&1, &mut [0], counts)),
            Some(ErrorKind::Count)
        );
    }
    assert_eq!(kind(mpi::run(|_| Ok(()))), Some(ErrorKind::Unavailable));

    let mut room = [0_u8; 3];
    let failure = world
        .exchange(&[7_u8; 3], me, &mut room[..2], me, 0)
        .unwrap_err();
    assert_eq!((failure.kind(), room[2]), (ErrorKind::Truncated, 0));
    assert!(!failure.to_string().is_empty());
    assert_eq!(
        kind(world.exchange(&room, me, &mut 0_u32, me, 0)),
        Some(ErrorKind::Count)
    );
    world.send(&room[..0], me, 0)?;
    assert_eq!(kind(world.receive::<u8>(me, 0)), Some(ErrorKind::Count));
    world.send(&room, me, 0)?;
    assert_eq!(
        kind(world.receive_vec::<u16>(me, 0)),
        Some(ErrorKind::Count)
    );

    // A scope reports what nobody waited for, and `wait_any` survives a failure.
    let unwaited = world.scope(|scope| {
        scope.receive_into(&mut room, me, 0)?;
        world.send(&0_u64, me, 0)
    });
    assert_eq!(kind(unwaited), Some(ErrorKind::Truncated));
    world.scope(|scope| {
        let mut list = vec![scope.receive_into(&mut room, me, 0)?];
        world.send(&0_u64, me, 0)?;
        assert_eq!(
            kind(Incoming::wait_any(&mut list)),
            Some(ErrorKind::Truncated)
        );
        Incoming::wait_any(&mut list).map(|rest| assert_eq!(rest, None))
    })?;

    // A scope that fails takes back its receive, which would never end, and its send.
    let large = vec![0_u8; 1 << 20];
    let failed = world.scope(|scope| {
        scope.receive_into(&mut room, me, 5)?;
        scope.send(&large, neighbours(world).0, 6)?;
        scope.send(&0, size, 0).map(drop)
    });
    assert_eq!(kind(failed), Some(ErrorKind::Rank));
    world.send(&8_u8, me, 5)?;
    assert_eq!(world.receive::<u8>(me, 5)?.0, 8);
    world.barrier()
}

fn requests(world: &Communicator) -> Result<()> {
    let (rank, size, (next, previous)) = (world.rank(), world.size(), neighbours(world));
    let (mine, mut theirs) = (vec![rank; 100_000], vec![usize::MAX; 100_000]);
    world.scope(|scope| {
        #[allow(clippy::forget_non_drop)]
        mem::forget(scope.receive_into(&mut theirs, previous, 0)?);
        scope.send(&mine, next, 0).map(drop)
    })?;
    assert_eq!(theirs, vec![previous; 100_000]);

    let (mut rooms, mut word, mut total) = (vec![[0; 2]; size], rank, affine(rank));
    let composing = world.operation(then)?;
    world.scope(|scope| {
        let receive = |room| scope.receive_into(room, ANY_SOURCE, 1);
        let mut list = rooms.iter_mut().map(receive).collect::<Result<Vec<_>>>()?;
        assert!(!list[0].is_done()?);
        scope.barrier()?.wait()?;
        scope.broadcast(&mut word, size - 1)?;
        let reduction = scope.all_reduce(&mut total, &composing)?;
        (0..size).try_for_each(|to| scope.send(&rank, to, 1)?.wait())?;
        while !reduction.is_done()? {}
        let mut sources = vec![list.pop().unwrap().wait()?.0[0]];
        while let Some((items, status)) = Incoming::wait_any(&mut list)? {
            assert_eq!(items, [status.source]);
            sources.push(status.source);
        }
        sources.sort();
        assert_eq!(sources, Vec::from_iter(0..size));
        Result::<()>::Ok(())
    })?;
    assert_eq!(
        (word, Some(total)),
        (size - 1, (0..size).map(affine).reduce(then))
    );
    Ok(())
}

fn collectives(world: &Communicator) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (root, is_root) = (size - 1, rank == size - 1);
    let at_root = |items: &[usize]| if is_root { items.to_vec() } else { Vec::new() };

    let mut value = affine(rank);
    world.broadcast(&mut value, root)?;
    assert_eq!(value, affine(root));

    let (pairs, mut pair) = (Vec::from_iter(0..2 * size), [0; 2]);
    world.scatter(&at_root(&pairs), &mut pair, root)?;
    assert_eq!(pair, [2 * rank, 2 * rank + 1]);
    let (mut all, mut roots) = (vec![0; 2 * size], at_root(&vec![0; 2 * size]));
    world.gather(&pair, &mut roots, root)?;
    world.all_gather(&pair, &mut all)?;
    assert_eq!((&roots, &all), (&at_root(&pairs), &pairs));
    world.all_to_all(
        &Vec::from_iter(pairs.iter().map(|i| i + 100 * rank)),
        &mut all,
    )?;
    assert_eq!(
        all,
        Vec::from_iter((0..size).flat_map(|from| pair.map(|i| i + 100 * from)))
    );

    // Rank r's part is r copies of r.
    let (counts, mut part) = (Vec::from_iter(0..size), vec![99; rank]);
    let stairs = Vec::from_iter((0..size).flat_map(|r| vec![r; r]));
    world.scatter_varying(&at_root(&stairs), &at_root(&counts), &mut part, root)?;
    assert_eq!(part, vec![rank; rank]);
    let (mut all, mut roots) = (vec![0; stairs.len()], at_root(&vec![0; stairs.len()]));
    world.gather_varying(&part, &mut roots, &at_root(&counts), root)?;
    world.all_gather_varying(&part, &mut all, &counts)?;
    assert_eq!((&roots, &all), (&at_root(&stairs), &stairs));
    let mut all = vec![99; rank * size];
    world.all_to_all_varying(&stairs, &counts, &mut all, &vec![rank; size])?;
    assert_eq!(all, vec![rank; rank * size]);
    Ok(())
}

fn reductions(world: &Communicator) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    macro_rules! agree {
        ($operations:tt on $($type:ty),*) => { $(agree!($type: $operations);)* };
        ($type:ty: [$($operation:ident $model:expr),*]) => {$(
            let values = |rank: usize| [(rank % 2 + 1) as $type, (1 - rank as i8 % 3) as $type];
            let mut data = values(rank);
            world.all_reduce(&mut data, mpi::$operation)?;
            let expected = [0, 1].map(|i| (0..size).map(|r| values(r)[i]).reduce($model).unwrap());
            assert_eq!(data, expected, "{:?} of {}", mpi::$operation, stringify!($type));
        )*};
    }
    agree!([Sum |a, b| a.wrapping_add(b), Product |a, b| a.wrapping_mul(b), Min Ord::min, Max Ord::max,
            BitAnd |a, b| a & b, BitOr |a, b| a | b, BitXor |a, b| a ^ b]
           on u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
    agree!([Sum |a, b| a + b, Product |a, b| a * b, Min |a, b| a.min(b), Max |a, b| a.max(b)] on f32, f64);

    let (composing, below) = (world.operation(then)?, |end| {
        (0..end).map(affine).reduce(then)
    });
    let [mut reduced, mut scanned, mut before] = [affine(rank); 3];
    world.reduce(&mut reduced, &composing, 1)?;
    world.scan(&mut scanned, &composing)?;
    world.exclusive_scan(&mut before, &composing)?;
    assert_eq!(
        Some(reduced),
        if rank == 1 {
            below(size)
        } else {
            Some(affine(rank))
        }
    );
    assert_eq!(
        (Some(scanned), before),
        (below(rank + 1), below(rank).unwrap_or(affine(0)))
    );
    let mut many = vec![affine(rank); 20_000];
    world.all_reduce(&mut many, &composing)?;
    assert!(many.into_iter().all(|one| Some(one) == below(size)));

    let mut part = 0;
    world.reduce_scatter(&Vec::from_iter(0..size), &mut part, mpi::Sum)?;
    assert_eq!(part, rank * size);
    world.all_reduce_into(&rank, &mut part, mpi::Max)?;
    assert_eq!(part, size - 1);
    Ok(())
}

fn groups_and_threads(world: &Communicator) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let reversed = world.split((rank > 0).then_some(rank as u32 % 2), -(rank as i32))?;
    assert_eq!(reversed.is_some(), rank > 0);
    if let Some(group) = &reversed {
        let mut members = vec![0; group.size()];
        group.all_gather(&rank, &mut members)?;
        assert_eq!(
            members,
            Vec::from_iter((1..size).rev().filter(|r| r % 2 == rank % 2))
        );
        assert_eq!(group.send(&0, size, 0).unwrap_err().kind(), ErrorKind::Rank);
    }
    let copies = [world.duplicate()?, world.duplicate()?];
    thread::scope(|scope| {
        let threads = copies
            .each_ref()
            .map(|copy| scope.spawn(|| collectives(copy)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })
}

fn main() -> Result<()> {
    let scene = std::env::args().nth(1).unwrap_or_default();
    mpi::run(|world| {
        match (&*scene, world.rank()) {
            ("fail", 1) => return world.send(&0, 1000, 0),
            ("abort", 1) => world.abort(42),
            _ => {}
        }
        for _ in 0..scene.parse().unwrap_or(1) {
            for check in [
                point_to_point,
                errors,
                requests,
                collectives,
                reductions,
                groups_and_threads,
            ] {
                check(world)?;
                world.barrier()?;
            }
        }
        if world.rank() == 0 {
            println!("verified on {} ranks", world.size());
        }
        Ok(())
    })
}
