"""The spend cap: each call reserves its worst case first, and settles to its real cost after."""

import asyncio
import itertools
from dataclasses import dataclass
from typing import Self

from tui_regress.errors import UserError
from tui_regress.store import charges
from tui_regress.store.runfile import RunFile
from tui_regress.store.writer import Writer
from tui_regress.text.numbers import dollars

# Sums of floats can overshoot a cap that the calls meet exactly.
_ROUNDING_USD = 1e-12


class RunStopped(UserError):
    """No further call may be sent. Whatever was answered is kept, and the run can be resumed."""


@dataclass(slots=True)
class Reservation:
    id: int
    side: int | None
    usd: float | None
    """None when there is no cap to hold."""


class Ledger:
    def __init__(self, cap_usd: float | None = None, writer: Writer | None = None):
        self.cap_usd = cap_usd
        self.spent_usd = 0.0
        """A call whose cost is unknown counts as its worst case."""
        self.overruns = 0
        """Calls that cost more than was reserved for them."""
        self._writer = writer
        self._ids = itertools.count(1)
        self._held: dict[int, float] = {}
        self._settled = asyncio.Event()

    @classmethod
    def of_run(cls, run: RunFile, writer: Writer, cap_usd: float | None) -> Self:
        """A ledger that is kept in the run file, and starts from what the run has spent."""
        ledger = cls(cap_usd, writer)
        ledger.spent_usd = charges.committed_usd(run)
        ledger._ids = itertools.count(charges.last_id(run) + 1)
        return ledger

    def has_room(self, usd: float) -> bool:
        committed = self.spent_usd + sum(self._held.values())
        return self.cap_usd is None or committed + usd <= self.cap_usd + _ROUNDING_USD

    def cap_reached(self, usd: float) -> RunStopped:
        return RunStopped(
            f"the spend cap of {dollars(self.cap_usd)} was reached: {dollars(self.spent_usd)} is "
            f"spent, and the next call could cost {dollars(usd)}; resume with a higher --max-spend"
        )

    async def wait_for_room(self, usd: float) -> None:
        """Calls in flight usually settle for less than they reserved, which makes room."""
        while not self.has_room(usd):
            if not self._held:
                raise self.cap_reached(usd)
            self._settled.clear()
            await self._settled.wait()

    def hold(self, side: int | None, usd: float | None) -> Reservation:
        reservation = Reservation(next(self._ids), side, usd)
        if usd is not None:
            self._held[reservation.id] = usd
        return reservation

    async def record(self, reservation: Reservation) -> None:
        """Put a reservation on disk before its call is sent, so that a kill cannot forget it."""
        if self._writer and reservation.usd is not None:
            row = (reservation.id, reservation.side, reservation.usd)
            await self._writer.write(lambda run: charges.reserve(run, *row))

    def settle(self, reservation: Reservation, cost_usd: float | None) -> None:
        reserved = self._held.pop(reservation.id, None)
        self.spent_usd += (reserved or 0.0) if cost_usd is None else cost_usd
        if reserved is not None and cost_usd is not None:
            self.overruns += cost_usd > reserved + _ROUNDING_USD
        self._settled.set()
        if self._writer:
            row = (reservation.id, reservation.side, reservation.usd, cost_usd)
            self._writer.post(lambda run: charges.settle(run, *row))
