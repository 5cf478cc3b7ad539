"""A person at an interactive bash: follows the steps given as JSON, and prints the screen if one fails."""

import fcntl
import json
import os
import pty
import select
import struct
import sys
import termios
import time

PATIENCE = 10


def resize(rows, columns):
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))


def see(text):
    global screen, seen
    deadline = time.monotonic() + PATIENCE
    while (found := screen.find(text, seen)) < 0:
        if not select.select([terminal], [], [], max(0, deadline - time.monotonic()))[
            0
        ]:
            sys.exit(f"{text!r} did not appear:\n{screen}")
        try:
            screen += os.read(terminal, 4096).decode().replace("\r", "")
        except OSError:
            sys.exit(f"the shell ended before {text!r}:\n{screen}")
    seen = found + len(text)


def never(text):
    if text in screen:
        sys.exit(f"{text!r} appeared:\n{screen}")


def press(keys):
    os.write(terminal, keys.encode())


def enter(command):
    see("ready> ")
    press(command + "\n")


def foreground():
    press("fg\n")
    deadline = time.monotonic() + PATIENCE
    while os.tcgetpgrp(terminal) == shell:
        if time.monotonic() > deadline:
            sys.exit(f"the shell kept the terminal:\n{screen}")
        time.sleep(0.01)


shell, terminal = pty.fork()
if shell == 0:
    os.environ.update(PS1="ready> ", TERM="dumb", HISTFILE="")
    os.execvp("bash", ["bash", "--norc", "--noprofile", "-i", "-b"])

screen, seen = "", 0
resize(24, 200)
actions = {
    "Enter": enter,
    "Press": press,
    "See": see,
    "Never": never,
    "Resize": resize,
    "Foreground": foreground,
}
for step in json.loads(sys.argv[1]):
    value = step.get("with", [])
    actions[step["do"]](*(value if isinstance(value, list) else [value]))
