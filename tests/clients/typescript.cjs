// One visit to the demo with an official TypeScript client. Prints what it saw, as JSON.
const { library, mode, url, token, command, args, env, order, hidden } = JSON.parse(process.argv[2]);
const isOld = library === "sdk";
const load = (old, now) => require(`@modelcontextprotocol/${isOld ? `sdk/${old}.js` : now}`);
const { Client } = load("client/index", "client");
const { StreamableHTTPClientTransport } = load("client/streamableHttp", "client");
const { StdioClientTransport } = load("client/stdio", "client/stdio");

async function visit() {
  let streamOpened;
  const stream = new Promise((resolve) => (streamOpened = resolve));
  const transport = url
    ? new StreamableHTTPClientTransport(new URL(url), {
        requestInit: { headers: { Authorization: `Bearer ${token}` } },
        fetch: async (target, options) => {
          const response = await fetch(target, options);
          if (options.method === "GET") streamOpened();
          return response;
        },
      })
    : new StdioClientTransport({ command, args, env });
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  const errors = [];
  client.onerror = (error) => errors.push(String(error));
  const updated = new Promise((resolve) => {
    client.fallbackNotificationHandler = async ({ method, params }) => {
      if (method === "notifications/resources/updated") resolve(params.uri);
    };
  });
  await client.connect(transport);
  const status = async () =>
    JSON.parse((await client.readResource({ uri: order })).contents[0].text).fields.status;

  const resources = (await client.listResources()).resources.map((one) => one.uri);
  const note = resources.find((uri) => uri.startsWith("notes://"));
  const seen = {
    resources,
    templates: (await client.listResourceTemplates()).resourceTemplates.map((t) => t.uriTemplate),
    tools: (await client.listTools()).tools.map((one) => one.name),
    prompts: (await client.listPrompts()).prompts.map((one) => one.name),
    messages: (
      await client.getPrompt({ name: "review_note", arguments: { uri: note } })
    ).messages.map((one) => one.content.type),
    completed: (
      await client.complete({
        ref: { type: "ref/prompt", name: "review_note" },
        argument: { name: "uri", value: "Watering rota" },
      })
    ).completion.values,
    found: (await client.callTool({ name: "search", arguments: { query: "FS-1017" } }))
      .structuredContent.results[0].id,
    refused: await client.readResource({ uri: hidden }).catch((error) => error.data),
    before: await status(),
  };

  let subscription;
  if (mode === "legacy") {
    if (url) await stream;
    await client.subscribeResource({ uri: order });
  } else {
    subscription = await client.listen({ resourceSubscriptions: [order] });
  }
  await client.callTool({ name: "cancel_order", arguments: { number: "FS-1017" } });
  seen.updated = await updated;
  seen.after = await status();
  seen.errors = [...errors];
  if (subscription && !url) {
    process.kill(transport.pid, "SIGTERM");
    seen.ended = await subscription.closed;
  }
  await client.close();
  return seen;
}

visit().then((seen) => console.log(JSON.stringify(seen)));
