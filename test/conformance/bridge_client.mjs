// @ts-check
// Lists the bridge's tools and makes the given calls with the official
// TypeScript SDK's client. Reads a Job on standard input and prints a Report.
import { json } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ErrorCode, McpError } from "@modelcontextprotocol/sdk/types.js";

/**
 * @typedef {{name: string, arguments: Record<string, unknown>}} Call
 * @typedef {{url: string, token: string, command: string[] | null, calls: Call[]}} Job
 * @typedef {{timedOut: boolean, progress: string[], result: unknown}} Outcome
 * @typedef {{tools: string[], outcomes: Outcome[]}} Report
 */

/**
 * @param {Job} job
 * @returns {import("@modelcontextprotocol/sdk/shared/transport.js").Transport}
 */
function transport({ url, token, command }) {
  if (command) {
    const env = /** @type {Record<string, string>} */ (process.env);
    return new StdioClientTransport({ command: command[0], args: command.slice(1), env });
  }
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } });
}

/**
 * Lets the call time out once, as a client does while a person is away, and then
 * asks again. A line on standard error says when it is time to approve.
 * @param {Client} client
 * @param {Call} call
 * @returns {Promise<Outcome>}
 */
async function askTwice(client, call) {
  const timedOut = await client.callTool(call, undefined, { timeout: 500 }).then(
    () => false,
    (/** @type {unknown} */ error) => error instanceof McpError && error.code === ErrorCode.RequestTimeout,
  );
  /** @type {string[]} */
  const progress = [];
  const result = await client.callTool(call, undefined, {
    resetTimeoutOnProgress: true,
    onprogress: ({ message = "" }) => {
      progress.push(message);
      console.error(`progress: ${message}`);
    },
  });
  return { timedOut, progress, result };
}

const job = /** @type {Job} */ (await json(process.stdin));
const client = new Client({ name: "lumen-conformance", version: "1.0.0" });
await client.connect(transport(job));
/** @type {Report} */
const report = { tools: (await client.listTools()).tools.map((tool) => tool.name), outcomes: [] };
for (const call of job.calls) {
  report.outcomes.push(await askTwice(client, call));
}
await client.close();
console.log(JSON.stringify(report));
