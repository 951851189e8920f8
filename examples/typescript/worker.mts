// Makes one approved call over Connect JSON, with Node 22.18 or later and no package.
//
//   node worker.mts --cert CERT --key KEY --bundle BUNDLE TOOL ARGUMENTS
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { inspect, parseArgs } from "node:util";

type Operation = { id: string; state: string; message?: string; result?: { json?: string } };
type Grant = { workspace: string; capability: string };
type Failure = { code: string; message?: string };
/** One of Lumen's services, known by its SPIFFE ID and not by a host name. */
type Service = { address: string; name: string; rpcService: string };

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    cert: { type: "string" },
    key: { type: "string" },
    bundle: { type: "string" },
    workspace: { type: "string", default: "dev" },
    policy: { type: "string", default: "127.0.0.1:7402" },
    egress: { type: "string", default: "127.0.0.1:7403" },
    "trust-domain": { type: "string", default: "dev.lumen.invalid" },
  },
});
if (!flags.cert || !flags.key || !flags.bundle || positionals.length !== 2) {
  throw new Error("give --cert, --key, --bundle, a tool's ID and its arguments as JSON");
}
const tls = { cert: readFileSync(flags.cert), key: readFileSync(flags.key), ca: readFileSync(flags.bundle) };
const policy: Service = { address: flags.policy, name: "policy", rpcService: "lumen.policy.v1.AttemptService" };
const egress: Service = { address: flags.egress, name: "egress", rpcService: "lumen.egress.v1.EgressService" };

async function post<Answer>(service: Service, method: string, body: object): Promise<Answer | Failure> {
  const id = `spiffe://${flags["trust-domain"]}/lumen/${service.name}`;
  const outgoing = request(`https://${service.address}/${service.rpcService}/${method}`, {
    ...tls,
    method: "POST",
    headers: { "Content-Type": "application/json" },
    checkServerIdentity: (_, peer) =>
      peer.subjectaltname?.split(", ").includes(`URI:${id}`) ? undefined : new Error(`${service.address} is not ${id}`),
  }).end(JSON.stringify(body));
  const [response] = (await once(outgoing, "response")) as [IncomingMessage];
  return (await json(response)) as Answer | Failure;
}

/** Give more tries only to an RPC that is safe to repeat. */
async function ask<Answer extends object>(service: Service, method: string, body: object, tries = 1): Promise<Answer> {
  for (let tried = 1; ; tried++) {
    const answer = await post<Answer>(service, method, body).catch(
      (error: Error): Failure => ({ code: "unavailable", message: error.message }),
    );
    if (!("code" in answer)) return answer;
    if (tried === tries || !["unavailable", "resource_exhausted"].includes(answer.code)) {
      throw new Error(`${method}: ${answer.code}: ${inspect(answer.message)}`);
    }
    await setTimeout(1000 * tried);
  }
}

/** Repeats the call under one key until it is settled. The same key is never sent twice. */
async function call(grant: Grant, toolId: string, argumentsJson: string): Promise<Operation> {
  const body = { call: { ...grant, toolId, argumentsJson, idempotencyKey: "step-1" } };
  for (;;) {
    const { operation } = await ask<{ operation: Operation }>(egress, "CallTool", body, 5);
    if (!/_(AWAITING_APPROVAL|APPROVED|DISPATCHED)$/.test(operation.state)) return operation;
    await ask(policy, "WaitOperation", { ...grant, operationId: operation.id }, 5);
    await ask(policy, "RenewCapability", grant, 5);
  }
}

const { workspace } = flags;
const options = { workspace, task: "try TypeScript", budget: 1 };
const composed = await ask<{ attempt: { id: string } }>(policy, "ComposeAttempt", options);
const attempt = { workspace, attemptId: composed.attempt.id };
try {
  const { capability } = await ask<{ capability: string }>(policy, "StartAttempt", attempt);
  console.error("calling; a reviewer decides with `lumen approvals watch`");
  const operation = await call({ workspace, capability }, positionals[0], positionals[1]);
  if (operation.state !== "OPERATION_STATE_SUCCEEDED") throw new Error(`${operation.state}: ${inspect(operation.message)}`);
  console.log(inspect(operation.result?.json, { maxStringLength: null })); // It is untrusted, so it is printed escaped.
} finally {
  await ask(policy, "EndAttempt", attempt, 5);
}
