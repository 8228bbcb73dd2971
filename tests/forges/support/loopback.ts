/** Serves a simulated forge's `fetch` on a free port of loopback. `close` also ends requests that hang. */
export function serveOnLoopback(forge) {
  const stop = new AbortController();
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { url, method, headers } = request;
    return await forge.fetch(url, { method, headers, body: await request.text(), signal: stop.signal })
      .catch((error) => new Response(String(error), { status: 502 }));
  });
  return {
    url: `http://127.0.0.1:${server.addr.port}`,
    async close() {
      stop.abort();
      await server.shutdown();
    },
  };
}
