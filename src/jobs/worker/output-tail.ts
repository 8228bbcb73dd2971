// The end of an attempt's output, made fit to be stored and shown.
import { stripVTControlCharacters } from "node:util";
import { printable } from "../../system/text.ts";
import { type JobOutput, LONGEST_OUTPUT } from "../output.ts";
import { withoutSecrets } from "./secrets.ts";

/** Something that prints, such as a program's standard error. */
export interface Printer {
  write(text: string): void;
  /** Takes its last line, though that has no line break. */
  end(): void;
}

export class OutputTail {
  #secrets: (() => string[])[] = [];
  #text = "";
  #offset = 0;

  /** `undefined` while nothing has been printed. */
  get kept(): Omit<JobOutput, "attempt"> | undefined {
    return this.#text ? { text: this.#text, offset: this.#offset } : undefined;
  }

  /** `secrets` is asked each time, since a token may be made while the job runs. */
  hide(secrets: () => string[]): void {
    this.#secrets.push(secrets);
  }

  /** Each printer's lines are taken only when whole, as a secret may be split between two writes. */
  printer(): Printer {
    let unfinished = "";
    return {
      write: (text) => {
        // A progress bar redraws its line after a carriage return.
        const all = (unfinished + text).replace(/\r+/g, "\r").replace(/\r\n|\r(?!$)/g, "\n");
        const end = all.lastIndexOf("\n") + 1;
        if (end) this.#add(all.slice(0, end));
        unfinished = all.slice(end);
        // Cleaned before it is cut, or the cut could leave half of a secret.
        if (unfinished.length > 4 * LONGEST_OUTPUT) {
          unfinished = this.#cleaned(unfinished).slice(-2 * LONGEST_OUTPUT);
        }
      },
      end: () => {
        if (unfinished) this.#add(`${unfinished.replace("\r", "")}\n`);
        unfinished = "";
      },
    };
  }

  /** Colours go first, as one may start in the middle of a secret. */
  #cleaned(text: string): string {
    return withoutSecrets(stripVTControlCharacters(text), this.#secrets.flatMap((secrets) => secrets()));
  }

  #add(lines: string): void {
    const all = this.#text + this.#cleaned(lines).replace(/[^\t\n]+/g, printable);
    const excess = all.length - LONGEST_OUTPUT;
    const nextLine = all.indexOf("\n", excess - 1) + 1;
    const start = excess <= 0 ? 0 : nextLine < all.length ? nextLine : excess;
    this.#text = all.slice(start).toWellFormed();
    this.#offset += start;
  }
}
