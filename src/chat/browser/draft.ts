import type { Message } from "../chat.ts";
import { withInputHeld, write } from "./submit.ts";
import type { Tab } from "./tab.ts";

/** How long the keys must rest, in milliseconds, for the person to count as having paused. */
const PAUSE = 1500;

/** What the person has typed in the composer. It is set aside for each turn, and put back after the reply. */
export class Draft {
  private text = "";
  private types = false;
  /** The first lines of the last prompts, which a page that refused them leaves in its composer. */
  private own: string[] = [];

  get isSetAside(): boolean {
    return this.text !== "";
  }

  /** Gives a person who is typing the time to pause. Called before the tab moves, which would lose the draft. */
  async makeWay(tab: Tab, message: Message): Promise<void> {
    this.own = [...this.own.slice(-1), message.text.split("\n", 1)[0]];
    const deadline = performance.now() + tab.patience.typing;
    while ((await tab.ask("idle")).typed < PAUSE && performance.now() < deadline) await tab.pause();
    if (await this.theirs(tab)) await withInputHeld(tab, () => this.setAside(tab));
  }

  async setAside(tab: Tab): Promise<void> {
    const text = await this.theirs(tab);
    this.text += text;
    if (text) await write(tab, "");
  }

  async putBack(tab: Tab): Promise<void> {
    if (!this.isSetAside) return;
    await withInputHeld(tab, async () => {
      await write(tab, this.text + (await this.theirs(tab)));
      this.text = "";
    });
  }

  private async theirs(tab: Tab): Promise<string> {
    // Until someone has typed, any text in the composer is the page's, such as a placeholder.
    this.types ||= Number.isFinite((await tab.ask("idle")).typed);
    if (!this.types) return "";
    const text = (await tab.ask("draft")).replace(/\n$/, "").replaceAll("\u00a0", " ");
    return this.own.some((line) => text.includes(line)) ? "" : text;
  }
}
