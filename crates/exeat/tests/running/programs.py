#!/usr/bin/env python3
"""Small programs that use a terminal. The first argument names one."""

import getpass
import os
import signal
import sys
import termios
import tty


def say(text):
    os.write(2, f"{text}\n".encode())


def ask():
    say("asking")
    with open("/dev/tty") as terminal:
        say(f"heard {terminal.readline().strip()}")


def wait():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    say("waiting")
    while True:
        signal.pause()


def listen(number, report):
    """Reports each signal as it comes. Blocked ones cannot slip in between two waits."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [number, signal.SIGQUIT])
    say("listening")
    count = 0
    while signal.sigwait([number, signal.SIGQUIT]) == number:
        count += 1
        say(report())
    say(f"{count} in all")


def sizes():
    listen(
        signal.SIGWINCH,
        lambda: "{0.lines} by {0.columns}".format(os.get_terminal_size(2)),
    )


def interrupts():
    listen(signal.SIGINT, lambda: "interrupted")


def continues():
    listen(signal.SIGCONT, lambda: "continued")


def editor():
    """Suspends itself on Ctrl-Z, as full-screen programs do."""
    cooked = termios.tcgetattr(0)
    while True:
        tty.setraw(0)
        say("editing")
        key = os.read(0, 1)
        termios.tcsetattr(0, termios.TCSANOW, cooked)
        if key != b"\x1a":
            return say(f"key {key.decode()}")
        os.kill(0, getattr(signal, sys.argv[2]))


def password():
    say(f"{len(getpass.getpass('Password: '))} letters")


def pager():
    """Reads the terminal once its input has begun."""
    sys.stdin.readline()
    ask()


globals()[sys.argv[1]]()
