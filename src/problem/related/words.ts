import { type Database, identifier } from "../../data/table/database.ts";
import type { Share } from "../../data/table/types.ts";
import { listed, named, quoted } from "../../data/table/words.ts";
import { fenced } from "../../markdown.ts";
import { counted } from "../../text.ts";
import { linkNames } from "./sql.ts";
import { knownSql } from "./store.ts";
import type { Joins, Related } from "./types.ts";

const DESCRIBED = 30;

function how({ keys, ours, time = "", asOf }: Related): string {
  const pairs = keys.map((key, i) => (key === ours[i].name ? quoted(key) : `${quoted(key)} = ${quoted(ours[i].name)}`));
  const before = `where its ${quoted(time)} is before the row's ${quoted(ours.at(-1)?.name ?? "")}`;
  return [...(keys.length > 0 ? [`by ${pairs.join(", ")}`] : []), ...(asOf ? [before] : [])].join(", ");
}

/** A line for each table, for the person. */
export function describeJoins({ related = [], features }: Joins): string[] {
  return related.map((table) => {
    const count = features.filter(({ from, link }) => from === table.name && !link).length;
    const some = table.matched < 0.995 ? ` for ${Math.round(100 * table.matched)}% of the rows` : "";
    return `${table.many ? "Summed up" : "Joined"} ${table.name} ${how(table)}: ${counted(count, "feature")}${some}.`;
  });
}

/** What the model is told of `context.tables`. Under `schema` it holds no cell's value. */
export async function profileTables(db: Database, schema: Joins, share: Share): Promise<string[]> {
  const { related = [] } = schema;
  if (related.length === 0) return [];
  const lines: string[] = [];
  for (const table of related) {
    const columns = table.columns.filter(({ name }) => !table.keys.includes(name));
    const cells = columns.slice(0, DESCRIBED).map(({ name }) => identifier(name));
    const [[rows], ...facts] = await db.columns<number | (string | null)[] | null>(
      ["count(*)", ...cells.flatMap((cell) => [`approx_count_distinct(${cell})`, `approx_top_k(${cell}::VARCHAR, 4)`])],
      `(${knownSql(schema, table, "train")})`,
    );
    const { key, position, before } = linkNames(table.name);
    const time = table.time === undefined ? "" : ` by ${quoted(table.time)}`;
    lines.push(
      `${quoted(table.name)}: ${counted(Number(rows), "row")}, ${table.many ? "many" : "one"} for each key. Joined ${how(table)}.`,
      `  ${quoted(key)}: the key, also in X${table.asOf ? `, as is the row's cutoff ${quoted(before)}` : ""}`,
      `  ${quoted(position)}: from 1 within each key${time}`,
      ...columns.slice(0, DESCRIBED).map(({ name, role }, i) => {
        const values =
          share === "samples" ? [facts[2 * i + 1][0]].flat().filter((value) => typeof value === "string") : [];
        return `  ${quoted(name, 200)}: ${role}, about ${facts[2 * i][0]} distinct${values.length > 0 ? `; e.g. ${named(values)}` : ""}`;
      }),
      ...(columns.length > DESCRIBED
        ? [
            `  Also: ${listed(
              columns.slice(DESCRIBED).map(({ name }) => quoted(name)),
              60,
            )}`,
          ]
        : []),
    );
  }
  const cutoff = related.some(({ asOf }) => asOf)
    ? " Where X has a cutoff, use for each row only what is strictly before it: a key's later row in X brings more."
    : "";
  return [
    `X already has columns from related tables, named \`table.column\`, with the usual counts, sums, pivots and recency where a key has many rows. For features of your own, declare a \`context\` parameter: in \`fit\` and in \`predict\`, \`context.tables[name]\` is a DataFrame of that table's rows for the keys in X, so read it afresh in each and keep none in the model. Keys are hashed, and are no features: \`context.roles\` leaves them out.${cutoff}`,
    fenced(lines.join("\n")),
  ];
}
