"""Makes one approved call over Connect JSON, with the standard library alone.

    python3 worker.py --cert CERT --key KEY --bundle BUNDLE TOOL ARGUMENTS
"""

import argparse
import http.client
import json
import ssl
import sys
import time
from collections.abc import Mapping
from contextlib import closing
from typing import TypedDict, cast


class Result(TypedDict):
    json: str


class Operation(TypedDict):
    id: str
    state: str
    message: str
    result: Result


class Attempt(TypedDict):
    id: str


class Answer(TypedDict):
    """The members of Lumen's answers that this worker reads; each RPC has some. The last two are an error's."""

    attempt: Attempt
    capability: str
    operation: Operation
    code: str
    message: str


class Service:
    """One of Lumen's services, known by its SPIFFE ID and not by a host name."""

    def __init__(self, tls: ssl.SSLContext, address: str, spiffe_id: str, rpc_service: str) -> None:
        self.tls, self.address, self.spiffe_id, self.rpc_service = tls, address, spiffe_id, rpc_service

    def ask(self, method: str, request: Mapping[str, object], tries: int = 1) -> Answer:
        """Give more tries only to an RPC that is safe to repeat."""
        failure = ""
        for pause in range(tries):
            time.sleep(pause)
            try:
                answer = self.post(method, request)
            except (ConnectionError, TimeoutError) as error:
                failure = str(error)
                continue
            if answer.get("code") is None:
                return answer
            failure = f"{answer['code']}: {answer['message']!r}"
            if answer["code"] not in ("unavailable", "resource_exhausted"):
                break
        sys.exit(f"{method}: {failure}")

    def post(self, method: str, request: Mapping[str, object]) -> Answer:
        with closing(http.client.HTTPSConnection(self.address, context=self.tls, timeout=3600)) as connection:
            connection.connect()
            peer = cast(ssl.SSLSocket, connection.sock).getpeercert() or {}
            if ("URI", self.spiffe_id) not in list(peer.get("subjectAltName", ())):
                sys.exit(f"{self.address} is not {self.spiffe_id}")
            headers = {"Content-Type": "application/json"}
            connection.request("POST", f"/{self.rpc_service}/{method}", json.dumps(request), headers)
            return cast(Answer, json.load(connection.getresponse()))


def call(policy: Service, egress: Service, grant: dict[str, str], tool: str, arguments: str) -> Operation:
    """Repeats the call under one key until it is settled. The same key is never sent twice."""
    request = {"call": {**grant, "toolId": tool, "argumentsJson": arguments, "idempotencyKey": "step-1"}}
    while True:
        operation = egress.ask("CallTool", request, tries=5)["operation"]
        if operation["state"].removeprefix("OPERATION_STATE_") not in ("AWAITING_APPROVAL", "APPROVED", "DISPATCHED"):
            return operation
        policy.ask("WaitOperation", {**grant, "operationId": operation["id"]}, tries=5)
        policy.ask("RenewCapability", grant, tries=5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--cert", "--key", "--bundle"):
        parser.add_argument(name, required=True)
    parser.add_argument("--workspace", default="dev")
    parser.add_argument("--policy", default="127.0.0.1:7402")
    parser.add_argument("--egress", default="127.0.0.1:7403")
    parser.add_argument("--trust-domain", default="dev.lumen.invalid")
    parser.add_argument("tool")
    parser.add_argument("arguments")
    args = parser.parse_args()

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname = False  # Service.post checks the SPIFFE ID in its place.
    tls.load_verify_locations(args.bundle)
    tls.load_cert_chain(args.cert, args.key)
    domain = f"spiffe://{args.trust_domain}/lumen"
    policy = Service(tls, args.policy, f"{domain}/policy", "lumen.policy.v1.AttemptService")
    egress = Service(tls, args.egress, f"{domain}/egress", "lumen.egress.v1.EgressService")

    composed = policy.ask("ComposeAttempt", {"workspace": args.workspace, "task": "try Python", "budget": 1})
    attempt = {"workspace": args.workspace, "attemptId": composed["attempt"]["id"]}
    try:
        grant = {"workspace": args.workspace, "capability": policy.ask("StartAttempt", attempt)["capability"]}
        print("calling; a reviewer decides with `lumen approvals watch`", file=sys.stderr)
        operation = call(policy, egress, grant, args.tool, args.arguments)
    finally:
        policy.ask("EndAttempt", attempt, tries=5)
    if operation["state"] != "OPERATION_STATE_SUCCEEDED":
        sys.exit(f"{operation['state']}: {operation.get('message')!r}")
    print(ascii(operation["result"]["json"]))  # It is untrusted, so it is printed escaped.


if __name__ == "__main__":
    main()
