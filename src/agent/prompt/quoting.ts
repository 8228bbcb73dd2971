// Other people's text in a prompt: delimited, attributed and of bounded size.
import { withoutInvisible } from "../../gate/hidden/characters.ts";

const LONGEST_ATTRIBUTE = 200;

export type Attributes = Record<string, string | number | null | undefined>;

/** Keeps the start and the end, where a stack trace has its cause. */
export function cutInMiddle(text: string, most: number): string {
  if (text.length <= most) return text;
  const [start, end] = [text.slice(0, most / 2), text.slice(-most / 2)];
  return `${start}\n[${text.length - most} characters are left out here]\n${end}`.toWellFormed();
}

export class Quoter {
  /** Chosen after every text was written, so none can hold it and end its own quotation. */
  readonly tag = `quote-${crypto.getRandomValues(new Uint8Array(6)).toHex()}`;

  quote(attributes: Attributes, text: string): string {
    const written = Object.entries(attributes).flatMap(([name, value]) =>
      value === undefined || value === null ? [] : ` ${name}=${attributeValue(String(value))}`
    );
    return `<${this.tag}${written.join("")}>\n${text}\n</${this.tag}>`;
  }
}

/** A file's path or a check's name is a stranger's text too. */
function attributeValue(value: string): string {
  const plain = withoutInvisible(value).slice(0, LONGEST_ATTRIBUTE).toWellFormed();
  return JSON.stringify(plain.replace(/\s/g, " ")).replaceAll("<", "\\u003c").replaceAll(">", "\\u003e");
}

/** The last of `items` whose texts fit in `room`, in their order. Earlier ones are never written. */
export function newestThatFit<Item>(
  items: Item[],
  room: number,
  write: (item: Item) => string,
): { texts: string[]; leftOut: number } {
  const texts: string[] = [];
  let leftOut = items.length;
  for (; leftOut > 0; leftOut--) {
    const text = write(items[leftOut - 1]);
    room -= text.length;
    if (room < 0) break;
    if (text) texts.unshift(text);
  }
  return { texts, leftOut };
}
