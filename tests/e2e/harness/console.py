"""A terminal for `berth` to run on, and the person in front of it."""

import fcntl
import os
import select
import signal
import termios

from harness.waiting import wait_until


class Console:
    def __init__(self, rows=24, columns=80):
        self.master, self.slave = os.openpty()
        self.unread = b""
        self.resize(rows, columns)

    def close(self):
        os.close(self.master)
        os.close(self.slave)

    def options(self):
        """For Popen, to make this the child's controlling terminal."""

        def take_control():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.signal(signal.SIGQUIT, signal.SIG_DFL)
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

        return {
            "stdin": self.slave,
            "stdout": self.slave,
            "start_new_session": True,
            "preexec_fn": take_control,
        }

    @property
    def modes(self):
        return termios.tcgetattr(self.slave)

    def resize(self, rows, columns):
        termios.tcsetwinsize(self.master, (rows, columns))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        """Waits for `text`, and returns what was shown between the last one expected and it."""

        def shown():
            while text.encode() not in self.unread and select.select([self.master], [], [], 0.1)[0]:
                self.unread += os.read(self.master, 65536)
            return text.encode() in self.unread

        try:
            wait_until(shown, f"the terminal shows {text!r}")
        except AssertionError as failure:
            raise AssertionError(f"{failure}; it shows {self.unread[-2000:]!r}") from None
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()
