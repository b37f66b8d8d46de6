"""The server, which listens on this machine alone."""

import asyncio
import secrets
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import current_thread, main_thread
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from covey.app.examples import rehearse
from covey.app.guard import Guard
from covey.app.jobs import Cancelled
from covey.app.routes import routes
from covey.app.session import Session
from covey.text import InputError, say


class Server(uvicorn.Server):
    """It has its `address` at once. Once another process `is_compiling` no more, it loads what a run needs."""

    def __init__(
        self, session: Session, port: int = 0, is_compiling: Callable[[], bool] | None = None
    ) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(say("app.port", port=port)) from error
        token, root = secrets.token_urlsafe(24), f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        guard = Guard(Starlette(routes=[Mount(f"/{token}", routes=routes(session))]), token)
        self.address, self.ticket = f"{root}/{token}/", f"{root}/{guard.ticket}"
        self._session, self._is_compiling = session, is_compiling
        quiet: dict[str, Any] = {"log_level": "error", "access_log": False, "timeout_graceful_shutdown": 2}
        super().__init__(uvicorn.Config(guard, lifespan="off", ws="none", proxy_headers=False, **quiet))

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        if (
            sys.platform != "win32"
            and current_thread() is main_thread()
            and callable(signal.getsignal(signal.SIGHUP))
        ):
            signal.signal(signal.SIGHUP, self.handle_exit)  # an exit within a request would end only that
        with suppress(KeyboardInterrupt):
            super().run([self._socket])

    async def main_loop(self) -> None:
        rehearsal = asyncio.ensure_future(self._rehearse())
        await super().main_loop()
        rehearsal.cancel()
        self._session.worker.cancel()

    async def _rehearse(self) -> None:
        while self._is_compiling and not self._session.shown:
            await asyncio.sleep(0.2)
            with suppress(Cancelled):
                if not self._is_compiling() and not self._session.worker.jobs:
                    return await self._session.worker.run(rehearse)
