const OPERATIONS = ["read", "commit", "claim", "keys", "ranks", "count", "list", "expire"];

/** The run's store as one instance has it: every operation waits for a `turn`, and may fail or `kill` it. */
export function faultyStore(run, { turn, kill }) {
  const { store, dice } = run;
  const { joinsCommit } = store.queue;

  async function perform(operation, args) {
    const result = await store[operation](...args);
    if (operation === "commit" && result) run.noteQueued(args[0].enqueue ?? []);
    return result;
  }

  async function attempt(operation, args) {
    const { enqueue, move } = operation === "commit" ? args[0] : {};
    // Changing the queue is rare, and the worst moment to die.
    const crashes = run.strikes("crash", enqueue || move ? 8 : 1);
    if (!crashes && !run.strikes("storeError")) return await perform(operation, args);
    const when = dice.pick(["before", "after", ...enqueue && !joinsCommit ? ["in the middle of"] : []]);
    if (when === "after") await perform(operation, args);
    else if (when !== "before") {
      await perform("commit", [{
        expect: args[0].expect,
        enqueue: enqueue.slice(0, 1 + dice.below(2)),
        resend: true,
      }]);
    }
    if (crashes) kill(`${when} a ${operation}`);
    throw new Error(`the store failed ${when} a ${operation}`);
  }

  const operations = OPERATIONS.map((name) => [name, (...args) => turn(() => attempt(name, args))]);
  return { ...Object.fromEntries(operations), queue: { joinsCommit }, losses: store.losses };
}
