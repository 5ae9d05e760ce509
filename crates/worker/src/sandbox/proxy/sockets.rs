//! The proxy's way into the sandbox's network, which has nothing but its own loopback.
//!
//! A socket belongs for good to the network in which it was made. So `casebook lend-sockets` runs in the sandbox, makes
//! a socket whenever the worker asks, and passes it out over a Unix socket. The worker then listens or connects with it.

use std::{
    io::{self, IoSlice, IoSliceMut, Read, Write},
    mem::MaybeUninit,
    os::{fd::AsFd, unix::net::UnixStream},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, SocketType, recvmsg, sendmsg,
};
use tokio::net::TcpSocket;

const PATIENCE: Duration = Duration::from_secs(60);

/// The sandbox's end. Its stdin is the Unix socket, on which each byte asks for one TCP socket.
pub fn lend_sockets() -> io::Result<()> {
    let worker = io::stdin();
    for request in worker.lock().bytes() {
        request?;
        let socket = rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None)?;
        let sockets = [socket.as_fd()];

        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&sockets));
        sendmsg(&worker, &[IoSlice::new(b".")], &mut attached, SendFlags::empty())?;
    }
    Ok(())
}

/// The worker's end.
#[derive(Clone)]
pub struct SandboxSockets(Arc<Mutex<UnixStream>>);

impl SandboxSockets {
    /// Also gives the end that `lend_sockets` needs.
    pub fn new() -> io::Result<(Self, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        Ok((Self(Arc::new(Mutex::new(ours))), theirs))
    }

    /// A new socket in the sandbox's network.
    pub async fn borrow(&self) -> io::Result<TcpSocket> {
        let this = self.clone();
        let socket = tokio::task::spawn_blocking(move || this.ask()).await??;
        socket.set_nonblocking(true)?;
        Ok(TcpSocket::from_std_stream(socket))
    }

    fn ask(&self) -> io::Result<std::net::TcpStream> {
        let mut lender = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        lender.write_all(b".")?;

        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        recvmsg(&*lender, &mut [IoSliceMut::new(&mut [0])], &mut attached, CLOSE_ON_EXEC)?;

        let socket = attached.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
            _ => None,
        });
        socket.map(Into::into).ok_or_else(|| io::Error::other("the sandbox gave no socket"))
    }
}

/// Without it, a task that another thread starts would inherit the socket.
#[cfg(target_os = "linux")]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::CMSG_CLOEXEC;
#[cfg(not(target_os = "linux"))]
const CLOSE_ON_EXEC: RecvFlags = RecvFlags::empty();
