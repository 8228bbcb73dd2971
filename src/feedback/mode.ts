import type { Settings } from "../config/settings.ts";

const MODES = ["reactions", "comments", "off"] as const;
export type FeedbackMode = typeof MODES[number];

export function readFeedbackMode(settings: Settings): FeedbackMode {
  const text = settings.text("POSTERN_FEEDBACK") ?? "reactions";
  const mode = MODES.find((name) => name === text.toLowerCase());
  if (!mode) settings.expected("POSTERN_FEEDBACK", "reactions, comments or off", text);
  return mode ?? "off";
}
