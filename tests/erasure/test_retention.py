"""Data that has outlived its time goes within the hour, from the table and from the index."""

import pytest

from dreamstore.features.erasure import retention
from tests.erasure.erasing import DEBT, live_a_little, rows_with, thinking_service
from tests.support.api import everywhere, said, scope
from tests.support.faults import Ledger, around, down, sqlite_only

HOUR, DAY = 3600, 86400


def messages(service):
    return [message["content"] for message in service.pages("ListMemoryStoreMessages", "messages", scope=scope())]


def test_messages_and_memories_each_have_their_own_time(service):
    service.call("UpdateMemoryStore", messageTtlDays=2, memoryTtlDays=5)
    ledger = Ledger(service)
    service.add(said(DEBT, messageId="m1", timestamp="2001-01-01T00:00:00Z"))
    service.advance(2 * DAY - HOUR)
    service.add("My bike is green.")
    assert messages(service) == [DEBT, "My bike is green."]

    service.advance(HOUR + 1)
    assert (messages(service), len(service.texts())) == (["My bike is green."], 2)
    assert "Bramwell" not in repr(service.search("Bramwell", includeEvidence=True)["evidence"])
    assert len(ledger.documents()) == 3

    service.advance(3 * DAY)
    assert service.texts() == service.found("Bramwell") == ["My bike is green."]
    assert (rows_with(ledger, "Bramwell"), len(ledger.documents())) == ([], 1)
    assert "seen" not in ledger.kinds()


@sqlite_only
def test_a_changed_time_applies_to_what_is_stored_and_zero_lifts_it(service):
    service.call("UpdateMemoryStore", memoryTtlDays=30)
    service.add(DEBT)
    service.advance(10 * DAY)
    service.add("My bike is green.")

    assert service.call("UpdateMemoryStore", memoryTtlDays=7)["memoryTtlDays"] == 7
    service.advance(1)
    assert service.texts() == ["My bike is green."]

    assert "memoryTtlDays" not in service.call("UpdateMemoryStore", memoryTtlDays=0)
    service.advance(400 * DAY)
    assert service.texts() == ["My bike is green."]


@sqlite_only
def test_an_expired_memory_takes_its_history_its_evidence_and_what_dreams_wrote(make_service):
    service, model = thinking_service(make_service)
    ledger = Ledger(service)
    live_a_little(service, model)
    service.call("UpdateMemoryStore", memoryTtlDays=1)

    service.advance(DAY + 1)

    assert {row.split()[0] for row in rows_with(ledger, "Bramwell")} == {"msg"}
    assert ledger.documents() == []


def test_tasks_and_audit_records_expire_by_the_settings(make_service):
    service = make_service(task_retention_days=3, audit_retention_days=5)

    def audited():
        found = service.pages("ListMemoryStoreRequests", "requests", scope={"appId": "*"}, operation="AddMemories")
        return len(found)

    old = [service.add(DEBT, scope=scope(tenant)) for tenant in ("t1", "t10", "t2")]
    service.advance(3 * DAY + 1)
    new = service.add("My bike is green.")
    assert {service.refused("GetMemoryTask", requestId=each["requestId"]).status for each in old} == {404}
    assert audited() == 4

    service.advance(2 * DAY)
    assert (audited(), service.task(new)["status"], len(service.texts())) == (1, "completed", 2)


@sqlite_only
def test_a_task_that_has_not_ended_does_not_expire(make_service):
    service = make_service(task_retention_days=1)
    start = service.wiring.workflows.start
    with down(service.wiring.workflows, "start"):
        queued = service.add(DEBT, sync=False)

    with around(service.wiring.workflows, "start", lambda _, job: job.workflow == "ingest" or start(job)):
        service.advance(2 * DAY)

    assert service.task(queued)["status"] == "queued"


@sqlite_only
def test_a_round_goes_on_across_stage_calls(make_service, monkeypatch):
    class OneStep:
        """A deadline whose shifts have time for two looks at the clock."""

        def __init__(self):
            self.looks = 0

        @property
        def remaining(self):
            self.looks += 1
            return self.looks < 3

    service = make_service(audit_retention_days=1)
    service.call("UpdateMemoryStore", messageTtlDays=1, memoryTtlDays=1)
    ledger = Ledger(service)
    for tenant in ("t1", "t2", "t3"):
        for shelf in "AB":
            service.add(*(f"Locker {shelf}{n} holds marzipan." for n in range(20)), scope=scope(tenant))
    at_most = retention.Deadline.at_most
    monkeypatch.setattr(retention, "STAGE_SECONDS", 0)
    monkeypatch.setattr(
        retention.Deadline, "at_most", lambda self, seconds: at_most(self, seconds) if seconds else OneStep()
    )

    service.advance(DAY + 1)

    assert rows_with(ledger, "marzipan") == ledger.documents() == []
    assert "audit" not in ledger.kinds()


@sqlite_only
def test_a_round_does_not_read_a_tenant_in_which_nothing_is_due(service):
    service.call("UpdateMemoryStore", messageTtlDays=9, memoryTtlDays=9)
    service.add(DEBT)
    service.advance(HOUR)
    read = []

    with around(service.wiring.db.table, "query", lambda query, rows, limit: read.append(rows) or query(rows, limit)):
        service.advance(HOUR)

    assert {rows.partition.split("\x01")[0] for rows in read} == {"directory"}
    assert service.texts(scope=everywhere()) == [DEBT]


@sqlite_only
@pytest.mark.parametrize("days", [-1, 36501, 1.5, "7"])
def test_a_time_that_is_no_number_of_days_is_refused(service, days):
    assert "messageTtlDays" in service.refused("UpdateMemoryStore", messageTtlDays=days).message
