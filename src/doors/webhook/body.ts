import { Buffer } from "node:buffer";
import { Rejection } from "../../forges/forge.ts";
import { type Clock, SECOND } from "../../system/clock.ts";
import { abandon, Pool, type Upload } from "./pool.ts";

const KB = 1024;
const MB = 1024 * KB;
/** GitHub sends nothing larger. */
const LARGEST_BODY = 25 * MB;
/** Enterprise Server gives up on a delivery after this long. */
const DEADLINE = 30 * SECOND;
/**
 * Reading a body in one call is much quicker than by blocks. But such a call cannot be cancelled, and holds
 * about 270 kB for as long as the sender keeps its connection open.
 */
const ONE_CALL = { largest: 64 * KB, atOnce: 256 };
const BLOCK = 8 * KB;
/** Nearly every real delivery is smaller. */
const USUAL_BODY = 256 * KB;

/** Deno offers none for a body that it already has whole. */
function blockReader(request: Request): ReadableStreamBYOBReader | undefined {
  try {
    return request.body?.getReader({ mode: "byob" });
  } catch {
    return undefined;
  }
}

/** Reads request bodies, which nobody can verify until they are whole, within a fixed amount of memory. */
export class Bodies {
  #clock: Clock;
  // Apart, so that large bodies crowd out only each other.
  #usual = new Pool(32 * MB);
  #large = new Pool(64 * MB);
  #calls = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async read(request: Request): Promise<Uint8Array> {
    const declared = Number(request.headers.get("content-length") ?? NaN);
    if (declared > LARGEST_BODY) throw new Rejection(413, "payload too large");
    const { promise, resolve, reject } = Promise.withResolvers<Uint8Array>();
    const pool = declared > USUAL_BODY ? this.#large : this.#usual;
    const upload = { started: this.#clock.now(), bytes: 0, pool, abandon: reject };
    pool.charge(upload, 2 * BLOCK);
    const inOneCall = declared <= ONE_CALL.largest && this.#calls < ONE_CALL.atOnce;
    (inOneCall ? this.#inOneCall(request) : this.#byBlocks(request, upload))
      .then(resolve, () => reject(new Rejection(400, "incomplete body")));
    try {
      return await promise;
    } finally {
      upload.pool.release(upload);
    }
  }

  /** Gives up on the bodies that have taken too long. */
  expire(): void {
    const now = this.#clock.now();
    for (const upload of [...this.#usual.uploads, ...this.#large.uploads]) {
      if (now - upload.started >= DEADLINE) abandon(upload, new Rejection(408, "body too slow"));
    }
  }

  async #inOneCall(request: Request): Promise<Uint8Array> {
    this.#calls++;
    try {
      return await request.bytes();
    } finally {
      this.#calls--;
    }
  }

  /** Into blocks of our own: the chunks that a sender chooses could take far more memory than their length. */
  async #byBlocks(request: Request, upload: Upload): Promise<Uint8Array> {
    const reader = blockReader(request);
    if (!reader) {
      const body = await request.bytes();
      if (body.length > LARGEST_BODY) abandon(upload, new Rejection(413, "payload too large"));
      return body;
    }
    const full: ArrayBuffer[] = [];
    // At once: a flood outruns the garbage collector.
    const free = (): void => full.splice(0).forEach((block) => block.transfer(0));
    const reject = upload.abandon;
    upload.abandon = (why) => {
      reject(why);
      free();
      reader.cancel().catch(() => {});
    };
    try {
      for (let block = new ArrayBuffer(BLOCK), size = 0;;) {
        const { done, value } = await reader.read(new Uint8Array(block, size % BLOCK));
        if (!value || !upload.bytes) throw new Error("abandoned");
        block = value.buffer;
        if (done) return Buffer.concat([...full, block].map((part) => new Uint8Array(part)), size);
        size += value.length;
        if (size > LARGEST_BODY) abandon(upload, new Rejection(413, "payload too large"));
        else if (size % BLOCK === 0) {
          full.push(block);
          block = new ArrayBuffer(BLOCK);
          if (size === USUAL_BODY) {
            upload.pool.release(upload);
            (upload.pool = this.#large).charge(upload, size + BLOCK);
          } else upload.pool.charge(upload, BLOCK);
        }
      }
    } finally {
      free();
    }
  }
}
