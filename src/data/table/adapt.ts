// Reads a new file's cells by the readings that training settled.
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import type { Database } from "./database.ts";
import { sampleSize } from "./limits.ts";
import { type ColumnToLoad, type Loaded, readHead, sampleCells, strayWarnings } from "./load.ts";
import { adapt, gatherEvidence, isTyped, refuseAmbiguous } from "./notation.ts";
import { type DateReading, isParsed, type NumberReading } from "./reading.ts";
import type { Source } from "./source.ts";
import type { ReadOptions } from "./types.ts";
import { listed, named, quoted } from "./words.ts";

export async function adaptNotation(
  db: Database,
  source: Source,
  wanted: ColumnToLoad[],
  options: ReadOptions,
): Promise<ColumnToLoad[]> {
  const head = await readHead(db, source);
  const parsed = wanted.filter(({ reading }) => isParsed(reading));
  const indexes = parsed.map(({ index }) => index);
  const whole = head.columns[0].length < sampleSize(source.names.length);
  const samples = whole ? indexes.map((index) => head.cells[index]) : await sampleCells(db, source, indexes);
  const columns = parsed.map(({ reading, index }, i) => gatherEvidence(samples[i], reading, isTyped(source, index)));
  for (const [i, column] of parsed.entries()) {
    const judged = adapt(columns[i], { ...options, separator: source.separator, columns });
    refuseAmbiguous(judged, source.names[column.index], source.file);
    column.reading = judged.reading;
  }
  return wanted;
}

/** Refuses a column that mostly cannot be read, and gives warnings for the rest. */
export function checkCells(source: Source, wanted: ColumnToLoad[], loaded: Loaded): string[] {
  const { file, names } = source;
  const novel: string[] = [];
  for (const [i, { index, reading }] of wanted.entries()) {
    const { count, examples } = loaded.strays[i];
    const [name, some] = [quoted(names[index]), named([...examples], 3)];
    if (isParsed(reading) && count > loaded.filled[i]) {
      throw new UserFault(
        `Column ${name} of ${file} holds ${some}, where the training file has ${expected(reading)}. Write it as there, or leave it blank.`,
      );
    }
    const usual = reading.role === "category" ? (reading.unseen ?? 1) : 1;
    if (count >= 3 && count / loaded.count > 0.1 + 2 * usual) novel.push(`${count} in ${name} (${some})`);
  }
  const rows = counted(loaded.count, "row");
  return [
    ...strayWarnings(source, wanted, loaded),
    ...(novel.length > 0
      ? [
          `Of the ${rows} of ${file}, unusually many have a category that training lacks, and may be predicted worse than the score says: ${listed(novel)}.`,
        ]
      : []),
  ];
}

function expected(reading: NumberReading | DateReading): string {
  if (reading.role === "date") return "dates";
  if (reading.format === "duration") return "durations, such as 01:30:00";
  if (reading.format === "flag") return "true and false";
  return reading.largest ? "percentages, such as 45% or 0.45" : `numbers${reading.unit ? ` of ${reading.unit}` : ""}`;
}
