"""Which replicas are working, and which one is the learner. Only Redis's clock counts."""

import secrets

from codriver.storage.redis.keyspace import Keyspace, no_state

LEASE = 5.0  # Seconds without a heartbeat, after which a replica counts as gone.


class Membership:
    def __init__(self, keyspace: Keyspace, service: str) -> None:
        self.replica = f"{service} {secrets.token_hex(8)}"
        self._run = keyspace.run

    def heartbeat(self, *, working: bool) -> set[str]:
        """Returns the services that have a working replica."""
        if (alive := self._run("heartbeat", self.replica, int(working), LEASE)) is None:
            raise no_state()
        return {replica.decode().split()[0] for replica in alive}

    def lead(self) -> str:
        """This replica's term as the learner, or nothing if another has the place."""
        term: bytes = self._run("lead", self.replica, LEASE) or b""
        return term.decode()

    def leave(self) -> None:
        self._run("resign", self.replica)
        self.heartbeat(working=False)
