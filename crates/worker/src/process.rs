//! Running one process tree to its end, or to a limit.

use std::{
    collections::{HashMap, VecDeque},
    io::Read,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

const KEPT_HEAD: usize = 16 << 10;
const KEPT_TAIL: usize = 240 << 10;
const MOST_OUTPUT: usize = 16 << 20;
const MOST_PROCESSES: usize = 256;
const MOST_DISK: u64 = 8 << 30;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    pub memory_mib: u64,
}

pub struct Finished {
    /// `None` if a signal ended it.
    pub exit_code: Option<i32>,
    /// The limit that ended it, in words.
    pub stopped: Option<String>,
    pub stdout: String,
    pub stderr: String,
    pub duration: Duration,
}

/// The start and the end of a stream.
#[derive(Default)]
struct Kept {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
    is_over: bool,
}

#[derive(Clone, Default)]
struct Capture(Arc<Mutex<Kept>>);

impl Capture {
    fn of(stream: Option<impl Read + Send + 'static>) -> Self {
        let capture = Self::default();
        let writer = capture.clone();
        std::thread::spawn(move || {
            let (mut stream, mut buffer) = (stream, vec![0; 1 << 16]);
            while let Some(Ok(size @ 1..)) = stream.as_mut().map(|it| it.read(&mut buffer)) {
                writer.with(|kept| {
                    let (head, tail) = buffer[..size].split_at(size.min(KEPT_HEAD - kept.head.len()));
                    kept.head.extend(head);
                    kept.tail.extend(tail);
                    kept.tail.drain(..kept.tail.len().saturating_sub(KEPT_TAIL));
                    kept.total += size;
                });
            }
            writer.with(|kept| kept.is_over = true);
        });
        capture
    }

    fn with<T>(&self, work: impl FnOnce(&mut Kept) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Without a sandbox, a process that got away can hold the stream open, so this waits only briefly.
    fn text(&self) -> String {
        let began = Instant::now();
        while !self.with(|kept| kept.is_over) && began.elapsed() < Duration::from_secs(2) {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.with(|kept| {
            let gap: &[u8] = if kept.total > KEPT_HEAD + KEPT_TAIL { b"\n[...]\n" } else { b"" };
            String::from_utf8_lossy(&[&kept.head, gap, kept.tail.make_contiguous()].concat()).into_owned()
        })
    }
}

/// A process and all below it, each with its resident pages. Empty where there is no `/proc`.
fn family(root: u32) -> Vec<(u32, u64)> {
    let mut children: HashMap<u32, Vec<(u32, u64)>> = HashMap::new();
    let read = |entry: std::fs::DirEntry| {
        let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        Some((pid, fields.get(1)?.parse().ok()?, fields.get(21)?.parse().ok()?))
    };
    for (pid, parent, pages) in std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read) {
        children.entry(if pid == root { u32::MAX } else { parent }).or_default().push((pid, pages));
    }
    let (mut found, mut next) = (children.remove(&u32::MAX).unwrap_or_default(), 0);
    while let Some(&(pid, _)) = found.get(next) {
        found.extend(children.remove(&pid).unwrap_or_default());
        next += 1;
    }
    found
}

/// Ends a child that leads its own process group, with all that it started.
pub fn end_family(root: u32) {
    let pid = |pid: u32| Pid::from_raw(i32::try_from(pid).ok()?);
    let members = family(root);
    pid(root).map(|group| kill_process_group(group, Signal::KILL));
    members.into_iter().filter_map(|(member, _)| pid(member)).for_each(|it| _ = kill_process(it, Signal::KILL));
}

fn size_of(folder: &Path) -> u64 {
    walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum()
}

/// The kernel limits each process; this watches their sum, and the folder that they write to.
pub fn run(mut command: Command, limits: Limits, scratch: &Path) -> std::io::Result<Finished> {
    let mut child =
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) = (Capture::of(child.stdout.take()), Capture::of(child.stderr.take()));
    let (began, mut stopped) = (Instant::now(), None);
    let mut ticks = 0u32;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        std::thread::sleep(Duration::from_millis(10));
        ticks += 1;
        let members = if ticks.is_multiple_of(10) { family(child.id()) } else { Vec::new() };
        let resident = members.iter().map(|it| it.1).sum::<u64>() * rustix::param::page_size() as u64;
        stopped = if began.elapsed() > limits.time {
            Some(format!("it was still running after {} s", limits.time.as_secs()))
        } else if resident > limits.memory_mib << 20 {
            Some(format!("it used more than {} MiB of memory", limits.memory_mib))
        } else if members.len() > MOST_PROCESSES {
            Some(format!("it started more than {MOST_PROCESSES} processes"))
        } else if stdout.with(|it| it.total) + stderr.with(|it| it.total) > MOST_OUTPUT {
            Some(format!("it printed more than {} MiB", MOST_OUTPUT >> 20))
        } else if ticks.is_multiple_of(300) && size_of(scratch) > MOST_DISK {
            Some(format!("it filled more than {} GiB of disk", MOST_DISK >> 30))
        } else {
            continue;
        };
        end_family(child.id());
        break child.wait()?;
    };
    Ok(Finished {
        exit_code: status.code(),
        stopped,
        duration: began.elapsed(),
        stdout: stdout.text(),
        stderr: stderr.text(),
    })
}

/// The host's name and this process's id.
pub fn own_name() -> String {
    format!("{}-{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id())
}

/// Keeps this user's other processes from reading our memory, where the system can. Root still may.
pub fn hide_memory() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
}
