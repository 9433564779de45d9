import json
import os
import subprocess
import sys

from sabot import __version__


def sabot(*arguments, stdin=None, **environment):
    command = [sys.executable, "-m", "sabot", *arguments]
    return subprocess.run(
        command, input=stdin, env=os.environ | environment, capture_output=True, check=False
    )


def test_the_version_is_shown():
    assert sabot("--version").stdout.decode().strip() == f"sabot {__version__}"


def test_text_that_the_terminal_cannot_encode_is_escaped():
    message = {"role": "assistant", "content": "I updated café.py."}
    decision = sabot("closeout", "scan", stdin=json.dumps({"messages": [message]}).encode()).stdout
    done = sabot("closeout", "explain", stdin=decision, PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"caf\xe9.py" in done.stdout
