"""The server answers its owner alone: on this machine, with the token, and from its own pages."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from covey.text import say

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # a tunnel may have another port
_HEADERS = {
    # Plotly sets styles inline, and saves a figure through a blob.
    "content-security-policy": "default-src 'none'; script-src 'self'; connect-src 'self'; form-action 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data: blob:; base-uri 'none'; frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """It lets through only requests under the path of the `token`.

    A cookie would go to every port of this machine. And since other users can read the command that starts a
    browser, that has a `ticket` instead, which leads to the token once.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self.ticket, self._is_used = secrets.token_urlsafe(16), False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._answering(scope)(scope, receive, send_guarded)

    def _answering(self, scope: Scope) -> ASGIApp:
        headers, first = (
            Headers(scope=scope),
            scope["path"].lstrip("/").partition("/")[0].encode(errors="replace"),
        )
        host = headers.get("host", "")
        if _LOOPBACK.fullmatch(host) and headers.get("origin") in (None, f"http://{host}"):
            if secrets.compare_digest(first, self._token.encode()):
                return self._app
            if not self._is_used and secrets.compare_digest(first, self.ticket.encode()):
                self._is_used = True
                return RedirectResponse(f"/{self._token}/")
        return PlainTextResponse(say("app.forbidden"), 403)
