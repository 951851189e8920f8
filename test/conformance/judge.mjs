// @ts-check
// Lists and calls the tool "act" of each server with the official TypeScript SDK's client.
// Reads Case[] on standard input, and prints what went wrong with each, or "" if nothing did.
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

/** @typedef {{url: string, arguments: Record<string, unknown>, result: string}} Case */

/**
 * @param {Case} server
 * @returns {Promise<string>}
 */
async function judge(server) {
  const client = new Client({ name: "lumen-judge", version: "1.0.0" });
  const options = { timeout: 30_000 };
  try {
    await client.connect(new StreamableHTTPClientTransport(new URL(server.url)), options);
    await setTimeout(2000); // The client opens its GET stream in the background.
    const { tools } = await client.listTools({}, options);
    const result = JSON.stringify(await client.callTool({ name: tools[0].name, arguments: server.arguments }, undefined, options));
    return result.includes(server.result) ? "" : result;
  } catch (error) {
    return String(error);
  } finally {
    await client.close();
  }
}

const servers = /** @type {Case[]} */ (await json(process.stdin));
console.log(JSON.stringify(await Promise.all(servers.map(judge))));
