// The credential, and whose it is.
import { readValue } from "../../config/settings.ts";
import { checkSelf } from "../../doctor/people.ts";
import type { Access, Session } from "../../forges/access.ts";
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
  const { access, access: { kind, setup }, env, dialogue } = context;
  const site = await chooseSite(context);
  const [session] = await access.signIn(env.settings());
  if (session) env.addAll(setup.credentialOf(env.settings(), env.own()));
  if (session || !dialogue.ask) return session;

  const question = { text: `${kind.title} token`, help: setup.tokenHelp(site), secret: true };
  if (!setup.selfHosted) {
    question.help.push("For another forge, run postern init --forge NAME. Ctrl-C stops this.");
  }
  return await askUntil(dialogue, question, async (answer) => {
    const session = await tryToken(answer, context);
    env.add(setup.names.token, answer);
    return session;
  });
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
