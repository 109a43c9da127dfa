# SPDX-License-Identifier: GPL-2.0-or-later
"""terminal.py FIRST_LINE COMMAND...: checks that a live view follows two sizes, and ends at Ctrl-C."""

import fcntl
import os
import pty
import re
import signal
import struct
import sys
import termios


def await_frame(terminal: int, first_line: str, rows: int, columns: int) -> None:
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
    seen = b""
    while True:
        seen += os.read(terminal, 1 << 16)
        for frame in re.findall(rb"\033\[H(.*?)\033\[J", seen, re.DOTALL):
            lines = frame.decode().split("\033[K\r\n")[:-1]
            fills = rows - 3 <= len(lines) < rows and max(map(len, lines)) == columns - 1
            if fills and lines[0] == first_line:
                return


def main() -> None:
    signal.alarm(120)
    child, terminal = pty.fork()
    if child == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execvpe(sys.argv[2], sys.argv[2:], {**os.environ, "TERM": "xterm"})
    await_frame(terminal, sys.argv[1], 30, 60)
    await_frame(terminal, sys.argv[1], 12, 40)
    os.write(terminal, b"\003")
    status = os.waitpid(child, 0)[1]
    assert os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGINT, status


main()
