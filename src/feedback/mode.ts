import type { Settings } from "../config/settings.ts";

const MODES = ["reactions", "comments", "off"] as const;
export type FeedbackMode = typeof MODES[number];

export const readFeedbackMode = (settings: Settings): FeedbackMode =>
  settings.choice("POSTERN_FEEDBACK", MODES) ?? "reactions";
