//! The replay worker that `serve --worker` keeps running. It is a process of its own, which reaches the server
//! through the API with the worker role, and never the database.

use std::{
    io::{BufRead, BufReader},
    net::SocketAddr,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::JoinHandle,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use casebook_service::Service;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const GLANCE: Duration = Duration::from_millis(200);

/// Ends the worker when it is dropped. If the server is killed instead, the system does.
pub struct OwnWorker {
    stop: Option<Sender<()>>,
    supervisor: Option<JoinHandle<()>>,
}

fn command(program: &Path, address: SocketAddr, jobs: u16, token: &str) -> Command {
    let mut command = Command::new(program);
    command.args([
        "worker",
        "--replays",
        "--with-parent",
        &format!("--jobs={jobs}"),
        &format!("--server=http://{address}"),
    ]);
    for (name, _) in
        std::env::vars_os().filter(|it| it.0.to_str().is_some_and(casebook_worker::agent::is_secret_variable))
    {
        command.env_remove(name);
    }
    // The token must not travel through a proxy.
    let direct = ["NO_PROXY", "no_proxy"].into_iter().flat_map(std::env::var).chain([address.ip().to_string()]);
    command.env("NO_PROXY", direct.collect::<Vec<_>>().join(","));
    command
        .env("CASEBOOK_TOKEN", token)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .process_group(0);
    command
}

/// Runs the worker once, and says why it ended. `None` if it was told to stop.
fn run(command: &mut Command, stop: &Receiver<()>) -> Option<String> {
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => return Some(format!("it cannot be started: {error}")),
    };
    let stderr = child.stderr.take();
    let last_error = std::thread::spawn(move || {
        let lines = stderr.into_iter().flat_map(|it| BufReader::new(it).lines().map_while(Result::ok));
        let is_error = |line: String| match line.strip_prefix("error: ") {
            Some(why) => Some(why.to_owned()),
            None => {
                tracing::info!("replay worker: {line}");
                None
            }
        };
        lines.filter_map(is_error).last()
    });
    loop {
        if let Some(status) = child.try_wait().transpose() {
            let ending = status.map_or_else(|error| error.to_string(), |status| format!("it ended with {status}"));
            return Some(last_error.join().ok().flatten().unwrap_or(ending));
        }
        if stop.recv_timeout(GLANCE) != Err(RecvTimeoutError::Timeout) {
            // Its sandboxes end with it, and its jobs go to the next worker when their leases lapse.
            let _ = (child.kill(), child.wait());
            return None;
        }
    }
}

impl OwnWorker {
    pub fn start(service: &Service, address: SocketAddr, jobs: u16) -> Result<Self> {
        let token = service.replay_workers().own_worker_token().context("this server has a worker already")?;
        let mut command = command(&std::env::current_exe().context("cannot find this program")?, address, jobs, &token);
        let service = service.clone();
        let (stop, stopped) = mpsc::channel();
        let supervise = move || {
            let mut pause = FIRST_PAUSE;
            let mut began = Instant::now();
            let mut told = String::new();
            while let Some(why) = run(&mut command, &stopped) {
                // That way out is not for a server.
                let why = why.split(", or give --no-sandbox").next().unwrap_or_default().to_owned();
                if why != told || began.elapsed() > LONGEST_PAUSE {
                    tracing::warn!("the replay worker does not run, and will be started again: {why}");
                    pause = FIRST_PAUSE;
                }
                service.replay_workers().own_worker_ended(&why);
                if stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
                pause = LONGEST_PAUSE.min(pause * 2);
                began = Instant::now();
                told = why;
            }
        };
        Ok(Self { stop: Some(stop), supervisor: Some(std::thread::spawn(supervise)) })
    }
}

impl Drop for OwnWorker {
    fn drop(&mut self) {
        self.stop = None;
        let _ = self.supervisor.take().map(JoinHandle::join);
    }
}
