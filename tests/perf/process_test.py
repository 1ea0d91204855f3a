"""The watchdog, as seen from outside the process."""

import pathlib
import re
import signal
import time
import unittest

from subject import SceneTest, line_of


class ProcessTest(SceneTest):
    def start_and_wait(self, scene, **settings):
        process = self.start(scene, **settings)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def watchdog_switches(self, process):
        """How often the watchdog has gone to sleep. None if there is no such thread."""
        for task in pathlib.Path(f"/proc/{process.pid}/task").iterdir():
            if (task / "comm").read_text() == "rondo watchdog\n":
                return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", (task / "status").read_text(), re.M)[1])
        return None

    def test_a_stall_is_printed_by_default_while_it_lasts(self):
        process = self.start_and_wait("block")
        site = f"subject.cpp:{line_of('set_immediate(block_until_input)')}"
        report = rf"^rondo: loop 'main' has been blocked for ([5-9]\d\d) ms in the check phase by one long callback.*{site}"
        self.assertRegex(process.stderr.readline(), report)
        self.assertEqual(process.stderr.readline(), "    no stack: the thread is blocked in the kernel, in read\n")
        self.assertEqual((process.communicate("\n")[1], process.returncode), ("", 0))

    def test_the_environment_turns_reports_off(self):
        process = self.start_and_wait("block", RONDO_STALLS="off")
        time.sleep(0.8)
        self.assertIsNone(self.watchdog_switches(process))
        self.assertEqual(process.communicate("\n")[1], "")

    def test_a_suspended_process_is_not_stalled(self):
        process = self.start_and_wait("block with patience")
        time.sleep(0.35)  # for the watchdog to see the callback
        process.send_signal(signal.SIGSTOP)
        time.sleep(1.6)
        process.send_signal(signal.SIGCONT)
        time.sleep(0.05)
        self.assertEqual(process.communicate("\n")[1], "")

    def test_the_watchdog_sleeps_when_the_loops_do(self):
        process = self.start_and_wait("sleep")
        counts = [self.watchdog_switches(process)]
        while len(counts) < 20 and (counts[-1] is None or counts.count(counts[-1]) < 2):
            time.sleep(0.3)  # thirty of its periods
            counts.append(self.watchdog_switches(process))
        self.assertLess(len(counts), 20, counts)

    def test_a_forked_child_runs_workers_and_exits(self):
        self.assertEqual(self.play("fork"), "")


unittest.main()
