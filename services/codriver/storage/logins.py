"""Who may use the console. Only a hash of each key is stored."""

import hashlib
import hmac
import re
import secrets
import time
from functools import partial
from typing import NamedTuple

from codriver import limits
from codriver.dialogue.events import LoginRevoked
from codriver.errors import BadInput, NotFound, OutOfOrder, Overloaded
from codriver.settings import HUMAN, LLM
from codriver.storage import records
from codriver.storage.damage import report_damage
from codriver.storage.ports import Records

LOGIN = "login "
OWNER, TEACHER, TESTER = "owner", "teacher", "tester"
RESERVED = (OWNER, HUMAN, LLM, "rules", "paper")
KEY_DIGITS, ID_DIGITS = 48, 16
NAME = re.compile(r"\w([\w .'’@-]{0,38}\w)?")


class Login(NamedTuple):
    name: str
    role: str


class Logins:
    def __init__(self, store: Records, owner_key: str) -> None:
        self._store, self._owner = store, fingerprint(owner_key)

    def add(self, login: Login, request: str = "") -> str:
        """Returns its key. `request` is a random id, and a repeat with it gets the same key."""
        name, role = login
        if not NAME.fullmatch(name):
            raise BadInput("name: give up to 40 letters, digits, spaces and the signs . ' @ -")
        if role not in (TEACHER, TESTER):
            raise BadInput(f"role: '{role[:40]}' is not {TEACHER} or {TESTER}")
        seed = (request or secrets.token_hex(32)) + name
        key = hmac.new(self._owner.encode(), seed.encode(), "sha256").hexdigest()[:KEY_DIGITS]
        if self.holder(key) == login:
            return key
        old = records.read(self._store, LOGIN + name)  # Absent or damaged, unless it is taken.
        taken = [*RESERVED, *(other.name.casefold() for other in self.all())]
        if len(taken) - len(RESERVED) >= limits.LOGINS:
            raise Overloaded(f"logins: the limit of {limits.LOGINS:,} is reached")
        value = f"{role} {fingerprint(key)}"
        if name.casefold() in taken or not self._store.swap(LOGIN + name, old, value):
            raise BadInput(f"name: '{name}' is taken")
        return key

    def revoke(self, name: str, seen: str = "") -> None:
        """`seen` is one of `ids`. With it, a repeat is no error, and spares a new namesake."""
        current = self.ids().get(name)
        if not (current or seen):
            raise NotFound(f"there is no login '{name[:40]}'")
        if current and seen and current != seen:
            raise OutOfOrder(f"'{name}' has been given a new login meanwhile, which was kept")
        revoked = LoginRevoked(name, current or seen, time.time())
        records.change(self._store, LOGIN + name, partial(_without, revoked), lambda _: revoked)

    def all(self) -> list[Login]:
        return sorted(self._by_fingerprint().values())

    def ids(self) -> dict[str, str]:
        """By name. A login that is revoked and added again has another."""
        return {login.name: hashed[:ID_DIGITS] for hashed, login in self._by_fingerprint().items()}

    def holder(self, key: str) -> Login | None:
        if hmac.compare_digest(given := fingerprint(key), self._owner):
            return Login(OWNER, OWNER)
        return self._by_fingerprint().get(given)

    def _by_fingerprint(self) -> dict[str, Login]:
        found = {}
        for name, value in self._store.records(LOGIN).items():
            role, _, hashed = value.partition(" ")
            if role in (TEACHER, TESTER) and hashed.isascii() and hashed.isalnum():
                found[hashed] = Login(name.removeprefix(LOGIN), role)
            else:
                report_damage(f"the {name}")
        return found


def revoke_again(store: Records, revoked: LoginRevoked) -> bool:
    """For a store that may be older than this event. Returns whether it had the login."""
    old = records.read(store, name := LOGIN + revoked.name)
    return _without(revoked, old) != old and store.swap(name, old, "")


def _without(revoked: LoginRevoked, record: str) -> str:
    """What a revocation leaves of its name's record."""
    return "" if record.partition(" ")[2][:ID_DIGITS] == revoked.login else record


def fingerprint(key: str) -> str:
    """Keys are random and long, so a fast hash is enough."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
