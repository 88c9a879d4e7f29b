"""Short ways for a test to call the API, whatever serves it."""

import json

STORE = "notes"


def scope(tenant="t1", agent="helper", run="r1", app="app"):
    return {"appId": app, "tenantId": tenant, "agentId": agent, "runId": run}


def everywhere(tenant="t1"):
    return scope(tenant, "*", "*")


def said(content, role="user", **fields):
    return {"role": role, "content": content, **fields}


class ApiError(Exception):
    def __init__(self, status, body):
        super().__init__(f"{status} {body}")
        self.status, self.code, self.message = status, body["code"], body["message"]


class Api:
    def __init__(self, post, key):
        """`post(path, headers, body)` returns the status and the decoded reply."""
        self.post = post
        self.key = key

    def using(self, key):
        return Api(self.post, key)

    def call(self, operation, /, **fields):
        if operation != "ListMemoryStores":
            fields.setdefault("memoryStoreName", STORE)
        status, body = self.post(f"/{operation}", {"authorization": f"Bearer {self.key}"}, json.dumps(fields).encode())
        if status != 200:
            raise ApiError(status, body)
        return body

    def refused(self, operation, /, **fields):
        try:
            reply = self.call(operation, **fields)
        except ApiError as error:
            return error
        raise AssertionError(f"{operation} was accepted: {reply}")

    def pages(self, operation, listed, /, **fields):
        """All the entries of a listing."""
        entries = []
        while True:
            page = self.call(operation, **fields)
            entries += page.get("session", page)[listed]
            if "nextToken" not in page:
                return entries
            fields["nextToken"] = page["nextToken"]

    def add(self, *messages, **fields):
        """A string is a user's message. Waits for extraction, unless `sync=False`."""
        messages = [said(message) if isinstance(message, str) else message for message in messages]
        return self.call("AddMemories", **{"scope": scope(), "messages": messages, "sync": True} | fields)

    def search(self, query, **fields):
        return self.call("SearchMemories", **{"scope": everywhere(), "query": query} | fields)

    def found(self, query, **fields):
        return [hit["unit"]["text"] for hit in self.search(query, **fields)["results"]]

    def memories(self, **fields):
        return self.pages("ListMemories", "memories", **{"scope": everywhere()} | fields)

    def texts(self, **fields):
        return [memory["text"] for memory in self.memories(**fields)]

    def task(self, written):
        return self.call("GetMemoryTask", requestId=written["requestId"])["task"]
