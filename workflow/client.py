"""Asking the warm process (noisebench/pipeline/server.py) to do a step, and waiting for it.

It is every job's command, so it imports little: python -I -S client.py SOCKETS STEP [ARGUMENT]
"""

import json
import os
import signal
import socket
import sys

JOB_STEPS = ("corrupt", "train", "evaluate")


def call(sockets: str, step: str, argument: str = "", forwards_sigterm: bool = False) -> int:
    """Returns the step's exit status, or 1 if the process that did it has gone.

    The step writes to this process's standard output and error.
    """
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(f"{sockets}/{'jobs' if step in JOB_STEPS else 'planner'}")
            socket.send_fds(connection, [b"\n"], [1, 2])
            connection.sendall(json.dumps([step, argument, dict(os.environ)]).encode() + b"\n")
            if forwards_sigterm:  # the server answers a hang-up by stopping the step
                signal.signal(signal.SIGTERM, lambda *_: connection.shutdown(socket.SHUT_WR))
            return (connection.recv(1) or b"\1")[0]
    except (ConnectionError, FileNotFoundError):
        return 1


if __name__ == "__main__":
    sys.exit(call(sys.argv[1], sys.argv[2], "".join(sys.argv[3:]), forwards_sigterm=True))
