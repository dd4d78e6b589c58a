// The pieces that the live page draws in the browser, and the report into its file.
import type { ComponentChildren, VNode } from "preact";
import type { Bar, Costs, Tile } from "./view.ts";

export function percent(share: number): string {
  return `${(100 * Math.min(1, Math.max(0, share || 0))).toFixed(1)}%`;
}

export function Brand(): VNode {
  return (
    <span class="brand">
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d="M6.5 1.2a7 7 0 1 0 8.3 8.3 5.9 5.9 0 0 1-8.3-8.3z" />
      </svg>
      nightfit
    </span>
  );
}

interface CardProps {
  title: string;
  note?: string;
  aside?: VNode;
  /** It has a row to itself. */
  wide?: boolean;
  children: ComponentChildren;
}

export function Card(props: CardProps): VNode {
  return (
    <section class={props.wide ? "card wide" : "card"} aria-label={props.title}>
      <div class="heading">
        <h2>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
      {props.note && <p class="note">{props.note}</p>}
    </section>
  );
}

export function Tiles({ tiles }: { tiles: Tile[] }): VNode {
  return (
    <dl class="tiles">
      {tiles.map(({ label, value, note, share }) => (
        <div class="card" key={label}>
          <dt>{label}</dt>
          <dd class="value">{value}</dd>
          <dd class="note">{note}</dd>
          {share !== undefined && (
            <dd class="track" aria-hidden="true">
              <i style={{ width: percent(share) }} />
            </dd>
          )}
        </div>
      ))}
    </dl>
  );
}

/** Bars that are `parts` of a whole are drawn as shares of it, and others against the longest. */
export function Bars({ bars, parts = false }: { bars: Bar[]; parts?: boolean }): VNode {
  const most = bars.reduce((most, { value }) => (parts ? most + value : Math.max(most, value)), 0);
  return (
    <table class="bars">
      <tbody>
        {bars.map(({ label, value, text }) => (
          <tr key={label}>
            <th scope="row">{label}</th>
            <td>
              <div class="track">
                <i style={{ width: percent(most > 0 ? value / most : 0) }} />
              </div>
            </td>
            <td class="number">{text}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Spending({ costs: { time, money, notes } }: { costs: Costs }): VNode {
  return (
    <Card title="Where the time and money went" note={notes.join(" ")}>
      <Bars bars={time} parts />
      {money.length > 0 && <Bars bars={money} parts />}
    </Card>
  );
}

export function Warnings({ warnings }: { warnings: string[] }): VNode {
  return (
    <Card title="Warnings" note={warnings.length === 0 ? "There were none." : undefined}>
      <ul class="warnings">
        {warnings.map((text) => (
          <li key={text}>{text}</li>
        ))}
      </ul>
    </Card>
  );
}

/** The head of a table with a column of names, and then columns of numbers. */
export function ListHead({ first, numbers }: { first: string; numbers: string[] }): VNode {
  return (
    <thead>
      <tr>
        <th scope="col">{first}</th>
        {numbers.map((head) => (
          <th key={head} scope="col" class="number">
            {head}
          </th>
        ))}
      </tr>
    </thead>
  );
}
