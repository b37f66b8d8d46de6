"""The server in a thread, and requests to it as the page makes them."""

import json
import shutil
from http.client import HTTPConnection
from pathlib import Path
from threading import Thread
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from covey.app import examples
from covey.app.server import Server
from covey.app.session import Session

EXAMPLES = Path(examples.__file__).parent


def customers(name="customers.csv"):
    """A copy of the example in the current folder."""
    return str(shutil.copyfile(EXAMPLES / "customers.en.csv", name))


class Answer(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def error(self):
        return json.loads(self.body).get("error")


def request(address, method="GET", body=None, **headers):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc, timeout=600)
    try:
        connection.request(method, f"{parts.path}?{parts.query}", body, headers)
        answer = connection.getresponse()
        return Answer(answer.status, dict(answer.getheaders()), answer.read())
    finally:
        connection.close()


class Served:
    def __init__(self, temporary):
        self.session = Session(temporary)
        self.server = Server(self.session)
        self.address, self._thread = self.server.address, Thread(target=self.server.run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.server.should_exit = True
        self._thread.join()
        self.session.worker.stop()

    @property
    def work(self):
        return self.session.work

    def at(self, path, **query):
        """An address, with what a page that is up to date adds to it."""
        work, shown = self.work, self.session.shown
        about = {"work": work.folder if work else "", "result": shown.key if shown else ""}
        return f"{self.address}{path}?{urlencode(about | query)}"

    def get(self, path, **query):
        return request(self.at(path, **query))

    def post(self, path, *pairs, **fields):
        return request(self.at(path), "POST", json.dumps([*pairs, *fields.items()]))

    def upload(self, content, name, path="upload", **query):
        return request(self.at(path, name=name, **query), "POST", content)
