import type { Redis } from "ioredis";
import { batched } from "../../system/batch.ts";

type Command = [name: string, ...parts: (string | number)[]];
export type Pipeline = <T>(...command: Command) => Promise<T>;

/** For reads that come many at a time. Those of one turn share a write to the socket, which costs more than they do. */
export function pipelineOn(redis: Redis): Pipeline {
  const send = batched(async (commands: Command[]) => await redis.pipeline(commands).exec() ?? []);
  return async <T>(...command: Command): Promise<T> => {
    const [error, answer] = await send(command);
    if (error) throw error;
    return answer as T;
  };
}
