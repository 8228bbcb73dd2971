// postern-work, the program that runs jobs. It is apart from postern so that postern can never run one.
import { exitAfter } from "./cli/exit.ts";
import { CLEANUP_ARGUMENT, cleanUpAfter } from "./jobs/worker/cleanup-process.ts";
import { VERSION } from "./version.ts";

async function main(argv: string[]): Promise<number | void> {
  if (argv[0] === CLEANUP_ARGUMENT) {
    await cleanUpAfter(argv[1]);
    return await (await import("./cli/work/dead-worker.ts")).reportDeath(argv[1]);
  }
  const options = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  if (options[0] === "--version" || options[0] === "-V") return console.log(`postern-work ${VERSION}`);
  if (argv.length && !options.includes("--help") && !options.includes("-h")) {
    return await (await import("./cli/work/work.ts")).runWorker(argv);
  }
  const [{ commandHelp }, { USAGE, WORK }] = await Promise.all([
    import("./cli/help.ts"),
    import("./cli/work/options.ts"),
  ]);
  const help = commandHelp(WORK, USAGE);
  if (argv.length) return console.log(help);
  console.error(help);
  return 2;
}

await exitAfter(main(Deno.args), "postern-work");
