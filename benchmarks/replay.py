"""Recall with a language model, whose part is played by the facts that the data's `observation` entries record."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import fmean

from benchmarks import locomo
from benchmarks.calls import Json
from benchmarks.locomo import Conversation
from benchmarks.report import parser_for
from benchmarks.serving import recall_on_own_server


class Script:
    def __init__(self, conversations: Sequence[Conversation]) -> None:
        self._sessions: dict[str, list[locomo.Session]] = {}
        for conversation in conversations:
            for session in conversation.sessions:
                self._sessions.setdefault(session.began.date().isoformat(), []).append(session)

    def answer(self, data: Json) -> Json:
        """A fact is extracted with the batch that shows its first turn. Every fact is new, so none is reconciled."""
        if "messages" not in data:
            return {"actions": []}
        memories = []
        for session in self._sessions.get(data["messages"][0]["said"].split()[-1], []):
            numbers = {
                turn.id: shown["number"]
                for shown in data["messages"]
                for turn in session.turns
                if shown["text"] == f"{turn.speaker}: {turn.text}".strip()
            }
            memories += [
                {"text": fact.text, "sources": [numbers[cited] for cited in fact.turn_ids if cited in numbers]}
                for fact in session.observations
                if fact.turn_ids and fact.turn_ids[0] in numbers
            ]
        return {"memories": memories}


@contextmanager
def scripted_endpoint(script: Script) -> Iterator[str]:
    """The base URL of as much of OpenAI's API as extraction uses."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            content = json.dumps(script.answer(json.loads(request["messages"][-1]["content"])))
            choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
            self.send_response_only(HTTPStatus.OK)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def settings_for(url: str) -> dict[str, str]:
    return {"DREAMSTORE_LLM_PROVIDER": "openai", "DREAMSTORE_LLM_BASE_URL": url, "DREAMSTORE_LLM_MODEL": "replay"}


def run(conversations: Sequence[Conversation]) -> str:
    with scripted_endpoint(Script(conversations)) as url:
        tables = recall_on_own_server(conversations, settings_for(url))
    return f"{tables}\n\nThe observations cite {_cited_share(conversations):.3f} of a question's evidence, on average."


def _cited_share(conversations: Sequence[Conversation]) -> float:
    """The best recall that the facts alone could give."""
    shares = []
    for conversation in conversations:
        cited = {turn for session in conversation.sessions for fact in session.observations for turn in fact.turn_ids}
        shares += [len(question.evidence & cited) / len(question.evidence) for question in conversation.questions]
    return fmean(shares)


if __name__ == "__main__":
    print(run(locomo.read(parser_for("benchmarks.replay", __doc__).parse_args().file)))
