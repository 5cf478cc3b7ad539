//! The helper, and process 1 of the sandbox.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, exit};
use std::{env, fs, io, thread};

use rustix::process::{
    Pid, Signal, WaitOptions, getegid, geteuid, kill_process, kill_process_group, setsid, wait, waitpid,
};
use socket2::{Domain, Socket, Type};

use crate::input::Input;
use crate::plan::During;
use crate::{
    Event, Failure, Order, Plan, Protections, SocketKind, Terminal, channel, confine, mounts, network,
    refusals, sys, terminal,
};

pub const HELPER_FLAG: &str = "--sandbox-helper";

/// Call it first in `main`. It does not return in a process that `Sandbox::launch` started.
pub fn run_if_helper() {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_none_or(|flag| flag != HELPER_FLAG) {
        return;
    }
    let descriptor = arguments.next().and_then(|number| number.to_str()?.parse().ok());
    let Some(Ok(control)) = descriptor.map(sys::keep_only) else { exit(1) };
    let control = UnixStream::from(control);
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let prepared = match sys::fork_into_namespaces().during("making namespaces") {
        Ok(Some(init)) => reap(init, control),
        Ok(None) => map_user(user, group).and_then(|()| prepare(&control)),
        Err(failure) => Err(failure),
    };
    let served = match prepared {
        Ok(prepared) => serve(&control, prepared),
        Err(failure) => channel::send(&control, &Err::<Protections, _>(failure)),
    };
    exit(served.is_err().into())
}

/// All that is left for the helper. It lets go of whatever the parent or its caller waits to see closed.
fn reap(init: Pid, control: UnixStream) -> ! {
    drop(control);
    release_standard_streams();
    let _ = waitpid(Some(init), WaitOptions::empty());
    exit(0)
}

fn map_user(user: u32, group: u32) -> Result<(), Failure> {
    [
        ("setgroups", "deny".into()),
        ("uid_map", format!("{user} {user} 1")),
        ("gid_map", format!("{group} {group} 1")),
    ]
    .into_iter()
    .try_for_each(|(file, text): (_, String)| fs::write(format!("/proc/self/{file}"), text))
    .during("mapping the user into the namespace")
}

struct Prepared {
    plan: Plan,
    protections: Protections,
    watchers: Vec<OwnedFd>,
    input: Option<Input>,
}

fn prepare(control: &UnixStream) -> Result<Prepared, Failure> {
    network::set_up().during("setting up the network")?;
    let watchers = refusals::open_sockets().during("watching for refused connections")?;
    let plan: Plan = channel::receive(control).during("reading the plan")?;
    let input = mounts::apply(&plan.mounts)?;
    // The old one is on a mount that has been covered, and is still writable.
    env::set_current_dir(&plan.folder).during(format_args!("entering {}", plan.folder.display()))?;
    let protections = confine::apply(&plan)?;
    input.iter().try_for_each(Input::lend).during("replacing standard input")?;
    Ok(Prepared { plan, protections, watchers, input })
}

fn serve(control: &UnixStream, Prepared { plan, protections, watchers, input }: Prepared) -> io::Result<()> {
    let (sockets, theirs) = UnixStream::pair()?;
    channel::send(control, &Ok::<_, Failure>(protections))?;
    let handed: Vec<_> = [theirs.as_fd()].into_iter().chain(watchers.iter().map(AsFd::as_fd)).collect();
    channel::send_descriptors(control, &handed)?;
    drop((theirs, watchers));
    thread::spawn(move || make_sockets(&sockets));

    let foreground = match channel::receive(control)? {
        Order::Start { foreground } => foreground,
        Order::StartDetached => setsid().map(|_| false)?,
        _ => return Ok(()),
    };
    let program = match start(plan, foreground) {
        Ok(program) => program,
        Err(error) => {
            return channel::send(
                control,
                &Event::NotStarted { errno: error.raw_os_error().unwrap_or(libc::EINVAL) },
            );
        }
    };
    release_standard_streams();
    let orders = control.try_clone()?;
    thread::spawn(move || obey(&orders, program));

    let ending = loop {
        match rustix::io::retry_on_intr(|| wait(WaitOptions::UNTRACED))?
            .filter(|&(child, _)| child == program)
        {
            Some((_, status)) if let Some(signal) = status.stopping_signal() => {
                channel::send(control, &Event::Stopped(signal))?
            }
            Some((_, status)) if let Some(signal) = status.terminating_signal() => {
                break Event::Killed(signal);
            }
            Some((_, status)) if let Some(code) = status.exit_status() => break Event::Exited(code),
            _ => {}
        }
    };
    // Group 1 stands for every process here but this one.
    let _ = kill_process_group(Pid::INIT, Signal::KILL);
    while rustix::io::retry_on_intr(|| wait(WaitOptions::empty())).is_ok() {}
    input.into_iter().for_each(Input::take_back);
    channel::send(control, &ending)
}

fn start(plan: Plan, foreground: bool) -> io::Result<Pid> {
    let (program, arguments) = plan.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).envs(plan.environment).process_group(0);
    sys::start_with(&mut command, foreground.then(Terminal::open).flatten().map(|Terminal(open)| open));
    Ok(Pid::from_child(&command.spawn()?))
}

fn obey(orders: &UnixStream, program: Pid) -> ! {
    while let Ok(order) = channel::receive(orders) {
        // Each fails only when the program has just ended.
        let _ = match order {
            Order::Start { .. } | Order::StartDetached => Ok(()),
            Order::Resume { foreground } => {
                let _ = foreground
                    .then(Terminal::open)
                    .flatten()
                    .map(|Terminal(open)| terminal::give(open, program));
                kill_process_group(program, Signal::CONT)
            }
            Order::Signal { number, whole_group } => match Signal::from_named_raw(number) {
                Some(signal) if whole_group => kill_process_group(program, signal),
                Some(signal) => kill_process(program, signal),
                None => Ok(()),
            },
        };
    }
    exit(1)
}

fn make_sockets(requests: &UnixStream) -> io::Result<()> {
    loop {
        let socket = match channel::receive(requests)? {
            SocketKind::Tcp4 => Socket::new(Domain::IPV4, Type::STREAM.nonblocking(), None),
            SocketKind::Tcp6 => Socket::new(Domain::IPV6, Type::STREAM.nonblocking(), None),
            SocketKind::Udp4 => Socket::new(Domain::IPV4, Type::DGRAM.nonblocking(), None),
        };
        channel::send_descriptors(requests, socket.as_ref().map(AsFd::as_fd).ok().as_slice())?;
    }
}

fn release_standard_streams() {
    if let Ok(null) = fs::File::options().read(true).write(true).open("/dev/null") {
        let _ = (
            rustix::stdio::dup2_stdin(&null),
            rustix::stdio::dup2_stdout(&null),
            rustix::stdio::dup2_stderr(&null),
        );
    }
}
