//! The thread that keeps a part's time, looks for a deadlock, and announces the end.

use crate::ending::{NAMED_WAITS, Report, Verdict};
use crate::links::Control;
use crate::part::Part;
use crate::{Error, Outcome, backtrace};
use rove_scheduler::Slot;
use std::sync::Arc;
use std::thread::Builder;
use std::time::Duration;

/// How often a part takes the search for a deadlock one step on.
const WATCH: Duration = Duration::from_millis(100);

/// Starts the supervisor, and the thread that serves the links.
pub fn start(part: &Arc<Part>) -> Result<(), Error> {
    let failed = Error::system("start the job's own threads");
    let (services, part) = (Arc::clone(&part.services), Arc::clone(part));
    let supervisor = Builder::new().name("supervisor".into());
    (supervisor.spawn(move || supervise(&part))).map_err(&failed)?;
    if services.links.count() > 0 {
        let links = Builder::new().name("links".into());
        (links.spawn(move || services.links.run(&*services))).map_err(&failed)?;
    }
    Ok(())
}

fn supervise(part: &Part) {
    let services = &part.services;
    let mut outcome = loop {
        match services.scheduler.supervise(WATCH) {
            Some(outcome) => break outcome,
            None if services.is_home => survey(part),
            None => answer_survey(part),
        }
    };
    if let (Outcome::Trapped(text), Some(crash)) = (&mut outcome, services.crash.get())
        && *text == crash.headline
    {
        let frames = services.guard(|| backtrace::describe(&part.programs, crash));
        text.extend(frames);
    }
    if services.is_home
        && matches!(outcome, Outcome::Exited(_))
        && let Some(warning) = services.exits.lock().describe_failure()
    {
        services.events.warn(warning);
    }
    services.links.close(&outcome);
    if let Err(cause) = finish_writes(part, outcome.is_the_programs())
        && outcome.is_the_programs()
    {
        outcome = Outcome::Failed(cause);
    }
    // Only now, so that other parts hear the outcome before they lose the files.
    services.volume.disconnect();
    services.events.end(outcome);
}

/// Makes the last writes of other hosts, for which a job's result `waits` on a full disk.
fn finish_writes(part: &Part, waits: bool) -> Result<(), String> {
    let (services, mut disk_wait) = (&part.services, None);
    loop {
        match services.volume.finish() {
            Err(rove_wasi::Outcome::DiskFull) if waits => {
                disk_wait.get_or_insert_with(|| services.events.wait_for_disk());
                std::thread::sleep(Duration::from_nanos(rove_wasi::limits::DISK_POLL_NS));
            }
            Err(rove_wasi::Outcome::Failed(cause)) => return Err(cause),
            _ => return Ok(()),
        }
    }
}

fn survey(part: &Part) {
    let services = &part.services;
    if let Some(cause) = services.volume.failure() {
        services.scheduler.end(Outcome::Failed(cause));
    }
    services.end_if_settled();
    let own = report(part);
    let verdict = services.deadlock.lock().survey(own, services.links.count());
    match verdict {
        Verdict::Wait => {}
        Verdict::Survey { wave } => services.links.broadcast(&Control::Survey { wave }),
        Verdict::Deadlock(reports) => {
            let outcome = services.exits.lock().outcome_of_deadlock(reports);
            services.scheduler.end(outcome);
        }
    }
}

fn answer_survey(part: &Part) {
    let unanswered = part.services.deadlock.lock().unanswered.take();
    if let Some((link, wave)) = unanswered {
        let report = report(part);
        (part.services.links).send_control(link, &Control::Report { wave, report });
    }
}

fn report(part: &Part) -> Report {
    let services = &part.services;
    // A packet wakes its receiver before it counts as delivered, so this order hides no work.
    let (sent, delivered) = services.links.traffic();
    let at_rest = services.scheduler.is_at_rest();
    let wait = |slot: Slot| {
        let thread = part.threads[slot as usize].try_lock()?;
        let context = thread.as_ref()?.context();
        let (rank, state) = (context.rank.id, &context.state);
        let in_mpi = services.mpi.describe_wait(rank, &state.mpi);
        let elsewhere =
            || (services.slots.len() > 1 && state.number == 0).then(|| "outside MPI".into());
        Some((rank, format!("waits {}", in_mpi.or_else(elsewhere)?)))
    };
    let mut waits = Vec::new();
    if at_rest {
        waits.extend(services.scheduler.run_order().into_iter().filter_map(wait));
        waits.sort();
        // One more than is named, so that the home can tell that there are more.
        waits.truncate(NAMED_WAITS + 1);
    }
    Report {
        at_rest,
        sent,
        delivered,
        waits,
    }
}
