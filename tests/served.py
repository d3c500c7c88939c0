"""`discreet open` as a process of its own, and a tab of a browser that is on its pages."""

import signal
import subprocess
import sys
from contextlib import contextmanager

# A fixed seed, since an honest test of synthetic data raises a false alarm now and then.
PROGRAM = """
import discreet.cli.main, discreet.register.secrets
discreet.register.secrets.choose_seed = lambda: 0xC0FFEE0123456789ABCDEF0123456789
discreet.cli.main.program()
"""
IS_SETTLED = """() => document.readyState === "complete"
    && !document.querySelector("[aria-busy], [data-leaving], .progress[data-pending]")"""
MILLISECONDS = 120_000
"""The first use of a technique compiles its loops."""


class Served:
    def __init__(self, folder, *arguments):
        command = [sys.executable, "-c", PROGRAM, "open", "--no-browser", *map(str, arguments)]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def interrupt(self):
        """Press Ctrl-C. Gives the exit status and all that was printed after the address."""
        self.process.send_signal(signal.SIGINT)
        printed = "".join(self.process.communicate(timeout=60))
        return self.process.returncode, printed


@contextmanager
def laptop_tab(browser, **options):
    """Fails on a script's error, on anything that the page's own policy blocks, and on a request that leaves."""
    with browser.new_context(viewport={"width": 1280, "height": 800}, **options) as context:
        tab, troubles = context.new_page(), []
        tab.set_default_timeout(MILLISECONDS)
        tab.on("pageerror", troubles.append)
        tab.on("console", lambda message: "Content Security Policy" in message.text and troubles.append(message.text))
        tab.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or troubles.append(sent.url))
        yield tab
    assert troubles == []


def settled(tab):
    """Wait until nothing is being saved or worked out."""
    tab.wait_for_function(IS_SETTLED, polling=50)
    return tab
