//! The job loop, with an owner that decides how long a save takes.

use rove_checkpoint::Directory;
use rove_engine::{Error, Job, Outcome};
use rove_job::{Command, End, Owner, Reason, Report, Saving, Supervisor};
use rove_settings::Settings;
use rove_test_engine::{Guest, folder};
use rove_test_support::{repository, wait_until};
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(2);

struct SlowOwner<'a> {
    job: &'a Job,
    directory: Arc<Directory>,
    /// The next one is last.
    commands: Vec<Command>,
    stood_still_at: Cell<Option<Duration>>,
}

impl Owner for SlowOwner<'_> {
    fn command(&mut self, _patience: Duration) -> Option<Command> {
        self.commands.pop()
    }

    fn hear(&mut self, report: Report) -> anyhow::Result<()> {
        if let Report::SaveIsDue(reason) = report {
            self.commands.push(Command::Save(reason));
        }
        Ok(())
    }

    fn directory(&mut self) -> Result<Arc<Directory>, Error> {
        Ok(self.directory.clone())
    }

    /// The loop asks this in the middle of a save, which then lasts for as long as the job runs.
    fn is_impatient(&self) -> bool {
        let mut before = None;
        let time = wait_until("the job to stand still", || {
            let now = Some(self.job.running_time());
            now.filter(|_| std::mem::replace(&mut before, now) == now)
        });
        self.stood_still_at.set(Some(time));
        true
    }
}

#[test]
fn a_job_stands_still_at_its_time_limit_during_a_long_save() {
    let guest = Guest::build(&repository("tests/local/guests/steps.c"));
    let settings = Settings {
        args: vec!["spin".into()],
        time_limit: Some(LIMIT),
        ..guest.settings()
    };
    let (run, folder) = (guest.start_with(settings, 1), folder());
    let mut owner = SlowOwner {
        job: run.job(),
        directory: Directory::create(folder.path().join("saved"))
            .unwrap()
            .into(),
        commands: vec![Command::Save(Reason::Request), Command::Run],
        stood_still_at: Cell::default(),
    };
    let end = Supervisor::new(run.job(), &mut owner, Saving::Alone, None).run();
    assert!(matches!(end, Ok(End::Finished(Outcome::TimeLimit))));
    let time = run.job().running_time();
    assert!(time >= LIMIT);
    assert_eq!(owner.stood_still_at.get(), Some(time));
}
