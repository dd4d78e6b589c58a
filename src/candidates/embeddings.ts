import { elapsed, type RunState } from "../journal/state.ts";
import { gpuServes } from "./gpu.ts";
import { type Candidate, matrixSizes, type Shape } from "./shape.ts";

/** `each` is the seconds on one core for a text, or for an image of 224 pixels a side. */
const IMAGE_ENCODERS = [
  { name: "ResNet-18", encoder: "timm/resnet18.a1_in1k", width: 768, each: 0.05 },
  { name: "ResNet-50", encoder: "timm/resnet50.a1_in1k", width: 3072, each: 0.13 },
];
const TEXT_ENCODERS = [
  { name: "MiniLM", encoder: "sentence-transformers/all-MiniLM-L6-v2", width: 384, each: 0.015 },
  {
    name: "multilingual MiniLM",
    encoder: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    width: 384,
    each: 0.03,
  },
];
/** `step` is the seconds of one training step on a GPU. */
const TUNED_ENCODERS = [
  { name: "MiniLM", params: {}, step: 0.02 },
  { name: "MPNet", params: { encoder: "sentence-transformers/all-mpnet-base-v2", rate: 3e-5 }, step: 0.06 },
];
export const PIXELS = "pixels and edges";
const SIDES = [224, 160, 112, 64];
/** The seconds to load an encoder, which two processes do. */
const LOAD_SECONDS = 6;
/** About how many cores a GPU encodes as fast as. */
const GPU_CORES = 100;
/** Text that is a small part of a table is embedded only once the run has lasted this long. */
const MINOR_TEXT_AFTER = 600_000;

type Base = Pick<Candidate, "family" | "params" | "worth" | "needs" | "encoding" | "after">;

/** A linear model on the vectors, and then one with a kernel, which finds them in the cache. */
export function heads(what: string, width: number, shape: Shape, base: Base): Candidate[] {
  const { oneHot, outputs, prepare } = matrixSizes(shape);
  const cost = (n: number, columns: number) => prepare(n) + 0.05 + 2e-8 * n * columns * (3 + outputs);
  const linear = { idea: `A linear model on ${what}`, rows: Math.min(50_000, 6e7 / (width + oneHot)), settle: 3 };
  return [
    { ...base, ...linear, fit: (n) => cost(n, width + oneHot) },
    {
      ...base,
      ...linear,
      idea: `A kernel model on ${what}`,
      params: { ...base.params, kernel: true },
      rows: Math.min(20_000, linear.rows),
      fit: (n) => 2 * cost(n, Math.min(2000, 300 + n / 5)),
      encoding: 0,
      after: linear.idea,
    },
  ];
}

/** Those on pixels and textures need only Pillow. */
export function imageCandidates(state: RunState, shape: Shape): Candidate[] {
  const { count, images, pixels } = shape.files ?? { count: shape.rows, images: 0, pixels: 0 };
  const reading = (count * (0.001 + 4e-9 * pixels)) / shape.cores;
  const floor = heads(PIXELS, 384, shape, { family: "pixels", params: {}, worth: 3, encoding: reading });
  if (images * 2 < count) return floor;

  const size = pixels > 48 ** 2 ? 64 : 32;
  const texture: Base = { family: "textures", params: { size }, worth: 4 };
  const turned = heads("textures", 749, shape, { ...texture, encoding: reading + count * 3e-6 * size ** 2 });
  const upright = { ...texture, params: { size, upright: true }, after: turned[0].idea };
  const textures = [...turned, ...heads("upright textures", 749, shape, upright)];

  const cores = gpuServes(state, "torch") ? GPU_CORES : shape.cores;
  let after: string | undefined;
  const pretrained = IMAGE_ENCODERS.flatMap(({ name, encoder, width, each }) => {
    const seconds = (side: number) => 2 * LOAD_SECONDS + reading + (count * each * (side / 224) ** 2) / cores;
    // Enlarging an image more than this gains little.
    const suits = (side: number) => side <= 7 * Math.sqrt(pixels) && seconds(side) <= state.budget.time / 5000;
    const side = SIDES.find(suits) ?? Math.min(...SIDES);
    const base: Base = { family: "image_embeddings", params: { encoder, side }, worth: 8, needs: "timm", after };
    const pair = heads(`${name}'s embeddings`, width, shape, { ...base, encoding: seconds(side) });
    after = pair[0].idea;
    return pair;
  });
  return [...floor, ...textures, ...pretrained];
}

export function textCandidates(state: RunState, shape: Shape): Candidate[] {
  const { texts, tabular } = matrixSizes(shape);
  if (texts === 0 || (tabular === 1 && elapsed(state) < MINOR_TEXT_AFTER)) return [];
  const cores = gpuServes(state, "torch") ? GPU_CORES : shape.cores;
  let after: string | undefined;
  const frozen = TEXT_ENCODERS.flatMap(({ name, encoder, width, each }) => {
    const base: Base = {
      family: "text_embeddings",
      params: { encoder },
      worth: 3,
      needs: "sentence-transformers",
      after,
    };
    const encoding = 2 * LOAD_SECONDS + (shape.rows * texts * each) / cores;
    const pair = heads(`${name}'s embeddings`, width * texts, shape, { ...base, encoding });
    after = pair[0].idea;
    return pair;
  });
  return gpuServes(state, "torch") ? [...frozen, ...fineTuned(shape, frozen[0].idea)] : frozen;
}

/** Each follows the last, and the first follows an attempt that has shown that the model hub answers. */
function fineTuned(shape: Shape, first: string): Candidate[] {
  const { prepare, tabular } = matrixSizes(shape);
  const idea = (name: string) => `${name}, fine-tuned on the GPU`;
  return TUNED_ENCODERS.map(({ name, params, step }, at) => ({
    family: "text_tuning",
    idea: idea(name),
    params,
    worth: tabular < 1 ? 6 : 1,
    rows: 200_000,
    // Three epochs in batches of 32.
    fit: (n) => LOAD_SECONDS + prepare(n) + step * Math.max(100, (3 * n) / 32),
    settle: 0,
    gpu: true,
    needs: "sentence-transformers",
    after: at === 0 ? first : idea(TUNED_ENCODERS[at - 1].name),
  }));
}
