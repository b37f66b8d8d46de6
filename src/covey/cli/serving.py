"""``covey app``: start the server, and say where it is."""

import sys
import tempfile
import webbrowser
from pathlib import Path
from threading import Thread

from covey.app.server import Server
from covey.app.session import Session
from covey.app.storage import open_path
from covey.cli.compiling import compiling, second_process
from covey.report.staging import scratch
from covey.text import asked_language, in_language, say


def serve(table: str | None, port: int, opens_browser: bool, lang: str) -> None:
    """Serve until Ctrl-C, and then bring the results folder up to date."""
    with second_process("app") as compiler, scratch(Path(tempfile.gettempdir())) as temporary:
        session = Session(temporary, asked_language(lang))
        server = Server(session, port, is_compiling=lambda: compiler.poll() is None)
        if table is not None:
            with compiling():
                session.start_with(open_path(table, lang))
        with in_language(session.language):
            print(say("terminal.serving", address=server.address), flush=True)
        if opens_browser:
            Thread(target=webbrowser.open, args=[server.ticket], daemon=True).start()
        try:
            server.run()
        finally:
            if folder := session.finish():
                with in_language(session.language):
                    print(say("terminal.kept", path=folder), file=sys.stderr)
