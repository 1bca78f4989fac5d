// Calls every tool through the official TypeScript SDK, and prints the answers.
// Its arguments are the protocol's era, and a URL or else a command for stdio.
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main(era, target, ...args) {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: era === "legacy" ? era : { pin: era } } });
  await client.connect(
    target.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${process.env.VIKINGBOT_API_KEY}` } } })
      : new StdioClientTransport({ command: target, args, env: process.env }),
  );
  const { tools } = await client.listTools();
  console.log("tools:", tools.map((tool) => tool.name).sort().join(" "));
  console.log("read-only:", tools.filter((tool) => tool.annotations.readOnlyHint).map((tool) => tool.name).sort().join(" "));

  const call = async (name, args) => {
    const { content, isError } = await client.callTool({ name, arguments: args });
    console.log(`${name}${isError ? " failed" : ""}: ${content[0].text}`);
    return content[0].text;
  };
  await call("health");
  const [uri] = (await call("store", { text: "Releases ship on 周五 🛶", name: "releases" })).match(/viking:\S+/);
  await call("search", { query: "when do releases ship?" });
  await call("list", { uri: "viking://~/peers", recursive: true });
  await call("grep", { pattern: "ship" });
  await call("read", { uris: [uri] });
  await call("forget", { uri });
  await call("forget", { uri });
  await client.close();
}

main(...process.argv.slice(2));
