// Everything that a job does with git: its checkout, collecting the agent's work, and the push.
export { freeBranchName } from "./branch-name.ts";
export type { Checkout, CheckoutPlan } from "./checkout.ts";
export type { CollectOptions } from "./collect.ts";
export { GitFailure } from "./failure.ts";
export { checkGit } from "./git.ts";
export { type Mirror, Mirrors } from "./mirrors.ts";
export type { Remote } from "./remote.ts";
export { removeFolder } from "./remove-folder.ts";
export type { InSandbox } from "./sandboxed-git.ts";
export type { Work } from "./work.ts";
