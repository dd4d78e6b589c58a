// The candidates for sound, and for files of no known kind.
import { fileKind } from "../data/files/folder.ts";
import type { RunState } from "../journal/state.ts";
import { catalog } from "./catalog.ts";
import { heads, imageCandidates } from "./embeddings.ts";
import type { Candidate, Shape } from "./shape.ts";

/** About how many numbers a file becomes, and the module of nightfit_lib that makes them. */
const SPECTRA = { width: 460, module: "sounds", what: "the sounds' spectra" };
const SUMMARY = { width: 60, module: "summaries", what: "the files' summary numbers" };
/** The seconds on one core for a file and for each of its bytes, and the most bytes that are read. */
const READING = { sound: [0.002, 6e-8, 5e6], other: [5e-4, 2e-7, 200_000] };

/** Those that go before the table's candidates, and those that go after. */
export function fileCandidates(state: RunState, shape: Shape): { first: Candidate[]; last: Candidate[] } {
  const { count = 0, images, bytes = 0, extension = ".txt" } = shape.files ?? {};
  const kind = images ? "image" : fileKind(extension);
  if (kind === "text") return { first: [], last: [] };
  if (kind === "image") return { first: imageCandidates(state, shape), last: [] };
  const [each, byte, most] = READING[kind];
  const encoding = count * (each + byte * Math.min(bytes, most));
  if (kind === "other") {
    const wanted = /quickly|random cuts$|^A linear|of depth 6$|few columns/;
    return { first: [], last: onNumbers(shape, SUMMARY, wanted).map((one) => ({ ...one, encoding })) };
  }
  const first = heads(SPECTRA.what, SPECTRA.width, shape, { family: "spectra", params: {}, worth: 3, encoding });
  const others = onNumbers(shape, SPECTRA, /random cuts$|small leaves$|networks, small$|process, smooth/);
  return { first, last: others.map((one) => ({ ...one, after: first[0].idea })) };
}

/** The table's candidates that `wanted` picks, given numbers in place of each file. */
function onNumbers(shape: Shape, { width, module, what }: typeof SPECTRA, wanted: RegExp): Candidate[] {
  const roles = shape.roles.flatMap((role): Shape["roles"] => (role === "file" ? Array(width).fill("number") : [role]));
  return catalog({ ...shape, roles })
    .filter(({ idea }) => wanted.test(idea))
    .map((candidate) => ({
      ...candidate,
      idea: `${candidate.idea}, on ${what}`,
      endings: [`${module}.read_as_numbers`],
    }));
}
