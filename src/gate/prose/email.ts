// Finds the earlier messages in a reply by email, which many mail programs do not mark with `>`.

const FROM = "From|Von|De|Da|Van|Från|Fra|Od|Lähettäjä|От|发件人|寄件者|差出人|보낸 사람";
const SENT =
  "Sent|Date|Gesendet|Datum|Envoyé|Enviad[oa](?: el| em)?|Fecha|Data|Inviato|Verzonden|Skickat|Sendt|" +
  "Wysłano|Lähetetty|Отправлено|Дата|发送时间|日期|寄件日期|送信日時|日時|보낸 날짜";
const SUBJECT = "Subject|Betreff|Objet|Asunto|Assunto|Oggetto|Onderwerp";
const TO = "To|An|À|Para|Aan";
const FORWARDED = "Original Message|Original|Forwarded message|Reply message|Replied Message|" +
  "Ursprüngliche Nachricht|Message d'origine|Mensaje original|Messaggio originale|Mensagem original|" +
  "Oorspronkelijk bericht|原始邮件|回复的原邮件";
const WROTE = "wrote|writes|schrieb|a écrit|escribió|ha scritto|escreveu|schreef|skrev|napisał|kirjoitti|" +
  "пишет|написал|写道|寫道|작성";

const FROM_HEADER = new RegExp(`^ ?(?:${FROM}) ?[:：]`, "im");
const MAIL_HEADER = new RegExp(`(?:^| )(?:${SENT}|${SUBJECT}) ?[:：]`, "i");
const TO_HEADER = new RegExp(`^ ?(?:${TO}) ?[:：]`, "i");
const DIVIDER = new RegExp(`^ ?(?:-{2,} ?(?:${FORWARDED}) ?-{2,}|Begin forwarded message:) ?$`, "i");
const SAYS_WROTE = new RegExp(`(?:${WROTE})`, "i");
const OPENS_ATTRIBUTION = /^[ -]*(?:(?:On|Am|Le|El|Il|Em|Op|Den|W dniu) |在)/;
const ENDS_ATTRIBUTION = /(?:[:：]|--) ?$/;
const ADDRESS = /\w@[\w-]+\.\w/;
/** A time, or a day and a comma, which "On 2026-05-04 the job wrote:" lacks. */
const DATE = /\d:\d\d|(?:\b(?:19|20)\d\d|\d[/.]\d\d?[/.]\d\d|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*),/;
/** How a forge's own notification ends. */
const FOOTER = /^ ?(?:Reply to this email directly|You(?: are|'re) receiving this)/im;
const MAY_HAVE_HISTORY = new RegExp(`[:：] ?$|^ ?--|${FROM_HEADER.source}`, "im");

/** Mail programs write short lines, and the patterns need not be linear on those. */
const LONGEST_LINE = 300;
const HEADER_LINES = 6;

/** `From:` and `To:` alone may be a writer's own words, as in "From: v1", so they need an address. */
function startsHeaders(lines: string[], at: number): boolean {
  if (!FROM_HEADER.test(lines[at])) return false;
  const block = lines.slice(at, at + HEADER_LINES);
  const has = (name: RegExp): boolean => block.some((line) => name.test(line));
  return has(MAIL_HEADER) || (ADDRESS.test(lines[at]) && has(TO_HEADER));
}

function isAttribution(line: string): boolean {
  if (!ENDS_ATTRIBUTION.test(line)) return false;
  const [dated, addressed] = [DATE.test(line), ADDRESS.test(line)];
  if (SAYS_WROTE.test(line)) return OPENS_ATTRIBUTION.test(line) ? dated || addressed : addressed;
  // In some languages Gmail writes only the time and the sender.
  return dated && addressed && />[:：] ?$/.test(line);
}

/** How many lines an "On DATE, NAME wrote:" takes from here, as it may be wrapped; or 0. */
function attributionLength(line: string, next: string = ""): number {
  if (isAttribution(line)) return 1;
  const wraps = OPENS_ATTRIBUTION.test(line) && DATE.test(line) && !OPENS_ATTRIBUTION.test(next);
  return wraps && isAttribution(`${line} ${next}`) ? 2 : 0;
}

/** Parts a reply from its history. `quote` is what stands in `text` for a marked quote. */
export function splitEmail(text: string, quote: string): { reply: string; history: string } {
  if (!MAY_HAVE_HISTORY.test(text)) return { reply: text, history: "" };
  const filled = [...text.matchAll(/^ ?\S.*/gm)];
  const lines = filled.map(([line]) => line.length > LONGEST_LINE ? "" : line);
  const startOf = (at: number): number => filled[at]?.index ?? text.length;
  // With the footer outside the quote, that quote is only part of the earlier message.
  const marksHistory = !FOOTER.test(text);
  const parts = { reply: "", history: "" };
  let replyFrom = 0;
  let at = 0;
  for (; at < lines.length; at++) {
    if (DIVIDER.test(lines[at]) || startsHeaders(lines, at)) break;
    const length = attributionLength(lines[at], lines[at + 1]);
    if (!length) continue;
    if (!marksHistory || lines[at + length]?.trim() !== quote) break;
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
