"""What a server holds: the work, what has been made of its result, and the thread that does the jobs."""

import asyncio
import gc
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from covey.app.jobs import Cancelled, Worker
from covey.app.shown import Shown
from covey.app.storage import keep
from covey.app.work import Stamp, Work, stamp_of
from covey.report.folders import WORK
from covey.text import InputError, Message, say
from covey.text.mistakes import MISTAKES

_IDLE_SECONDS = 3  # after which the results folder is brought up to date


class Session:
    """It keeps `temporary` files in that folder. `lang` is the language that the user has chosen, if any."""

    def __init__(self, temporary: Path, lang: str | None = None) -> None:
        self.temporary, self.lang, self.worker = temporary, lang, Worker()
        self.work: Work | None = None
        self.shown: Shown | None = None
        self._turn = asyncio.Lock()  # so that each action starts from the work that the last one gave
        self._kept: Stamp = None  # of the history, by which another server on it shows
        self._saving: asyncio.Future[None] | None = None

    @property
    def language(self) -> str | None:
        return self.lang or (self.work.language if self.work else None)

    def start_with(self, work: Work) -> None:
        self._take(work, self._shown(work))

    async def change(self, action: Callable[[], Work], label: Message, opens: bool = False) -> None:
        """Go on to the work that an action gives, once it is drawn and, unless it only `opens`, kept."""

        def job() -> tuple[Work, Shown | None]:
            return (work := action()), self._shown(work)

        try:
            async with self._turn:
                work, shown = await self.worker.run(job, label)
                if work is not self.work and not opens:
                    if stamp_of(work.folder / WORK) not in (self._kept, None):
                        raise InputError(say("app.other_server"))
                    keep(work)
                if work is not self.work:
                    self._take(work, shown)
        finally:
            if self._saving:
                self._saving.cancel()
            self._saving = asyncio.ensure_future(self._save_when_idle())

    async def refresh(self) -> None:
        """Read the table again if its file has changed. One that is gone or half written is left for later."""
        if (work := self.work) and stamp_of(work.table) not in (work.stamp, None) and not self._turn.locked():
            with suppress(Cancelled, *MISTAKES):
                await self.change(work.resume, Message("job.reading"))

    async def speak(self, lang: str) -> None:
        """Word the page and the results in a language."""

        def action() -> Work:
            assert self.work
            return self.work.speaking(lang).go_to(self.work.at)

        if self.work:
            await self.change(action, Message("job.speaking"), opens=not self._kept)
        self.lang = lang

    async def save(self) -> None:
        """Write the result's files."""
        if self.shown and not self.shown.saved:
            await self.worker.run(self.shown.save, Message("job.saving"))

    def finish(self) -> Path | None:
        """Once the server has stopped, bring the results folder up to date. It is returned if there is one."""
        self.worker.stop()
        if self.shown and self._saving:
            self.shown.save()
            if self.shown.refusal:
                raise InputError(self.shown.refusal)
        return self.work.folder if self.work and self.work.folder.exists() else None

    def _take(self, work: Work, shown: Shown | None) -> None:
        self.work, self.shown, self._kept = work, shown, stamp_of(work.folder / WORK)

    def _shown(self, work: Work) -> Shown | None:
        if self.shown and self.shown.result is work.result:
            return self.shown
        return Shown(work.result, work.folder, self.temporary) if work.result else None

    async def _save_when_idle(self) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        with suppress(Cancelled, *MISTAKES):
            if self.shown:
                await self.worker.run(self.shown.save)
            await self.worker.run(gc.collect)  # the command seldom collects, and a result holds cycles
