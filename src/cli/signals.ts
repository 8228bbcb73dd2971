/** Aborts at the first SIGTERM or SIGINT, with the signal's name as the reason. A second one calls `hurry`. */
export function stopSignal(hurry: () => void = () => Deno.exit(0)): AbortSignal {
  const stopping = new AbortController();
  for (const name of ["SIGINT", Deno.build.os === "windows" ? "SIGBREAK" : "SIGTERM"] as const) {
    Deno.addSignalListener(name, () => stopping.signal.aborted ? hurry() : stopping.abort(name));
  }
  return stopping.signal;
}
