import type { Actor, Event } from "../gate/event.ts";
import { asRequest, concerns } from "../gate/withdrawal.ts";

/** Whether a close that came after `request` ends it, as it would withdraw its job. "Close with comment" does not. */
export const isEndedBy = (request: Event, { at, actor }: { at: number; actor?: Actor | null }): boolean =>
  concerns({ ...request, kind: "closed", at, actor }, asRequest(request));
