/** Polls `condition` until it gives something truthy, for what real processes and sockets do in their own time. */
export async function until(condition, what = String(condition), limit = 60_000) {
  for (const deadline = Date.now() + limit; Date.now() < deadline;) {
    const result = await condition();
    if (result) return result;
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  throw new Error(`gave up waiting for ${typeof what === "function" ? what() : what}`);
}
