import json
import subprocess
import sys


def test_a_scan_whose_reader_has_gone_ends_with_no_traceback():
    messages = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi."}] * 99
    command = [sys.executable, "-m", "sabot", "closeout", "scan", "--every-message"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as scan:
        scan.stdout.close()
        _, said = scan.communicate(json.dumps({"messages": messages}).encode())
    assert (scan.returncode, said) == (3, b"")
