// An App's key as people save it: through editors, secret stores and one-line fields, which mangle white space.
import { Buffer } from "node:buffer";
import { createPrivateKey, type KeyObject } from "node:crypto";

const PEM = /BEGIN ([A-Z ]+?)-----(.*?)(-----END|$)/s;

/** Line breaks may be real or written out. */
const decode = (base64: string): Buffer => Buffer.from(base64.replace(/\\+[nr]|\s/g, ""), "base64");

/** The PEM block in `text`, or in what `text` is the base64 of. */
export function findPem(text: string): { label: string; body: string; isWhole: boolean } | undefined {
  const found = PEM.exec(text) ?? PEM.exec(decode(text).toString());
  return found ? { label: found[1], body: found[2], isWhole: !!found[3] } : undefined;
}

/** The key in PKCS#8. Throws the cause, which never quotes the key. */
export function parsePrivateKey(text: string): string {
  const pem = findPem(text);
  if (pem && !pem.label.endsWith("PRIVATE KEY")) throw new Error(`this is a ${pem.label.toLowerCase()}`);
  if (pem && !pem.isWhole) {
    throw new Error("it ends before its END line; in .env, put a key of several lines in double quotes");
  }
  if (pem && /^ENCRYPTED|,ENCRYPTED/.test(pem.label + pem.body)) throw new Error("this one is encrypted");

  const der = decode(pem?.body ?? text);
  const key = readDer(der, "pkcs1") ?? readDer(der, "pkcs8");
  if (key?.asymmetricKeyType === "rsa") return String(key.export({ type: "pkcs8", format: "pem" }));
  throw new Error(pem ? "this is damaged, or no RSA key from GitHub" : "this has no BEGIN line");
}

function readDer(key: Buffer, type: "pkcs1" | "pkcs8"): KeyObject | undefined {
  try {
    return createPrivateKey({ key, format: "der", type });
  } catch {
    return undefined;
  }
}
