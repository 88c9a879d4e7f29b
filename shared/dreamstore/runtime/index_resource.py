"""Creating the index during a deployment, as a CloudFormation custom resource."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import tenacity
import urllib3

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError
from dreamstore.core.faults import describe_fault
from dreamstore.runtime import providers
from dreamstore.runtime.wiring import Wiring

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 5
_LAST_ATTEMPT_SECONDS = 120


def provide_index(event: Mapping[str, Any], wiring: Callable[[], Wiring], deadline: Deadline) -> None:
    """Deleting the resource leaves the index: it goes with its collection, or stays with its owner's endpoint."""
    reason = None
    try:
        if event["RequestType"] != "Delete":
            _ensure(wiring(), deadline)
    except DreamstoreError as error:
        reason = str(error)
    except Exception as error:  # noqa: BLE001  CloudFormation must hear of it, or the deployment hangs.
        reason = describe_fault(error)
    answer = {name: event[name] for name in ("StackId", "RequestId", "LogicalResourceId")}
    answer |= {"PhysicalResourceId": "index", "Status": "FAILED" if reason else "SUCCESS"}
    if reason:
        log.error("The index is not ready: %s", reason)
        answer["Reason"] = reason[:1000]
    retries = urllib3.Retry(4, backoff_factor=1, status_forcelist=(500, 502, 503, 504))
    urllib3.request("PUT", event["ResponseURL"], json=answer, headers={"Content-Type": ""}, retries=retries, timeout=5)


def _ensure(wiring: Wiring, deadline: Deadline) -> None:
    """Refusals are tried again too: a new access policy takes up to a minute to hold."""
    tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(DreamstoreError),
        wait=tenacity.wait_fixed(_PAUSE_SECONDS),
        stop=tenacity.stop_before_delay(deadline.remaining - _LAST_ATTEMPT_SECONDS),
        reraise=True,
    )(providers.opensearch_index, wiring.settings, wiring.embedder.space, create=True)
