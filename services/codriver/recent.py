"""A small cache for what is worked out from records that never change, and cannot be hashed."""

from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """It holds at least the last `size` entries. Any thread may use it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._new: dict[object, Value] = {}
        self._old: dict[object, Value] = {}

    def get(self, key: object) -> Value | None:
        return self._new.get(key) or self._old.get(key)

    def put(self, key: object, value: Value) -> Value:
        """If the key is an object's id, the value must hold that object, to keep the id its own."""
        if len(self._new) >= self._size:
            self._old, self._new = self._new, {}
        self._new[key] = value
        return value
