//! Running one process tree to its end, or to a limit.

use std::{
    collections::{HashMap, VecDeque},
    fs::File,
    io::{Read, Write},
    os::{
        fd::OwnedFd,
        unix::{fs::MetadataExt, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use casebook_model::campaigns::work::RefusedHost;
use procfs_core::{
    FromRead,
    process::{SmapsRollup, Stat},
};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, Signal, kill_process, kill_process_group},
};

/// Of a stream, so much is kept from its start, and as much from its end.
const KEPT: usize = 2 << 20;
const MOST_OUTPUT: usize = 16 << 20;
const MOST_PROCESSES: usize = 256;
const MOST_DISK_GIB: u64 = 8;
const WATCH_PROCESSES: Duration = Duration::from_millis(100);
const WATCH_DISK: Duration = Duration::from_secs(3);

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
    /// The hosts that the sandbox's proxy did not let it reach.
    pub refused: Vec<RefusedHost>,
}

impl Finished {
    /// Stands for a process that was never started, and says why.
    pub fn unstarted(why: String) -> Self {
        let duration = Duration::ZERO;
        Self { exit_code: None, stopped: None, stdout: String::new(), stderr: why, duration, refused: Vec::new() }
    }

    pub fn has_succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }
}

/// The start and the end of what has come through a pipe.
#[derive(Default)]
struct Capture {
    /// `None` once it is closed.
    pipe: Option<File>,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
}

impl Capture {
    fn of(pipe: Option<impl Into<OwnedFd>>) -> Self {
        Self { pipe: pipe.map(|it| it.into().into()), ..Self::default() }
    }

    fn read(&mut self) {
        let mut buffer = [0; 1 << 16];
        let Some(Ok(size @ 1..)) = self.pipe.as_mut().map(|it| it.read(&mut buffer)) else {
            self.pipe = None;
            return;
        };
        let (head, tail) = buffer[..size].split_at(size.min(KEPT - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT));
        self.total += size;
    }

    fn ends_line(&self) -> bool {
        self.tail.back().or(self.head.last()) == Some(&b'\n')
    }

    fn take(&mut self) -> String {
        let pipe = self.pipe.take();
        let Self { head, mut tail, total, .. } = std::mem::replace(self, Self { pipe, ..Self::default() });
        let gap = total.checked_sub(2 * KEPT + 1).map(|it| format!("\n[{} bytes are left out]\n", it + 1));
        String::from_utf8_lossy(&[&head, gap.unwrap_or_default().as_bytes(), tail.make_contiguous()].concat())
            .into_owned()
    }
}

/// A process and all below it, each with its resident pages. Empty where there is no `/proc`.
fn family(root: u32) -> Vec<(u32, u64)> {
    let mut children: HashMap<u32, Vec<(u32, u64)>> = HashMap::new();
    let read = |entry: std::fs::DirEntry| {
        let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = Stat::from_file(entry.path().join("stat")).ok()?;
        Some((pid, stat.ppid.try_into().ok()?, stat.rss))
    };
    for (pid, parent, pages) in std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read) {
        children.entry(if pid == root { u32::MAX } else { parent }).or_default().push((pid, pages));
    }
    let mut found = children.remove(&u32::MAX).unwrap_or_default();
    let mut next = 0;
    while let Some(&(pid, _)) = found.get(next) {
        found.extend(children.remove(&pid).unwrap_or_default());
        next += 1;
    }
    found
}

/// The bytes that these processes hold, with each page that they share counted once.
fn memory_of(members: &[(u32, u64)]) -> u64 {
    let own_share = |(pid, pages): &(u32, u64)| {
        let rollup = SmapsRollup::from_file(format!("/proc/{pid}/smaps_rollup")).ok();
        let pss =
            rollup.and_then(|it| it.memory_map_rollup.iter().find_map(|map| map.extension.map.get("Pss").copied()));
        pss.unwrap_or(pages * rustix::param::page_size() as u64)
    };
    members.iter().map(own_share).sum()
}

/// The size of the largest file that any of them prints to. A test runner may catch a test's output in one.
fn largest_output_file(members: &[(u32, u64)]) -> u64 {
    let streams = members.iter().flat_map(|(pid, _)| [1, 2].map(|stream| format!("/proc/{pid}/fd/{stream}")));
    let files = streams.filter_map(|path| std::fs::metadata(path).ok()).filter(|file| file.is_file());
    // A file that has a name is the work of a command such as `tar c . > all.tar`.
    files.filter(|file| file.nlink() == 0).map(|file| file.len()).max().unwrap_or(0)
}

fn pid(number: u32) -> Option<Pid> {
    Pid::from_raw(i32::try_from(number).ok()?)
}

/// Sends SIGINT to all that a process has started, and not to itself.
pub fn interrupt_descendants(root: u32) {
    for member in family(root).into_iter().skip(1).filter_map(|(member, _)| pid(member)) {
        let _ = kill_process(member, Signal::INT);
    }
}

/// Ends a child that leads its own process group, with all that it started.
pub fn end_family(root: u32) {
    let members = family(root);
    pid(root).map(|group| kill_process_group(group, Signal::KILL));
    members.into_iter().filter_map(|(member, _)| pid(member)).for_each(|it| _ = kill_process(it, Signal::KILL));
}

/// Does something now and then, and never for more than a tenth of the time.
pub struct Every {
    interval: Duration,
    next: Instant,
}

impl Every {
    pub fn new(interval: Duration) -> Self {
        Self { interval, next: Instant::now() + interval }
    }

    /// `None` if it is not due.
    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> Option<T> {
        let began = Instant::now();
        if began < self.next {
            return None;
        }
        let outcome = work();
        self.next = Instant::now() + self.interval.max(began.elapsed() * 9);
        Some(outcome)
    }
}

/// The most of the machine that a process tree may take.
#[derive(Clone, Copy)]
pub struct Ceilings {
    pub memory_mib: u64,
    pub processes: usize,
    pub disk_gib: u64,
    pub output_mib: u64,
}

/// Holds a process tree, and the folder that it writes to, against their ceilings.
pub struct Watch {
    root: u32,
    folder: PathBuf,
    ceilings: Ceilings,
    process_check: Every,
    disk_check: Every,
}

impl Watch {
    pub fn new(root: u32, folder: &Path, ceilings: Ceilings) -> Self {
        let process_check = Every::new(WATCH_PROCESSES);
        Self { root, folder: folder.into(), ceilings, process_check, disk_check: Every::new(WATCH_DISK) }
    }

    /// The ceiling that it has passed, in words. It is cheap to ask often.
    pub fn excess(&mut self) -> Option<String> {
        let Ceilings { memory_mib, processes, disk_gib, output_mib } = self.ceilings;
        let members = self.process_check.run(|| family(self.root)).unwrap_or_default();
        let resident = members.iter().map(|(_, pages)| pages).sum::<u64>() * rustix::param::page_size() as u64;

        // Resident pages count shared ones many times, but are much quicker to read.
        if resident > memory_mib << 20 && memory_of(&members) > memory_mib << 20 {
            Some(format!("it used more than {memory_mib} MiB of memory"))
        } else if largest_output_file(&members) > output_mib << 20 {
            Some(format!("it printed more than {output_mib} MiB"))
        } else if members.len() > processes {
            Some(format!("it started more than {processes} processes"))
        } else if self.disk_check.run(|| crate::folder::size_of(&self.folder)) > Some(disk_gib << 30) {
            Some(format!("it filled more than {disk_gib} GiB of disk"))
        } else {
            None
        }
    }
}

/// A process tree, which is ended when this is dropped. The kernel limits each process; this watches their sum,
/// and the folder that they write to.
pub struct Running {
    child: Child,
    /// stdout and stderr.
    streams: [Capture; 2],
    scratch: PathBuf,
}

impl Running {
    pub fn start(mut command: Command, stdin: Stdio, scratch: &Path) -> std::io::Result<Self> {
        let mut child = command.process_group(0).stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let streams = [Capture::of(child.stdout.take()), Capture::of(child.stderr.take())];
        Ok(Self { child, streams, scratch: scratch.into() })
    }

    pub fn finish(mut self, limits: Limits) -> std::io::Result<Finished> {
        self.watch(limits, |_| false)
    }

    /// Sends a line, and waits for a line on stdout, for the process's end, or for a limit.
    pub fn exchange(&mut self, line: &str, limits: Limits) -> std::io::Result<Finished> {
        // If it has ended, what it printed says why.
        let _ = self.child.stdin.as_mut().map(|stdin| writeln!(stdin, "{line}"));
        self.watch(limits, Capture::ends_line)
    }

    /// How many processes it has. 0 once it has ended.
    pub fn processes(&mut self) -> usize {
        if matches!(self.child.try_wait(), Ok(None)) { family(self.child.id()).len().max(1) } else { 0 }
    }

    /// Reads once from each stream that has something within the time. False if none had.
    fn read(&mut self, milliseconds: i64) -> bool {
        let mut open: Vec<&mut Capture> = self.streams.iter_mut().filter(|it| it.pipe.is_some()).collect();
        // With both closed, the end is near.
        let time = Timespec {
            tv_sec: 0,
            tv_nsec: 1_000_000 * if open.is_empty() { milliseconds.min(1) } else { milliseconds },
        };
        let mut polled: Vec<PollFd<'_>> =
            open.iter().flat_map(|it| &it.pipe).map(|it| PollFd::new(it, PollFlags::IN)).collect();
        let _ = poll(&mut polled, Some(&time));
        let ready: Vec<bool> = polled.iter().map(|it| !it.revents().is_empty()).collect();
        open.iter_mut().zip(&ready).filter(|it| *it.1).for_each(|it| it.0.read());
        ready.contains(&true)
    }

    fn printed(&self) -> usize {
        self.streams.iter().map(|it| it.total).sum()
    }

    fn watch(&mut self, limits: Limits, is_answered: fn(&Capture) -> bool) -> std::io::Result<Finished> {
        let began = Instant::now();
        let ceilings = Ceilings {
            memory_mib: limits.memory_mib,
            processes: MOST_PROCESSES,
            disk_gib: MOST_DISK_GIB,
            output_mib: MOST_OUTPUT as u64 >> 20,
        };
        let mut machine = Watch::new(self.child.id(), &self.scratch, ceilings);
        let mut stopped = None;
        while !is_answered(&self.streams[0]) && self.child.try_wait()?.is_none() {
            self.read(20);
            stopped = if began.elapsed() > limits.time {
                Some(format!("it was still running after {} s", limits.time.as_secs()))
            } else if self.printed() > MOST_OUTPUT {
                Some(format!("it printed more than {} MiB", MOST_OUTPUT >> 20))
            } else {
                machine.excess()
            };
            if stopped.is_some() {
                self.end();
            }
        }
        // Without a sandbox, a process that got away can go on printing.
        while self.read(0) && self.printed() <= 2 * MOST_OUTPUT {}
        let [stdout, stderr] = self.streams.each_mut().map(Capture::take);
        let exit_code = self.child.try_wait()?.and_then(|status| status.code());
        Ok(Finished { exit_code, stopped, duration: began.elapsed(), stdout, stderr, refused: Vec::new() })
    }

    fn end(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            end_family(self.child.id());
            let _ = self.child.wait();
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.end();
    }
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

/// Has the system kill this process when the thread that started it ends, however that happens.
pub fn end_with_parent() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
}
