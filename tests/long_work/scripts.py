"""Running a few lines in an interpreter of their own."""

import subprocess
import sys
import textwrap


def run_script(source, **options):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    return subprocess.run(command, text=True, capture_output=True, timeout=300, **options)
