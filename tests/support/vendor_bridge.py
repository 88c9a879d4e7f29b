"""Runs in the vendor's environment. The first line of input makes a client, and each later one is a call."""

import json
import re
import sys


def agent_storage(given):
    from tablestore_agent_storage import AgentStorageClient
    from tablestore_agent_storage.errors import OTSServiceError

    signing = {"access_key_id": given["accessKeyId"], "access_key_secret": given["accessKeySecret"]}
    auth = {"key": {"api_key": given["apiKey"]}, "v2": signing, "v4": signing | {"region": "eu-west-1"}}[given["auth"]]
    client = AgentStorageClient(ots_endpoint=given["endpoint"], ots_instance_name=given["instance"], **auth)
    return client, OTSServiceError


def tablestore(given):
    # Once loaded, this optional C++ codec connects a socket to an address outside. Memory calls are JSON and need none.
    sys.modules["tablestore.ots_sdk"] = None
    from tablestore import OTSClient, OTSServiceError

    region = {"region": "eu-west-1"} if given["auth"] == "v4" else {}
    client = OTSClient(given["endpoint"], given["accessKeyId"], given["accessKeySecret"], given["instance"], **region)
    return client, OTSServiceError


def main():
    given = json.loads(input())
    client, refusal = {"tablestore-agent-storage": agent_storage, "tablestore": tablestore}[given["package"]](given)
    for call in map(json.loads, sys.stdin):
        method = getattr(client, re.sub(r"(?<!^)(?=[A-Z])", "_", call["operation"]).lower())
        try:
            answer = {"status": 200, "body": method(call["request"])}
        except refusal as error:
            answer = {"status": error.http_status, "body": {"code": error.code, "message": error.message}}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
