export { type PromptInput, writePrompt } from "./prompt.ts";
export { readTask, type Task } from "./task.ts";
