//! Random traffic against the standard's rule: a receive gets the earliest message of its sender
//! that fits it and that no earlier receive has got.

use super::simulation::{INT, SPARE, Script, Simulation, WORLD, ints, mode_for, rows, width_for};
use crate::calls;
use fastrand::Rng;
use rove_abi::mpi::{ANY_SOURCE, ANY_TAG, Bounds, Class, Handle, Mode, Status};
use rove_abi::{Address, Ptr, Width};

struct Sent {
    from: u32,
    to: u32,
    tag: i32,
    words: Vec<u32>,
}

struct Received {
    source: i32,
    tag: i32,
    buffer: Address,
    /// In words, between the items.
    stride: u32,
    status: Ptr<Status>,
}

fn traffic(size: u32, random: &mut Rng) -> Vec<Sent> {
    let message = |serial: u32| {
        let length = match random.u32(..40) {
            0 => 140_000,
            1..5 => random.u32(16_380..16_390),
            _ => random.u32(..30),
        };
        Sent {
            from: random.u32(..size),
            to: random.u32(..size),
            tag: random.i32(0..3),
            words: (0..length).map(|index| serial << 20 | index).collect(),
        }
    };
    (0..12 * size).map(message).collect()
}

/// A rank uses the same wildcards throughout, so that every receive finds a message.
fn program(
    rank: u32,
    size: u32,
    width: Width,
    all: &[Sent],
    random: &mut Rng,
) -> (Script, Vec<Received>) {
    let mut script = Script::new(size, width);
    let (mut requests, mut receives) = (Vec::new(), Vec::new());
    let block = script.put(rows(INT, 1, 1, 0));
    let spaced = script.start(move |call, _| {
        Ok(calls::define_datatype(
            call,
            block,
            1,
            Bounds::Resized,
            [0, 8],
        )?)
    });
    script.then(move |call, ram| Ok(calls::commit_datatype(call, ram.get(spaced))?));

    let mut outgoing = all.iter().filter(|sent| sent.from == rank).peekable();
    let mut incoming: Vec<_> = all.iter().filter(|sent| sent.to == rank).collect();
    let longest = incoming.iter().map(|sent| sent.words.len() as u32).max();
    random.shuffle(&mut incoming);
    let (any_source, any_tag) = (random.bool(), random.bool());
    while outgoing.peek().is_some() || !incoming.is_empty() {
        if let Some(sent) = outgoing.next_if(|_| random.bool()) {
            let address = script.data(sent.words.iter().copied());
            let message = ints(address, sent.words.len() as u32, sent.to as i32, sent.tag);
            let how = if random.u32(..4) == 0 {
                Mode::SYNCHRONOUS
            } else {
                Mode::NONBLOCKING
            };
            requests.push((
                script.start(move |call, _| calls::send(call, &message, how)),
                SPARE.cast(),
            ));
            continue;
        }
        let Some(sent) = incoming.pop() else { continue };
        let source = if any_source {
            ANY_SOURCE
        } else {
            sent.from as i32
        };
        let tag = if any_tag { ANY_TAG } else { sent.tag };
        let (room, stride) = (longest.unwrap(), random.u32(1..=2));
        let (buffer, status, slot) = (
            script.zeros(room * stride),
            script.zeros(10).cast(),
            script.put(Handle::NULL),
        );
        // It may block only once it has nothing more to send.
        let way = if outgoing.peek().is_some() {
            0
        } else {
            random.u32(..4)
        };
        if way >= 2 {
            let how = mode_for(random.bool())
                | if way == 3 {
                    Mode::MATCHED
                } else {
                    Mode::default()
                };
            script.then(move |call, ram| {
                calls::probe(call, source, tag, WORLD, how, SPARE.cast())
                    .map(|it| ram.set(slot, it))
            });
        }
        script.then(move |call, ram| {
            let mut message = ints(buffer, room, source, tag);
            if stride == 2 {
                message.datatype = ram.get(spaced);
            }
            let mut how = mode_for(way > 0);
            if way == 3 {
                (message.peer, how) = (ram.get(slot).0 as i32, how | Mode::MATCHED);
            }
            ram.set(slot, calls::receive(call, &message, how, status)?);
            assert!(way < 2 || ram.get::<Status>(SPARE.cast()) == ram.get(status));
            Ok(())
        });
        requests.extend((way == 0).then_some((slot, status.cast())));
        receives.push(Received {
            source,
            tag,
            buffer,
            stride,
            status,
        });
    }
    random.shuffle(&mut requests);
    for (request, status) in requests {
        script.finish(request, random.bool(), status);
    }
    (script, receives)
}

#[test]
fn every_message_arrives_once_and_in_order() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let size = random.u32(1..=5);
        let mut unreceived = traffic(size, &mut random);
        let programs =
            (0..size).map(|rank| program(rank, size, width_for(seed), &unreceived, &mut random));
        let (scripts, receives): (Vec<_>, Vec<_>) = programs.unzip();
        let memories = Simulation::run(scripts, seed);

        for ((rank, memory), receives) in (0..).zip(&memories).zip(receives) {
            for receive in receives {
                let status = memory.get(receive.status);
                assert!([ANY_SOURCE, status.source].contains(&receive.source));
                let earliest = unreceived.iter().position(|sent| {
                    (sent.from, sent.to) == (status.source as u32, rank)
                        && [ANY_TAG, sent.tag].contains(&receive.tag)
                });
                let sent = unreceived.remove(earliest.unwrap());
                let length = sent.words.len() as u32;
                assert_eq!(
                    (status.tag, status.error, status.cancelled, status.bytes),
                    (sent.tag, Class::SUCCESS, false, 4 * sent.words.len()),
                    "seed {seed}"
                );
                let words = memory.read(receive.buffer, length * receive.stride);
                assert!(
                    words
                        .iter()
                        .step_by(receive.stride as usize)
                        .eq(&sent.words),
                    "seed {seed}"
                );
            }
        }
        assert!(unreceived.is_empty());
    }
}
