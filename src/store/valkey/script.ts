import type { Redis } from "ioredis";
import { digest } from "../../system/text.ts";

/** `keys` must name every key that the script touches, as some hosted servers refuse any other. */
export type Script<T> = (keys: string[], values: (string | number)[]) => Promise<T>;

/** The client sends the source once on each connection, and again if the server has forgotten it. */
export function defineScript<T>(redis: Redis, lua: string): Script<T> {
  const name = `script${digest(lua)}`;
  redis.defineCommand(name, { lua });
  const commands = redis as unknown as Record<string, (...parts: (string | number)[]) => Promise<T>>;
  return (keys, values) => commands[name](keys.length, ...keys, ...values);
}
