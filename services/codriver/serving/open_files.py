"""Shares a process's file descriptors between its ports and everything else."""

import resource
from collections.abc import Collection

from codriver import limits

SHARES = {"http": 12, "grpc": 6, "metrics": 1, "health": 1}


def connections_by_port(ports: Collection[str]) -> dict[str, int]:
    """How many each may hold. It first raises the limit on open files, which is usually 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # With twice the files, the rest of the process is not held to the spare ones.
    wanted = 2 * limits.OPEN_CONNECTIONS
    files = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    room = min(limits.OPEN_CONNECTIONS, max(files - limits.SPARE_FILES, files // 2))
    shares = sum(SHARES[port] for port in ports)
    return {port: room * SHARES[port] // shares for port in ports}
