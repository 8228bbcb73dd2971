// The credential, and whose it is.
import { ENV_FILE, readValue } from "../../config/settings.ts";
import { checkSelf } from "../../doctor/people.ts";
import type { Access, Session } from "../../forges/access.ts";
import { DeadToken } from "../../forges/credential.ts";
import { note } from "../../forges/doctor/finding.ts";
import { UsageError } from "../../system/errors.ts";
import { askUntil, type Dialogue, readUrl, splitList } from "../dialogue.ts";
import type { EnvFile } from "../env-file.ts";

/** What every step of `init` works with. */
export interface InitContext {
  access: Access;
  env: EnvFile;
  dialogue: Dialogue;
}

/** Signs in with a token as somebody typed it. */
export async function tryToken(text: string, { access, env }: InitContext): Promise<Session> {
  const token = readValue("the token", text, (given, name) => given.token(name));
  if (!token) throw new UsageError("nothing was typed");
  const [session] = await access.signIn(env.settings().with(access.setup.withToken(token)));
  return session;
}

/** Signs in with the credential in the settings, or asks for a token. `undefined` if there is none to be had. */
export async function signIn(context: InitContext): Promise<Session | undefined> {
  const { access, access: { setup }, env, dialogue } = context;
  const site = await chooseSite(context);
  let session: Session | undefined;
  try {
    [session] = await access.signIn(env.settings());
  } catch (error) {
    // A new line in the file would not help against a dead token in the environment.
    if (!(error instanceof DeadToken) || env.exported(error.setting)) throw error;
    return await replaceDeadToken(error, site, context);
  }
  if (session) {
    await replaceHiddenToken(context);
    env.addAll(setup.credentialOf(env.settings(), env.own()));
  }
  if (session || !dialogue.ask) return session;
  const more = setup.selfHosted
    ? []
    : ["For another forge, run postern init --forge NAME. Ctrl-C stops this."];
  return await askToken(setup.names.token, [...setup.tokenHelp(site), ...more], context);
}

/** Saves the answer as `setting`. */
function askToken(setting: string, help: string[], context: InitContext): Promise<Session> {
  const question = { text: `${context.access.kind.title} token`, help, secret: true };
  return askUntil(context.dialogue, question, async (answer) => {
    const session = await tryToken(answer, context);
    context.env.replace(setting, answer);
    return session;
  });
}

const unlessDead = (signingIn: Promise<Session>): Promise<Session | undefined> =>
  signingIn.catch((error) => {
    if (error instanceof DeadToken) return undefined;
    throw error;
  });

/** Replaces the file's token with one that the environment has for other programs, or else with an answer. */
async function replaceDeadToken(dead: DeadToken, site: string, context: InitContext): Promise<Session> {
  const { access: { kind, setup }, env, dialogue } = context;
  for (const name of setup.otherTokens ?? []) {
    const token = env.exported(name);
    const session = token && await unlessDead(tryToken(token, context));
    if (!session) continue;
    replaceToken(dead.setting, name, token, context);
    return session;
  }
  const { problem } = dead.mistakes[0];
  const saved = env.settings().locate(dead.setting);
  if (dialogue.ask) {
    return await askToken(
      dead.setting,
      [`${kind.title} rejects ${saved}.`, ...setup.tokenHelp(site)],
      context,
    );
  }
  const fix =
    `to replace ${saved}, run this again in a terminal, or with a new ${dead.setting} in the environment`;
  throw new UsageError({ problem, fix });
}

/** The environment's token works, and comes first. The file's would come back with the next terminal. */
async function replaceHiddenToken(context: InitContext): Promise<void> {
  const { access: { setup }, env } = context;
  const name = setup.names.token;
  const [saved, exported] = [env.own().text(name), env.exported(name)];
  if (!saved || !exported || saved === exported) return;
  // The file's token may be another server's, and must not be sent to this one.
  if (setup.siteOf(env.own()) !== setup.siteOf(env.settings())) return;
  const isDead = (token: string): Promise<boolean> =>
    tryToken(token, context).then(() => false, (error) => error instanceof DeadToken);
  if (await isDead(saved) && !await isDead(exported)) replaceToken(name, name, exported, context);
}

function replaceToken(setting: string, source: string, token: string, context: InitContext): void {
  const { access: { kind }, env, dialogue } = context;
  env.replace(setting, token);
  const message =
    `${kind.title} rejects ${setting} in ${ENV_FILE}, so the environment's ${source} takes its place`;
  dialogue.report(note(kind.dialect.name, message));
}

async function chooseSite({ access: { kind, setup }, env, dialogue }: InitContext): Promise<string> {
  const { address, token } = setup.names;
  const settings = env.settings();
  const known = setup.siteOf(settings);
  settings.check();
  const isOpen = setup.selfHosted && !settings.text(address) && !settings.text(token);
  if (known && !(isOpen && dialogue.ask)) return known;
  if (!dialogue.ask) throw new UsageError(`${address}: expected the address of your ${kind.title}`);

  const question = { text: `Address of your ${kind.title}`, otherwise: known };
  const site = await askUntil(
    dialogue,
    question,
    (answer) => readUrl("the address", answer, "https://git.example.com"),
  );
  env.add(address, site);
  return site;
}

/** `text` as a value of POSTERN_SELF, once the forge knows every login in it. */
export async function readSelf(text: string, { access }: InitContext, session?: Session): Promise<string> {
  const logins = splitList(text).map((login) => login.replace(/^@/, ""));
  if (!logins.length) throw new UsageError("expected the agent's login, or none");
  if (logins.join().toLowerCase() === "none") return "none";
  for await (const finding of session ? checkSelf(session, access.kind.title, logins, true) : []) {
    if (finding.level !== "ok") throw new UsageError(`${finding.message}. ${finding.fix}`);
  }
  return logins.join();
}

/** A forge cannot tell a person's account from an agent's, and postern ignores the agent's. */
export async function askSelf(context: InitContext, session: Session): Promise<string | undefined> {
  const { login } = session;
  const help = [
    "postern ignores what the agent does, so that it cannot trigger itself.",
    `1  I am ${login}, and the agent works as me too`,
    `2  I am ${login}, and the agent has its own account`,
    `3  ${login} is the agent's account`,
  ];
  const { dialogue } = context;
  const choice = await askUntil(dialogue, { text: `Who is ${login}?`, help, otherwise: "1" }, (answer) => {
    if (/^[123]$/.test(answer)) return answer;
    throw new UsageError("answer 1, 2 or 3");
  });
  if (choice !== "2") return choice === "1" ? "none" : undefined;
  return await askUntil(
    dialogue,
    { text: "The agent's login" },
    (login) => readSelf(login, context, session),
  );
}
