"""A language model that says what a test tells it to: `make_service(parts={"language_model": ScriptedModel()})`."""

import json
from collections import defaultdict, deque

from dreamstore.ports.models import Completion

EXTRACT = "ExtractMemories"
DECIDE = "DecideMemoryActions"


def memory(text, *sources, **fields):
    """An extracted memory. It cites the first message, unless it is given the numbers of others."""
    return {"text": text, "sources": list(sources or [1]), **fields}


def action(name, *targets, new=1, **fields):
    return {"new": new, "action": name, "targets": list(targets), **fields}


def cut_off(text='{"memories": [{"text": "'):
    return Completion(text, 100, 10, cut_off=True)


def _repeat_users(data):
    said = [message for message in data["messages"] if message["role"] == "user"]
    return {"memories": [memory(message["text"], message["number"]) for message in said]}


class ScriptedModel:
    """Unscripted, it extracts each of the user's messages as it stands, and adds every new memory.

    A reply is a dict, raw text, a `Completion`, an exception to raise, or a function from the prompt's data to one.
    """

    def __init__(self):
        self.prompts = []
        self.defaults = {EXTRACT: _repeat_users, DECIDE: {"actions": []}}
        self._replies = defaultdict(deque)

    def script(self, name, *replies):
        """Queue the next replies to the question of this name."""
        self._replies[name].extend(replies)
        return self

    def extracts(self, *memories):
        return self.script(EXTRACT, {"memories": [memory(m) if isinstance(m, str) else m for m in memories]})

    def decides(self, *actions):
        return self.script(DECIDE, {"actions": list(actions)})

    def asked(self, name):
        """The data of each prompt of this name so far."""
        return [json.loads(prompt.data) for prompt in self.prompts if prompt.name == name]

    def complete(self, prompt, _deadline):
        self.prompts.append(prompt)
        queued = self._replies[prompt.name]
        reply = queued.popleft() if queued else self.defaults[prompt.name]
        if callable(reply):
            reply = reply(json.loads(prompt.data))
        if isinstance(reply, BaseException):
            raise reply
        if isinstance(reply, Completion):
            return reply
        return Completion(reply if isinstance(reply, str) else json.dumps(reply), input_tokens=100, output_tokens=10)
