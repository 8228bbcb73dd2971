import { Args } from "./cli/command.ts";
import { COMMANDS } from "./cli/commands.ts";
import { exitAfter } from "./cli/exit.ts";
import { commandHelp, generalHelp } from "./cli/help.ts";
import { UsageError } from "./system/errors.ts";
import { VERSION } from "./version.ts";

async function main(argv: string[]): Promise<number | void> {
  const wantsHelp = argv[0] === "help" || argv.includes("--help") || argv.includes("-h");
  const words = argv[0] === "help" ? argv.slice(1) : argv;
  const command = COMMANDS.find(({ name }) => name.split(" ").every((word, i) => words[i] === word));
  if (wantsHelp) return console.log(command ? commandHelp(command) : generalHelp());
  if (argv[0] === "--version" || argv[0] === "-V") return console.log(`postern ${VERSION}`);
  if (!argv.length) {
    console.error(generalHelp());
    return 2;
  }
  if (!command) {
    const meant = COMMANDS.find(({ name }) => name.startsWith(`${argv[0]} `));
    throw new UsageError(
      meant ? `did you mean postern ${meant.name}?` : `unknown command ${argv[0]}; see postern --help`,
    );
  }
  const args = new Args(command, argv.slice(command.name.split(" ").length));
  return await (await command.load())(args);
}

const logsJson = !Deno.stderr.isTerminal() && ["run", "serve", "poll"].includes(Deno.args[0]);
await exitAfter(main(Deno.args), "postern", logsJson);
