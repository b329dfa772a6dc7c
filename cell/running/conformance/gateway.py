"""What is asked of a gateway. The examiner stands in for long-term memory, and for a user."""

import ipaddress
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec
import psutil

from cell.running import client
from cell.running.conformance.examiner import Check, Examiner, demand
from cell.running.supervisor import Supervisor
from cell_protocol.bus import Delivery
from cell_protocol.errors import CellError
from cell_protocol.messages.lexicon import Entry, Feedback, Lexicon, ListLexicon, SpeechPrototype

T = TypeVar("T")

EXPECTED = ("examiner",)
"""The members without which it must not say `idle`."""


class Listed(msgspec.Struct):
    id: str


class Listing(msgspec.Struct):
    entries: list[Listed]


class State(msgspec.Struct):
    idle: bool
    lost: int


def entry(rank: int, accepted: bool) -> Entry:
    speech = SpeechPrototype(source="talk.wav", start=rank, end=rank + 0.5, radius=0.3)
    return Entry(
        id=f"e{rank}", rank=rank, phonemes=["AA"], mi=0.5, channel=None, speech=speech, visual=None, accepted=accepted
    )


class GatewayExaminer(Examiner):
    def __init__(self, supervisor: Supervisor, port: int, patience: float) -> None:
        super().__init__(supervisor, "gateway", [ListLexicon, Feedback], [Lexicon.topic], patience)
        self.port = port
        self.lexicon = Lexicon(method="cell", entries=[entry(1, True), entry(2, False), entry(3, False)])
        self.feedback: list[tuple[str, str]] = []

    def checks(self) -> tuple[list[Check], list[Check]]:
        return [self.answers_on_its_port], [
            self.listens_on_loopback_only,
            self.lists_the_accepted_entries,
            self.follows_the_lexicon,
            self.passes_feedback_on,
            self.says_when_all_is_idle_and_what_was_lost,
            self.keeps_other_sites_out,
        ]

    def note(self, delivery: Delivery) -> None:
        question = delivery.message
        assert isinstance(question, ListLexicon | Feedback)
        if isinstance(question, Feedback):
            self.feedback.append((question.action, question.target))
        self.bus.publish(msgspec.structs.replace(self.lexicon, request=question.request))

    def answers_on_its_port(self) -> None:
        self.wait(lambda: self._request("/status")[0], f"nothing answered on `gateway.port`, {self.port},")

    def listens_on_loopback_only(self) -> None:
        root = psutil.Process(self.supervisor.processes[self.name].child.pid)
        for process in (root, *root.children(recursive=True)):
            for host in (one.laddr[0] for one in process.net_connections() if one.status == psutil.CONN_LISTEN):
                demand(ipaddress.ip_address(host).is_loopback, f"it listens on {host}, which nobody asked for")

    def lists_the_accepted_entries(self) -> None:
        for path, expected in (("/lexicon", ["e1"]), ("/lexicon?top=2", ["e1", "e2"])):
            demand((given := self._listed(path)) == expected, f"GET {path} listed {given}, not {expected}")

    def follows_the_lexicon(self) -> None:
        self.lexicon.entries = [entry(4, True)]
        self.bus.publish(self.lexicon)
        self.wait(lambda: self._listed("/lexicon") == ["e4"], "GET /lexicon did not show a new lexicon")

    def passes_feedback_on(self) -> None:
        status, _ = self._request("/lexicon/e4/confirm", "POST")
        demand(("confirm", "e4") in self.feedback, f"POST /lexicon/e4/confirm published no feedback (status {status})")

    def says_when_all_is_idle_and_what_was_lost(self) -> None:
        self.bus.health.state, self.bus.health.lost = "playing", 3
        self.bus.beat()
        self.wait(lambda: self._get("/status", State).lost >= 3, "GET /status did not count a heartbeat's `lost`")
        idle = self._get("/status", State).idle
        self.bus.health.state = "ready"
        self.bus.beat()
        demand(not idle, "GET /status said `idle` while a member was `playing`")
        self.wait(lambda: self._get("/status", State).idle, "GET /status did not say `idle` once all were `ready`")

    def keeps_other_sites_out(self) -> None:
        for header, value in (("Host", "other.example"), ("Origin", "http://other.example")):
            for method, path in (("GET", "/lexicon"), ("POST", "/lexicon/e4/reject")):
                status, _ = self._request(path, method, **{header: value})
                demand(status == 403, f"{method} {path} with `{header}: {value}` got status {status}, not 403")

    def _listed(self, path: str) -> list[str]:
        return [listed.id for listed in self._get(path, Listing).entries]

    def _get(self, path: str, kind: type[T]) -> T:
        status, body = self._request(path)
        demand(status == 200, f"GET {path} got status {status}")
        try:
            return msgspec.json.decode(body, type=kind)
        except msgspec.DecodeError as error:
            raise CellError(f"the answer to GET {path} is not as docs/http-api.md says: {error}") from error

    def _request(self, path: str, method: str = "GET", **headers: str) -> tuple[int, bytes]:
        """On a thread, since it may ask the bus before it answers."""
        with ThreadPoolExecutor(1) as thread:
            answer = thread.submit(client.request, self.port, path, self.patience, method, **headers)
            self.wait(answer.done, f"it did not answer {method} {path}")
        return answer.result()
