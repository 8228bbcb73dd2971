import type { Values } from "../../config/settings.ts";
import type { Actor } from "../../gate/event.ts";

/** Such as `alice@build-1`. postern may not ask the system, so this is what the shell says, and proves nothing. */
export function operatorIn(env: Values): Actor {
  const user = env.SUDO_USER || env.USER || env.LOGNAME || env.USERNAME || "operator";
  // Over SSH the third word is this machine's address.
  const host = env.HOSTNAME || env.HOST || env.COMPUTERNAME || env.SSH_CONNECTION?.split(" ")[2];
  return { id: "operator", login: host ? `${user}@${host}` : user };
}
