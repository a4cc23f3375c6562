"""The values that a run's steps see, and where what they assign goes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from runs.engine.checkpoints import Frame, Position, Stack
from runs.engine.stops import Failed
from runs.language.values import Value
from variables.masking import Masker
from variables.records import Definition, Persistence

TO_STORE, ROOT = 0, 1


def packed(value: Value | None) -> tuple[object, ...] | None:
    """A value as a checkpoint holds it. None hides whatever an outer scope has."""
    return None if value is None else tuple(value)


def unpacked(held: Any) -> Value:
    return Value(*held)


def place(slot: str) -> tuple[int, str]:
    """A slot is a key in the scope at one depth."""
    depth, _, key = slot.partition(" ")
    return int(depth), key


class Memory(Mapping[str, Value]):
    def __init__(
        self, position: Position, start: Mapping[str, Value], definitions: Mapping[str, Definition], mask: Masker
    ) -> None:
        self._written = position.written
        self.scopes = Stack(position.scopes, depth=ROOT + 1)
        # What has been looked up since someone last cleared this.
        self.read: dict[str, Value] = {}
        self._start = start
        self._definitions = definitions
        self._secrets = {key for key, definition in definitions.items() if definition.secret}
        self._mask = mask
        self._job = ROOT
        self._guard_all()

    def _guard_all(self) -> None:
        for scope in self.scopes.frames:
            for key, held in scope.items():
                if held:
                    self.guarded(key, unpacked(held))

    def __getitem__(self, key: str) -> Value:
        for scope in reversed(self._open):
            if key in scope:
                if scope[key] is None:
                    raise KeyError(key)
                value = self.guarded(key, unpacked(scope[key]))
                break
        else:
            value = self._start[key]
        self.read[key] = value
        return value

    def __iter__(self) -> Iterator[str]:
        return (key for key in set(self._start).union(*self._open) if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def _open(self) -> list[Frame]:
        return self.scopes.frames[: self.scopes.depth]

    def guarded(self, key: str, value: Value) -> Value:
        """The value, marked as secret if its variable is, and from then on masked in the journal."""
        if not (value.secret or key in self._secrets):
            return value
        # Text that a secret was put into is masked by that secret, and a loop may make such texts without end.
        if key in self._secrets or not self._mask.finds(value.text):
            self._mask.add(value.text)
        return value._replace(secret=True)

    def bindings(self, values: Mapping[str, Value | None]) -> Frame:
        return {key: packed(value and self.guarded(key, value)) for key, value in values.items()}

    @contextmanager
    def calling(self, bindings: Frame) -> Iterator[None]:
        """A called job's scope. `bindings` is empty where the call had begun before."""
        caller = self._job
        with self.scopes as scope:
            scope.update(bindings)
            self._job = self.scopes.depth - 1
            try:
                yield
            finally:
                self._job = caller

    def assign(
        self, key: str, value: Value | None, *, root: bool = False, storable: bool = True, increment: bool = False
    ) -> None:
        held, scopes = self.bindings({key: value})[key], self._open
        home = self._home(key, value, root, storable)
        for depth in range(home, len(scopes)):
            if depth == home or key in scopes[depth]:
                scopes[depth][key] = held
                slot = f"{depth} {key}"
                self._written[slot] = not increment or self._written.get(slot, False)

    def _home(self, key: str, value: Value | None, root: bool, storable: bool) -> int:
        for loop in range(self.scopes.depth - 1, self._job, -1):
            if key in self.scopes.frames[loop]:
                return loop
        definition = self._definitions.get(key)
        if not (storable and definition and definition.persistence != Persistence.NON_PERSISTENT):
            return ROOT if root else self._job
        if value and value.secret and not definition.secret:
            raise Failed(f"The value holds a secret, so it cannot be stored in {key}. Mark {key} secret.")
        return TO_STORE

    def rebound(self, key: str, depth: int) -> bool:
        """Whether a call or a loop inside the scope at this depth has given the key a value of its own."""
        return any(key in scope for scope in self._open[depth:])

    def assigned(self) -> dict[str, str]:
        """The texts that the run has assigned or bound so far, without secrets."""
        latest = {key: held for scope in self._open for key, held in scope.items()}
        return {key: value.text for key, held in latest.items() if held and not (value := unpacked(held)).secret}

    def snapshot(self) -> Frame:
        scopes = [dict(scope) for scope in self.scopes.frames]
        return {"scopes": scopes, "written": dict(self._written)}

    def restore(self, snapshot: Frame) -> None:
        self.scopes.frames[:] = snapshot["scopes"]
        self._written.clear()
        self._written.update(snapshot["written"])
        self._guard_all()
