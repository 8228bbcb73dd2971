// What a forge supplies to `postern init` and `postern doctor`. They decide what to ask, save and check.
import type { Settings, Values } from "../config/settings.ts";
import type { Rule, Topic } from "../gate/rule.ts";
import type { Finding } from "./doctor/finding.ts";

/** How a kind of forge is set up, before there is a credential. */
export interface Setup {
  /** The settings that hold each of these. `hookUrl` is postern's own note of where the hooks deliver. */
  names: Record<"address" | "token" | "adminToken" | "repos" | "hookUrl", string>;
  /** `names.address`, and any other setting that says where the token goes. */
  surroundings: string[];
  /** The forge's web site. `undefined` if the settings do not say, and there is no usual one. */
  siteOf(settings: Settings): string | undefined;
  /** Whether to ask for the address, as many people run their own. */
  selfHosted?: boolean;
  /** Owners contain others, as in `group/subgroup/name`. */
  nested?: boolean;
  /** What a token needs, and where to make one. */
  tokenHelp(site: string): string[];
  /** Variables of other programs that may hold a token, and that `names.token` comes before. */
  otherTokens?: string[];
  /** The settings under which `token` is the credential, whatever else is set. */
  withToken(token: string): Values;
  /** What `file` has to say for the next command to sign in as `settings` do. */
  credentialOf(settings: Settings, file: Settings): Values;
}

/** A forge as one credential sees it. Each call throws a `ForgeError` when it gets no answer. */
export interface Account {
  hooks: Hooks;
  /** The login as the forge spells it, if there is such an account. */
  findLogin(login: string): Promise<string | undefined>;
  /** Throws a `UsageError` if the credential cannot see it. */
  findRepository(name: string): Promise<Repository>;
  /** Repositories to examine when nothing names any. */
  someRepositories?(): Promise<string[]>;
  /** Throws a `UsageError` if the credential cannot tell who is in `team`. Needed where the dialect has `teams`. */
  findTeam?(team: string): Promise<void>;
}

export interface Repository {
  /** As it is called now. */
  name: string;
  /** The organisations or groups whose hooks may cover it, nearest first. */
  orgs: string[];
  /** Tries what postern will ask of it, and gives what is wrong. */
  check(use: RepositoryUse): AsyncIterable<Finding>;
  /** What the credential lacks here for work that not everybody needs. It changes nothing. */
  lacks(purpose: Purpose): Promise<Lack[]>;
  /** `undefined` when they cannot be read. */
  labels(): Promise<string[] | undefined>;
  labelsPage: string;
}

/** Pushing and opening pull requests, or reading a commit's checks and their logs. */
export type Purpose = "agent" | "checks";

export interface Lack {
  problem: string;
  fix: string;
  /** Most of the work can be done without it. */
  isOptional?: boolean;
}

export interface RepositoryUse {
  /** The name that the repository is configured under. */
  subject: string;
  /** The credential's own. */
  login: string;
  /** Those that apply to the repository, and what they listen for. */
  rules: Rule[];
  topics: Set<Topic>;
}

export interface Hooks {
  /** The forge's names for the events that carry these topics. */
  eventsFor(topics: Set<Topic>): Set<string>;
  onRepository(name: string): HookOwner;
  onOrganisation(name: string): HookOwner;
  /** Present if the credential is an App. It has one hook, knows its repositories, and is no person's. */
  onApp?: HookOwner;
  /** The secret that postern has, or else a new one, with the settings that make postern accept it. */
  secret(): Promise<{ secret: string; values: Values }>;
}

/** Where hooks are kept. */
export interface HookOwner {
  name: string;
  /** Whose token can manage them, such as "an administrator's token". */
  takes: string;
  /** Why `list` may leave some out. */
  blindSpot?: string;
  /** What to do about a hook that is off or lacks events, where `save` cannot mend that. */
  byHand?: { active?: string; events?: string };
  /** Events that a new hook gets, and that one can do without. */
  dispensable?: string[];
  /** `undefined` when the credential may not see them. */
  list(): Promise<Hook[] | undefined>;
  /** Creates the hook, or brings `existing` into line. A refusal is a `ForgeError` with its status. */
  save(wanted: WantedHook, existing?: Hook): Promise<void>;
  /** How the hook's recent deliveries went, where the forge tells. */
  checkDeliveries?(hook: Hook): Promise<Finding>;
}

export interface Hook {
  id: number | string;
  url: string;
  active: boolean;
  events: string[];
  /** Set when the forge says so. None shows the secret itself. */
  lacksSecret?: boolean;
  skipsCertificates?: boolean;
}

export interface WantedHook {
  url: string;
  secret: string;
  events: string[];
}

/** `.env` and the folder that it is in, for a forge's own set-up command. */
export interface SettingsFile {
  readonly path: string;
  /** The settings as postern will see them. */
  settings(): Settings;
  /** The file's own value. */
  get(name: string): string | undefined;
  /** Sets `name`, unless the file already does. */
  add(name: string, value: string): void;
  replace(name: string, value: string): void;
  /** Writes the file, and says what is new in it and what stands in its way. */
  save(): Finding[];
  /** Writes a secret to a file beside it, and gives that file's path. */
  saveSecret(name: string, text: string): string;
}
