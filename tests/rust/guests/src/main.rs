//! Acts out the scene that its first argument names.

use std::collections::HashSet;
use std::hint::black_box;
use std::io::{self, Read};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{env, fs, thread};

use rove_guest::{checkpoint, cores, defer_checkpoints, parallel, progress, sections, threads};

fn main() {
    match &*env::args().nth(1).expect("a scene") {
        "sums" => print!("{}", rove_test_sums::sums()),
        "grow" => grow(),
        "request" => {
            println!("before");
            checkpoint();
            println!("after");
            gate(1);
        }
        "defer" => {
            defer_checkpoints(|| {
                defer_checkpoints(|| gate(1));
                parallel(0..30).for_each(|_| thread::sleep(Duration::from_millis(10)));
                println!("inside");
            });
            gate(2);
            println!("outside");
        }
        "request-in-scope" => {
            defer_checkpoints(|| {
                checkpoint();
                thread::sleep(Duration::from_millis(200));
                println!("inside");
            });
            gate(1);
        }
        "progress" => {
            parallel(0..4000)
                .with_progress()
                .for_each(|_| thread::sleep(Duration::from_secs(1)));
            progress(1, 1);
        }
        "panic" => on_a_worker(|| panic!("the mesh is tangled")),
        "overflow-main" => overflow(),
        "overflow-thread" => thread::spawn(overflow).join().unwrap(),
        "overflow-worker" => on_a_worker(overflow),
        "overflow-leaf" => thread::spawn(|| println!("{}", leaf(black_box(5))))
            .join()
            .unwrap(),
        "system" => system(),
        "own-files" => own_files(),
        scene => panic!("no scene {scene}"),
    }
}

/// Waits for a byte of input, or for its end.
fn gate(number: u32) {
    eprintln!("gate {number}.");
    io::stdin().read_exact(&mut [0]).ok();
}

fn meet(arrived: &AtomicUsize, count: usize) {
    arrived.fetch_add(1, SeqCst);
    while arrived.load(SeqCst) < count {
        std::hint::spin_loop();
    }
}

/// One loop, whose first item does not end until another thread has joined in.
fn grow() {
    let (arrived, takers) = (AtomicUsize::new(0), Mutex::new(HashSet::new()));
    let sum: u64 = parallel(0..1_000_000)
        .map(|i| {
            if i == 0 {
                println!("begun on {} of {}", cores(), threads());
            }
            if i % 1000 == 0 && takers.lock().unwrap().insert(thread::current().id()) {
                meet(&arrived, 2);
            }
            i
        })
        .sum();
    println!("{sum} by {} threads", takers.lock().unwrap().len());
}

fn on_a_worker(act: fn()) {
    let (main, arrived) = (thread::current().id(), AtomicUsize::new(0));
    let section = || {
        meet(&arrived, 2);
        if thread::current().id() != main {
            act();
        }
    };
    sections((section, section));
}

/// Needs 12 MiB: more than any thread has, but less than the memory beneath a thread's stack, so
/// that only declared bounds can catch it.
fn overflow() {
    fn descend(depth: u32) -> u8 {
        let mut frame = [0; 64 << 10];
        black_box(&mut frame);
        if depth == 0 {
            0
        } else {
            descend(depth - 1) + black_box(&frame)[1]
        }
    }
    println!("{}", descend(black_box(192)));
}

/// Calls nothing, and has a frame larger than its thread's stack.
#[inline(never)]
fn leaf(index: usize) -> u8 {
    let mut frame = std::mem::MaybeUninit::<[u8; 4 << 20]>::uninit();
    let byte = frame
        .as_mut_ptr()
        .cast::<u8>()
        .wrapping_add(index % (4 << 20));
    // SAFETY: the byte lies in the frame, and is written before it is read.
    unsafe {
        byte.write_volatile(1);
        byte.read_volatile()
    }
}

/// Each rank works in a folder named by its process id, and each thread there with its own file.
fn own_files() {
    let folder = std::process::id().to_string();
    fs::create_dir(&folder).unwrap();
    env::set_current_dir(&folder).unwrap();
    let work = |number: usize| {
        let (name, text) = (format!("{number:0>200}"), number.to_string());
        fs::write(&name, &text).unwrap();
        (0..2000).for_each(|_| assert_eq!(fs::read_to_string(&name).unwrap(), text));
    };
    thread::scope(|scope| (0..3).for_each(|number| drop(scope.spawn(move || work(number)))));
    println!("{}", env::current_dir().unwrap().display());
}

/// The standard library on top of Rove's C library.
fn system() {
    fs::create_dir_all("made/deep").unwrap();
    fs::write("made/draft", "text").unwrap();
    fs::rename("made/draft", "made/final").unwrap();
    let entries = fs::read_dir("made")
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = entries.collect();
    names.sort();
    let text = fs::read_to_string("made/final").unwrap();
    let length = fs::metadata("made/final").unwrap().len();
    fs::remove_dir_all("made").unwrap();
    println!("{names:?} {text} {length} {}", fs::exists("made").unwrap());
    println!("{:?}", env::var("COLOUR"));

    let mut gibibytes: Vec<Vec<u8>> = Vec::new();
    loop {
        let mut block = Vec::new();
        if block.try_reserve_exact(1 << 30).is_err() {
            break;
        }
        block.push(1);
        gibibytes.push(block);
    }
    let total: u8 = black_box(&gibibytes).iter().map(|block| block[0]).sum();
    println!("{total} GiB");
    std::process::exit(7);
}
