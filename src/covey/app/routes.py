"""The addresses. A page is asked for with GET. A form is posted, and answered with the next page or an error."""

import logging
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from plotly.offline import get_plotlyjs
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from covey.app import pages, storage
from covey.app.actions import ACTIONS, EDITS, Form
from covey.app.examples import examples
from covey.app.jobs import Cancelled
from covey.app.rendering import render, without_flags
from covey.app.session import Session
from covey.app.shown import Shown
from covey.app.work import Work
from covey.engine.memory import require
from covey.text import Message, asked_language, in_language, say
from covey.text.mistakes import MISTAKES, explained

Handler = Callable[[Session, Request], Awaitable[Response]]


class OutOfDate(Exception):
    """A request came from a page that shows other work."""


def routes(session: Session) -> list[Route]:
    def route(method: str, path: str, handler: Handler) -> Route:
        async def answer(request: Request) -> Response:
            with in_language(_language_of(session, request)):
                try:
                    return await handler(session, request)
                except (Cancelled, ClientDisconnect):
                    return JSONResponse({}, 409)
                except OutOfDate:
                    return JSONResponse({"error": say("app.out_of_date")}, 409)
                except MISTAKES as mistake:
                    return JSONResponse({"error": without_flags(explained(mistake))}, 422)
                except HTTPException:
                    raise
                except Exception:
                    logging.getLogger("covey").exception(request.url.path.rpartition("/")[2])
                    return JSONResponse({"error": say("app.fault")}, 500)

        return Route(path, answer, methods=[method])

    return [
        route("GET", "/static/{name}", _static),
        route("GET", "/progress", _progress),
        route("GET", "/evidence", _evidence),
        route("GET", "/download/{name}", _download),
        route("GET", "/", _page),
        route("GET", "/{name}", _page),
        route("POST", "/upload", _upload),
        route("POST", "/open", _open),
        route("POST", "/label", _label),
        route("POST", "/save", _save),
        route("POST", "/language", _language),
        route("POST", "/cancel", _cancel),
        route("POST", "/{name}", _act),
    ]


def _language_of(session: Session, request: Request) -> str | None:
    return session.language or _preferred(request)


def _preferred(request: Request) -> str | None:
    """Chinese, if the browser prefers it."""
    return "zh" if request.headers.get("accept-language", "").startswith("zh") else None


async def _page(session: Session, request: Request) -> Response:
    await session.refresh()
    if (work := session.work) and not work.result and work.lang == "auto" and (lang := _preferred(request)):
        with suppress(Cancelled, *MISTAKES):  # the command opened the table, and knew no browser
            await session.speak(lang)
    if (name := request.path_params.get("name")) not in pages.available(session):
        return RedirectResponse(pages.latest(session))
    with in_language(_language_of(session, request)):  # which may just have changed
        return HTMLResponse(await run_in_threadpool(pages.page, name, session, request.query_params))


async def _static(_: Session, request: Request) -> Response:
    if (name := request.path_params["name"]) not in ("plotly.js", "covey.js", "covey.css"):
        raise HTTPException(404)
    text = get_plotlyjs() if name == "plotly.js" else render(name)
    return Response(text, media_type="text/css" if name == "covey.css" else "text/javascript")


async def _progress(session: Session, _: Request) -> Response:
    if not (job := next((job for job in session.worker.jobs if job.label), None)):
        return JSONResponse({})
    bar = job.bar if job.bar and not job.bar.is_over else None
    step = {"step": str(bar.label), "share": bar.done / max(bar.total, 1)} if bar else {}
    return JSONResponse({"job": str(job.label), **step})


async def _cancel(session: Session, _: Request) -> Response:
    session.worker.cancel()
    return JSONResponse({})


async def _form(request: Request) -> Form:
    try:
        return Form([(str(name), str(value)) for name, value in await request.json()])
    except (ValueError, TypeError):
        raise HTTPException(400) from None


async def _act(session: Session, request: Request) -> Response:
    name, form = request.path_params["name"], await _form(request)
    if not (action := (ACTIONS | EDITS).get(name)):
        raise HTTPException(404)

    def act() -> Work:
        if name in EDITS:
            _shown(session, request)
        if not session.work or request.query_params.get("work") != str(session.work.folder):
            raise OutOfDate
        return action.act(session.work, form)

    await session.refresh()
    before = session.shown
    await session.change(act, Message(f"job.{action.job}"))
    if name in ("undo", "redo"):  # to where the change shows
        is_other = session.shown and session.shown is not before
        return JSONResponse({"page": "clusters" if is_other else "columns"})
    return JSONResponse({"page": action.page})


def _shown(session: Session, request: Request) -> Shown:
    """The result, if it is the one that the page showed. Another tab may have gone on."""
    if not session.shown or request.query_params.get("result") != session.shown.key:
        raise OutOfDate
    return session.shown


async def _evidence(session: Session, request: Request) -> Response:
    return HTMLResponse(await session.worker.run(_shown(session, request).evidence))


async def _language(session: Session, request: Request) -> Response:
    await session.speak(asked_language((await _form(request)).get("lang")) or "en")
    return JSONResponse({})


async def _open(session: Session, request: Request) -> Response:
    """An example, or work from the list."""
    form, lang = await _form(request), _lang(session, request)
    if example := {one.key: one for one in examples()}.get(form.get("example", "")):
        return await _opened(session, lambda: storage.open_copy(example.file, example.name, lang))
    if (folder := form.get("folder", "")) in map(str, storage.earlier_work()):
        return await _opened(session, lambda: storage.open_path(folder, lang))
    raise OutOfDate


async def _upload(session: Session, request: Request) -> Response:
    async with _received(session, request) as file:
        return await _opened(session, lambda: storage.open_copy(file, file.name, _lang(session, request)))


def _lang(session: Session, request: Request) -> str:
    return session.lang or _preferred(request) or "auto"


async def _opened(session: Session, opening: Callable[[], Work]) -> Response:
    with suppress(*MISTAKES):  # its history is kept in any case
        await session.save()
    await session.change(opening, Message("job.reading"), opens=True)
    return JSONResponse({"page": pages.latest(session)})


@asynccontextmanager
async def _received(session: Session, request: Request) -> AsyncIterator[Path]:
    """The body of a request as a temporary file, if a table of its size can be read."""
    if not (size := request.headers.get("content-length", "")).isdecimal():
        raise HTTPException(411)
    require(2 * int(size), "memory.reading")
    folder = Path(tempfile.mkdtemp(dir=session.temporary))
    try:
        with (file := folder / storage.file_name(request.query_params.get("name", ""))).open("wb") as stream:
            async for chunk in request.stream():
                stream.write(chunk)
        yield file
    finally:
        shutil.rmtree(folder, ignore_errors=True)


async def _label(session: Session, request: Request) -> Response:
    shown, query = _shown(session, request), request.query_params
    async with _received(session, request) as file:
        reading = {name: query[name] for name in ("as_of", "sheet") if query.get(name)}
        job = Message("progress.labelling")
        shown.new_rows = await session.worker.run(lambda: shown.label(file, "force" in query, **reading), job)
    return JSONResponse({})


async def _save(session: Session, _: Request) -> Response:
    await session.save()
    return JSONResponse({})


async def _download(session: Session, request: Request) -> Response:
    """If the file cannot be had, the page of files says why."""
    with suppress(OutOfDate, Cancelled, *MISTAKES):
        shown, name = _shown(session, request), request.path_params["name"]
        if name == "labelled" and shown.new_rows:
            return FileResponse(shown.new_rows.file, filename=shown.new_rows.name)
        if name not in pages.FILES:
            raise HTTPException(404)
        return FileResponse(await session.worker.run(shown.save, Message("job.saving")) / name, filename=name)
    return RedirectResponse("../files")
