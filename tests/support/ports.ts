// Ports for servers that start later, or start again. One that the system picked and got back could meanwhile go to
// another test, so these come from below the range that it picks from.
const [LOWEST, BLOCK, BLOCKS] = [20_000, 100, 120];

function tryListen(port) {
  try {
    return Deno.listen({ hostname: "127.0.0.1", port });
  } catch (error) {
    if (!(error instanceof Deno.errors.AddrInUse)) throw error;
  }
}

/** Whoever listens on a block's first port owns the rest, until its test file or script ends. */
function claimBlock() {
  for (let block = 0; block < BLOCKS; block++) {
    const claim = tryListen(LOWEST + block * BLOCK);
    if (claim) return claim.addr.port;
  }
  throw new Error(`no block of ports is free from ${LOWEST}`);
}

const first = claimBlock() + 1;
let given = 0;

export function freePort() {
  for (let tries = 1; tries < BLOCK; tries++) {
    using listener = tryListen(first + given++ % (BLOCK - 1));
    if (listener) return listener.addr.port;
  }
  throw new Error(`no port is free from ${first}`);
}

export const isListening = (port) =>
  Deno.connect({ hostname: "127.0.0.1", port }).then((connection) => (connection.close(), true), () => false);
