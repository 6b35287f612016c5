// One turn through the official SDK's client. Takes the path of loopx, and prints what the server answered as JSON.
import { writeFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "test", version: "0" });
await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp"], env: process.env }));
const complete = () => client.callTool({ name: "todo_complete", arguments: { summary: "Added dark colours" } });

const { tools } = await client.listTools();
const claimed = await client.callTool({ name: "todo_claim" });
const early = await complete();
writeFileSync("src/app.css", "/* dark */\n");
const completed = await complete();
await client.ping();
await client.close();
console.log(JSON.stringify({ tools, claimed, early, completed }));
