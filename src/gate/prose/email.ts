// Finds the earlier messages in a reply by email, which many mail programs do not mark with `>`.

const FROM = "From|Von|De|Da|Van|Från|Fra|Od|Lähettäjä|От|发件人|寄件者|差出人|보낸 사람";
const SENT =
  "Sent|Date|Gesendet|Datum|Envoyé|Enviad[oa](?: el| em)?|Fecha|Data|Inviato|Verzonden|Skickat|Sendt|" +
  "Wysłano|Lähetetty|Отправлено|Дата|发送时间|日期|寄件日期|送信日時|日時|보낸 날짜";
const TO = "To|Subject|An|Betreff|À|Objet|Para|Asunto|Assunto|Oggetto|Aan|Onderwerp";
const FORWARDED = "Original Message|Original|Forwarded message|Reply message|Replied Message|" +
  "Ursprüngliche Nachricht|Message d'origine|Mensaje original|Messaggio originale|Mensagem original|" +
  "Oorspronkelijk bericht|原始邮件|回复的原邮件";
const WROTE = "wrote|writes|schrieb|a écrit|escribió|ha scritto|escreveu|schreef|skrev|napisał|kirjoitti|" +
  "пишет|написал|写道|寫道|작성";

const header = (names: string): RegExp => new RegExp(`^ ?(?:${names}) ?[:：]`, "im");
const FROM_HEADER = header(FROM);
const SENT_HEADER = header(SENT);
const TO_HEADER = header(TO);
const DIVIDER = new RegExp(`^ ?(?:-{2,} ?(?:${FORWARDED}) ?-{2,}|Begin forwarded message:) ?$`, "i");
const SAYS_WROTE = new RegExp(`(?:${WROTE})`, "i");
const OPENS_ATTRIBUTION = /^ ?(?:On|Am|Le|El|Il|Em|Op|Den|W dniu|在) ?.*\d/;
const ADDRESS = /\w@[\w-]+\.\w/;
const DATE = /\b(?:19|20)\d\d\b|\d:\d\d|\d[/.]\d\d?[/.]\d\d/;
const MAY_HAVE_HISTORY = new RegExp(`[:：] ?$|^ ?--|${FROM_HEADER.source}`, "im");

/** Mail programs write short lines, and the patterns need not be linear on those. */
const LONGEST_LINE = 300;
const HEADER_LINES = 4;

/** `From:` and `To:` alone may be a writer's own words, as in "From: v1", so they need an address. */
function startsHeaders(lines: string[], at: number): boolean {
  if (!FROM_HEADER.test(lines[at])) return false;
  const below = lines.slice(at + 1, at + 1 + HEADER_LINES);
  const has = (name: RegExp): boolean => below.some((line) => name.test(line));
  return has(SENT_HEADER) || (ADDRESS.test(lines[at]) && has(TO_HEADER));
}

/** How many lines an "On DATE, NAME wrote:" takes from here, as it may be wrapped; or 0. */
function attributionLength(lines: string[], at: number): number {
  const opens = OPENS_ATTRIBUTION.test(lines[at]);
  const length = /[:：] ?$/.test(lines[at]) ? 1 : 2;
  if (!opens && (length > 1 || !ADDRESS.test(lines[at]))) return 0;
  const text = lines.slice(at, at + length).join(" ");
  const dated = DATE.test(text) || ADDRESS.test(text);
  return dated && /[:：] ?$/.test(text) && SAYS_WROTE.test(text) ? length : 0;
}

/** Parts a reply from its history. `gap` is what stands in `text` for a marked quote. */
export function splitEmail(text: string, gap: string): { reply: string; history: string } {
  if (!MAY_HAVE_HISTORY.test(text)) return { reply: text, history: "" };
  const filled = [...text.matchAll(/^ ?\S.*/gm)];
  const lines = filled.map(([line]) => line.length > LONGEST_LINE ? "" : line);
  const startOf = (at: number): number => filled[at]?.index ?? text.length;
  const parts = { reply: "", history: "" };
  let replyFrom = 0;
  let at = 0;
  for (; at < lines.length; at++) {
    if (DIVIDER.test(lines[at]) || startsHeaders(lines, at)) break;
    const length = attributionLength(lines, at);
    if (!length) continue;
    if (lines[at + length]?.trim() !== gap) break;
    // The quote is marked, so the reply may go on below it.
    parts.reply += text.slice(replyFrom, startOf(at));
    replyFrom = startOf(at + length);
    parts.history += text.slice(startOf(at), replyFrom);
    at += length;
  }
  return {
    reply: parts.reply + text.slice(replyFrom, startOf(at)),
    history: parts.history + text.slice(startOf(at)),
  };
}
