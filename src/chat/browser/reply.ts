import type { Message, Reply } from "../chat.ts";
import type { Look, Shape } from "./inpage/probe.ts";
import { copiedMessage, rebuilt } from "./markdown.ts";
import type { NetworkWatch } from "./network.ts";
import { alertIn, type PageSetback, readBanners, turnSetback } from "./setback.ts";
import type { Tab } from "./tab.ts";

const MOST_CHARACTERS = 1_000_000;
const MOST_ELEMENTS = 100_000;
const SLOW_LOOK = 500;
/** Each click on Continue costs a message. */
const MOST_CONTINUES = 3;
/** Not `lost`, since the reply can be looked for at the conversation's own address. */
const LEFT: PageSetback = { kind: "down", sent: "yes", text: "The tab left the conversation during the reply." };

/** What earlier turns have shown about the page. */
export interface PageTraits {
  /** Its busy sign stays while code is being written, unlike a spinner that leaves at the first word. */
  busyCoversCode: boolean;
  /** A test message has just shown the reply's selector to be right, so code outside it is not the reply's. */
  proven?: boolean;
}

interface Watch {
  traits: PageTraits;
  /** Absent where the message was sent before this tab was watched. */
  network?: NetworkWatch;
  onLook?(look: Look): void;
  /** Whether the tab shows another conversation than the message's. */
  elsewhere?(look: Look): boolean;
  /** Whether a turn that waits for a click on Continue may have it. */
  mayContinue?(): Promise<boolean>;
}

/**
 * How long a reply must stay unchanged to count as over. Where the page says that it is, this only covers its last
 * redraw, or the gap between a preamble and the answer. Where it does not, it must outlast a stall.
 */
function quietNeeded(tab: Tab, look: Look, shape: Shape, traits: PageTraits, { several }: Message): number {
  const { unsure } = tab.patience;
  if (look.busy) return look.done ? 1500 : Number.POSITIVE_INFINITY;
  if (look.done) return 150;
  const covered = traits.busyCoversCode || (!look.outran && shape !== "open");
  const signalled = look.worked && !look.drafting && !tab.site.selectors.done && covered;
  const closed = Math.min(5000, unsure);
  if (!signalled) return { ended: several ? closed : 600, closed, open: unsure, prose: unsure }[shape];
  // A busy page may drop its sign well before it has drawn the last of the code.
  return { ended: 150, closed: 250, open: Math.min(3000, unsure), prose: look.size < 3 ? unsure : 3000 }[shape];
}

/** Waits for the end of the reply to a message that has arrived, and reads it. */
export async function awaitReply(tab: Tab, message: Message, watch: Watch): Promise<Reply | PageSetback> {
  const { patience } = tab;
  const { traits, network } = watch;
  const lost = (text: string): PageSetback => ({ kind: "lost", sent: "yes", text });
  const stale = async (problem: string): Promise<PageSetback> => ({
    ...lost(await tab.blame("reply", problem)),
    stale: true,
  });
  let continues = 0;
  const started = performance.now();
  const looks = { all: 0, slow: 0 };
  let copied = { size: 0, closed: false };
  let troubledAt: number | null = null;
  for (;;) {
    const asked = performance.now();
    const look = await tab.ask("look");
    const now = performance.now();
    looks.all++;
    if (now - asked > SLOW_LOOK) looks.slow++;
    if (!look.watching) {
      // The page has loaded anew, perhaps at the conversation's own address.
      await tab.ask("begin", message.text, true);
      continue;
    }
    if (watch.elsewhere?.(look)) return turnSetback(look, message, network, "yes") ?? LEFT;
    watch.onLook?.(look);
    traits.busyCoversCode ||= look.busy && look.hasCode;
    const { quietFor } = look;
    if (look.shape === "open" && !look.busy && quietFor > 150 && copied.size !== look.size) {
      // Only the message's copy can tell a block that is closed from one that has stalled.
      copied = { size: look.size, closed: /\n\s*(`{3,}|~{3,})\s*$/.test((await markdown(tab, look)).text) };
    }
    const shape = look.shape === "open" && copied.size === look.size && copied.closed ? "closed" : look.shape;
    const setback = turnSetback(look, message, network, "yes");
    troubledAt = setback ? (troubledAt ?? now) : null;

    if (look.paused && shape !== "ended" && !setback && continues++ < MOST_CONTINUES && (await watch.mayContinue?.())) {
      await tab.ask("goOn");
      await tab.until(patience.submit, ({ busy, size }) => busy || size > look.size);
      continue;
    }
    // A script on the page that the selector does not cover must not be lost, whatever else it covers.
    if (look.extraText.code && !(shape && traits.proven)) {
      if (quietFor > (look.extraText.ended ? 1000 : patience.submit)) return stale("does not match the reply");
      await tab.pause(100);
      continue;
    }
    // A limit often appears beside the last reply that it allows.
    const usable = !setback || shape === "ended" || (setback.kind === "limit" && shape === "closed");
    if (shape && usable && quietFor >= (setback ? 1000 : quietNeeded(tab, look, shape, traits, message))) {
      const worn = look.elements > MOST_ELEMENTS || looks.slow > Math.max(2, looks.all / 2);
      const reply = await read(tab, look, message);
      if (tab.page.url() !== look.url && watch.elsewhere?.(await tab.ask("look"))) return LEFT;
      return { ...reply, ...(worn && { worn }) };
    }
    // Some pages stay busy after an error.
    if (setback && Math.min(quietFor, now - (troubledAt ?? now)) > (look.busy ? patience.submit : 1200)) return setback;
    if (look.size > MOST_CHARACTERS || now - started > patience.turn) return lost("The reply does not end.");
    if (look.busy && quietFor > patience.stall) {
      const stalled = lost(await tab.blame("busy", "still matches, but the reply has stalled"));
      // After a whole script, it is the selector that is wrong.
      return shape === "ended" ? { ...stalled, stale: true } : stalled;
    }
    if (!look.busy && !shape && quietFor > (look.drafting ? patience.stall : patience.reply)) {
      const alert = alertIn(look, message, "fresh");
      if (alert) return { kind: "lost", sent: "yes", text: alert, outage: true };
      if (!look.hasReplies && (look.extraText.letters > 20 || look.composer === "missing"))
        return stale("matched no reply");
      return lost(await tab.blame("reply", "matched no reply"));
    }
    await tab.pause(Math.min(look.busy ? 80 + (now - asked) : 40, 250));
  }
}

async function read(tab: Tab, look: Look, message: Message): Promise<Reply> {
  const banners = readBanners(look, message, "all");
  const notice = banners.find(({ kind }) => kind === "weaker")?.text;
  const { text, partial } = await markdown(tab, look);
  const cut = partial || look.cut || readBanners(look, message, "fresh").some(({ kind }) => kind === "cut");
  return { kind: "reply", text, ...(cut && { cut }), ...(notice && { notice }) };
}

async function markdown(tab: Tab, look: Look): Promise<{ text: string; partial: boolean }> {
  if (look.shape === "prose" && (await tab.ask("press", "card"))) {
    await tab.until(tab.patience.submit, async () => (await tab.ask("render")).blocks.length > 0);
  }
  const rendered = await tab.ask("render");
  let copies: string[] = [];
  for (const which of ["named", "any"] as const) {
    copies = await tab.ask("copy", which);
    const text = copiedMessage(rendered, copies);
    if (text) return { text, partial: false };
  }
  return rebuilt(rendered, copies);
}
