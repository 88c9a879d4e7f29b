"""Tablestore's Python client, which checks the signature of every reply, on the deployed stacks."""

from contextlib import closing

import pytest

from tests.support.vendor import VendorClient
from tests.support.vendor_tour import tour_files, tour_memories, tour_stores, tour_tasks

pytestmark = pytest.mark.servers


def connected(deployed, auth):
    return closing(VendorClient("python", "tablestore-agent-storage", auth, deployed.url, deployed.credentials))


@pytest.mark.parametrize("tour", [tour_memories, tour_tasks, tour_files])
def test_the_client_works_through_the_gateway_with_v4(deployed, tour):
    with connected(deployed, "v4") as client:
        tour(client)


def test_the_client_works_through_the_gateway_with_v2(deployed):
    with connected(deployed, "v2") as client:
        tour_stores(client)
