import type { Settings } from "../../config/settings.ts";

const NAME = "POSTERN_MAX_USD_PER_DAY";
const UNIT = /^(?:US\$|\$|USD)|(?:\$|USD|dollars?)$/gi;
/** Such as 20, 7.50, .5 or 1,000.50. */
const WITH_POINT = /^(?:\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d{1,2})?$|^0?\.\d+$/;
/** Such as 7,50. */
const WITH_COMMA = /^\d+,\d{1,2}$/;

/** In US dollars. `1.000` is refused, as it means one in some countries and a thousand in others. */
export function readBudget(settings: Settings): number | undefined {
  const text = settings.text(NAME);
  if (text === undefined) return undefined;
  const amount = text.replace(UNIT, "").trim();
  if (WITH_COMMA.test(amount)) return Number(amount.replace(",", "."));
  if (amount && WITH_POINT.test(amount)) return Number(amount.replaceAll(",", ""));
  settings.expected(NAME, "an amount of US dollars, such as 20 or 7.50", text);
}
