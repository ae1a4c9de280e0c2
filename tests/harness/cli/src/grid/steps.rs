//! Driving `guests/steps.c` and its like, and checking them against an undisturbed run.

use std::fs;

use rove_checkpoint::Manifest;
use rove_protocol::rest::Job;
use rove_test_support::Running;
use rustix::process::Signal;

use super::{Grid, guest, signal, until};

const SHAPE: [&str; 4] = ["--threads", "4", "--cores", "1"];

impl Grid {
    /// Returns once the job is inside its parallel region, on host a.
    pub fn start_steps(&self, flags: &[&str]) -> String {
        self.start_stepping("steps", flags)
    }

    /// For any guest that prints, writes and stops as `steps` does.
    pub fn start_stepping(&self, name: &str, flags: &[&str]) -> String {
        let id = self.submit(name, &[&SHAPE[..], &["--host", "a"], flags].concat(), &[]);
        self.until_running_on(&id, "a");
        self.until_more_output(&id);
        id
    }

    /// Gives the log as it then is.
    #[track_caller]
    pub fn until_log_exceeds(&self, id: &str, length: usize) -> String {
        until("more output", || {
            Some(self.logs(id)).filter(|log| log.len() > length)
        })
    }

    #[track_caller]
    pub fn until_more_output(&self, id: &str) -> String {
        self.until_log_exceeds(id, self.logs(id).len())
    }

    /// Oldest first. None if one was removed meanwhile.
    pub fn stored_manifests(&self, id: &str) -> Option<Vec<Manifest>> {
        let keys = self.blobs(&format!("jobs/{id}/live/manifests"));
        let read = |key: &String| Manifest::from_bytes(&self.blob(key)?).ok();
        let mut manifests: Vec<Manifest> = keys.iter().map(read).collect::<Option<_>>()?;
        manifests.sort_by_key(|manifest| manifest.running_time);
        Some(manifests)
    }

    /// Begins a move, and leaves it in its loading phase, with the agent of `target` frozen.
    pub fn begin_loading(&self, id: &str, source: &str, target: &str, to: &str) -> Running {
        let is_in = |job: &Job, phase| job.reason.as_ref().is_some_and(|it| it.starts_with(phase));
        let runner = self.runners(source)[0];
        signal(runner, Signal::STOP);
        let migration = self.spawn(&["migrate", id, "--to", to]);
        self.until_job(id, |job| is_in(job, "saving"));
        signal(self.agents[target].child.id(), Signal::STOP);
        signal(runner, Signal::CONT);
        self.until_job(id, |job| is_in(job, "loading"));
        migration
    }

    /// Makes the job end, wherever it is.
    pub fn tell_to_stop(&self, host: &str) {
        for folder in self.run_folders(host) {
            // A run that is just being cleared away needs no telling.
            let _ = fs::write(folder.join("work/stop"), "");
        }
    }

    #[track_caller]
    pub fn stop(&self, id: &str) -> Job {
        until("the job to stop", || {
            self.agents.keys().for_each(|host| self.tell_to_stop(host));
            Some(self.job(id)).filter(|job| job.state.has_ended())
        })
    }

    /// Stops the job, and compares its output and its file with those of `rove run`.
    #[track_caller]
    pub fn stop_and_verify(&self, id: &str) -> String {
        let name = self.stop(id).name;
        self.rove(&["wait", id]).succeeds();
        let logs = self.rove(&["logs", id]);
        let count = logs.stdout.trim_end().rsplit_once("steps: ").unwrap().1;
        let (module, fetched) = (guest(&name), format!("{name}.out"));
        for of_an_earlier_job in [&fetched[..], "reference"] {
            let _ = fs::remove_dir_all(self.path(of_an_earlier_job));
        }
        let run = [
            &["run", &module, "--output", "reference"],
            &SHAPE[..],
            &["--", count],
        ];
        let reference = self.rove(&run.concat());
        assert_eq!(logs.stdout, reference.stdout);
        let is_the_guest_s = |line: &&str| !line.starts_with("rove: ");
        assert!(
            logs.stderr
                .lines()
                .eq(reference.stderr.lines().filter(is_the_guest_s))
        );
        self.rove(&["fetch", id]).succeeds();
        assert_eq!(
            self.read(&format!("{fetched}/records.txt")),
            self.read("reference/records.txt")
        );
        reference.succeeds()
    }
}
