import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, extname, join, sep } from "node:path";
import { setImmediate } from "node:timers/promises";
import prettyBytes from "pretty-bytes";
import { median } from "../../arrays.ts";
import { errorMessage, UserFault } from "../../faults.ts";
import type { Progress } from "../../progress.ts";
import { counted } from "../../text.ts";
import { FILE_LIMITS, IMAGE_NAME, SOUND_NAME } from "./folder.ts";
import { inspectImage } from "./image.ts";
import { fileSize, type Original, readOriginal } from "./originals.ts";

/** The folder, beside a stored table, that its paths lead to. */
const FILES = "files";
/** Every stored file has this time, since a class's files were often made together. */
const TIME = new Date("2000-01-01T00:00:00Z");
const LOOKED_AT = 200;

/** A file that is no image has no width or height: they are 0. */
export interface FileFacts {
  bytes: number;
  width: number;
  height: number;
}

/** A file that could be read: what a table's cell becomes, and a number that its copies share. */
export interface Taken {
  cell: string;
  copy: number;
}

/** A task's files, each under a name made from its content alone. */
export class FileStore {
  readonly #files = new Map<string, FileFacts & { source: Original }>();
  readonly #given = new Set<string>();
  /** Folders that hold the originals, whose names may give labels away. */
  origins: string[] = [];

  constructor(private readonly progress?: Progress) {}

  /** Opens what `keepIn` wrote. */
  static load(folder: string): FileStore {
    const store = new FileStore();
    const { origins, files } = JSON.parse(fs.readFileSync(join(folder, "files.json"), "utf8"));
    store.origins = origins;
    for (const [cell, bytes, width, height] of files) {
      store.#files.set(cell, { bytes, width, height, source: { path: join(folder, cell) } });
    }
    return store;
  }

  /** Reads these files: as images, or else as they are, under `extension`. One that cannot be read gives undefined. */
  async take(originals: Original[], extension: string | null): Promise<(Taken | undefined)[]> {
    const sizes: number[] = [];
    await this.#each(originals, "Looking for", (original) => sizes.push(fileSize(original)));
    checkSizes(originals, sizes);
    const taken: (Taken | undefined)[] = [];
    await this.#each(originals, "Reading", (source, i) => {
      this.#given.add(source.path);
      const bytes = sizes[i] > 0 ? readContent(source) : undefined;
      const image = bytes && extension === null ? inspectImage(bytes) : undefined;
      if (!bytes || (extension === null && !image)) return taken.push(undefined);
      const cell = `${FILES}/${hash(bytes).toString("hex", 0, 12)}${image ? `.${image.format}` : extension}`;
      this.#files.set(cell, { source, bytes: bytes.length, width: image?.width ?? 0, height: image?.height ?? 0 });
      return taken.push({ cell, copy: hash(image?.picture ?? bytes).readUIntBE(0, 6) });
    });
    const read = originals.filter((_, i) => taken[i]);
    this.origins.push(...new Set(read.flatMap(({ packed }) => packed?.zip ?? [])));
    this.origins.push(...sharedFolder(read.flatMap(({ path, packed }) => (packed ? [] : path))));
    return taken;
  }

  /** Whether `take` has been given this file. */
  knows({ path }: Original): boolean {
    return this.#given.has(path);
  }

  content(cell: string): Buffer | undefined {
    const file = this.#files.get(cell);
    return file && readContent(file.source);
  }

  facts(cell: string): FileFacts | undefined {
    return this.#files.get(cell);
  }

  /** How many distinct files there are, how many of them are images, and the median's pixels and bytes. */
  summary(): { count: number; images: number; pixels: number; bytes: number } {
    const all = [...this.#files.values()];
    return {
      count: all.length,
      images: all.filter(({ width }) => width > 0).length,
      pixels: median(all.map(({ width, height }) => width * height)),
      bytes: median(all.map(({ bytes }) => bytes)),
    };
  }

  /** Copies the files to `folder`, beside a table, and needs the originals no more. */
  async keepIn(folder: string): Promise<void> {
    await this.#write(folder, "Copying", copy);
    for (const [cell, file] of this.#files) file.source = { path: join(folder, cell) };
    const files = this.#sorted().map(([cell, { bytes, width, height }]) => [cell, bytes, width, height]);
    fs.writeFileSync(join(folder, "files.json"), JSON.stringify({ origins: this.origins, files }));
  }

  /** Shows the files in `folder` too, taking no more room where the disk has hard links. */
  place(folder: string): Promise<void> {
    return this.#write(folder, "Arranging", (source, target) => {
      try {
        fs.linkSync(fs.realpathSync.native(source.path), target);
      } catch {
        copy(source, target);
      }
    });
  }

  /** By name, so that the order in which they were written says nothing. */
  #sorted() {
    return [...this.#files].sort(([a], [b]) => (a < b ? -1 : 1));
  }

  #write(folder: string, verb: string, write: (source: Original, target: string) => void): Promise<void> {
    fs.mkdirSync(join(folder, FILES), { recursive: true });
    return this.#each(this.#sorted(), verb, ([cell, { source }]) => {
      try {
        write(source, join(folder, cell));
      } catch (error) {
        const room = prettyBytes([...this.#files.values()].reduce((sum, { bytes }) => sum + bytes, 0));
        throw new UserFault(
          `Cannot copy ${source.path}: ${errorMessage(error)}.\nKeep the files in place, and ${room} free in ${folder}.`,
        );
      }
    });
  }

  /** Small files are read several times faster one by one than through promises, so this only pauses to draw. */
  async #each<T>(items: T[], verb: string, action: (item: T, index: number) => unknown): Promise<void> {
    let drawn = Date.now();
    for (const [index, item] of items.entries()) {
      action(item, index);
      if (Date.now() - drawn < 50) continue;
      this.progress?.doing(`${verb} ${counted(items.length, "file")}`, index / items.length);
      await setImmediate();
      drawn = Date.now();
    }
  }
}

/** Null where the files are images. Others all get their commonest extension, since a rare one could mark a class. */
export function extensionFor(originals: Original[]): string | null {
  const some = originals.filter((_, i) => i % Math.ceil(originals.length / LOOKED_AT) === 0);
  const isImage = (original: Original) => {
    if (IMAGE_NAME.test(original.path)) return true;
    const size = SOUND_NAME.test(original.path) ? 0 : fileSize(original);
    return size > 0 && size <= FILE_LIMITS.fileBytes && inspectImage(readContent(original) ?? Buffer.alloc(0));
  };
  // Each image may have a file of notes or two beside it.
  if (4 * some.filter(isImage).length > some.length) return null;
  const all = some.map(({ path }) => /^\.[a-z]\w{0,7}$/.exec(extname(path).toLowerCase())?.[0] ?? "");
  const sounds = all.filter((one) => SOUND_NAME.test(one));
  const extensions = 2 * sounds.length >= all.length ? sounds : all;
  const count = (one: string) => extensions.filter((other) => other === one).length;
  const commonest = extensions.reduce((best, one) => (count(one) > count(best) ? one : best));
  return extensions === sounds || 2 * count(commonest) >= some.length ? commonest : "";
}

function hash(bytes: Uint8Array): Buffer {
  return createHash("sha256").update(bytes).digest();
}

function readContent(original: Original): Buffer | undefined {
  try {
    return readOriginal(original);
  } catch {
    return undefined;
  }
}

function checkSizes(originals: Original[], sizes: number[]): void {
  const large = originals[sizes.findIndex((size) => size > FILE_LIMITS.fileBytes)]?.path;
  if (large !== undefined) {
    const limit = prettyBytes(FILE_LIMITS.fileBytes);
    throw new UserFault(`${large} is larger than ${limit}. Shrink or remove it, or use --mode script.`);
  }
  if (sizes.reduce((sum, size) => sum + size, 0) > FILE_LIMITS.bytes) {
    const limit = prettyBytes(FILE_LIMITS.bytes);
    throw new UserFault(`The files come to more than ${limit}. Give a sample of them, or use --mode script.`);
  }
}

function copy(source: Original, target: string): void {
  if (source.packed) fs.writeFileSync(target, readOriginal(source));
  else fs.copyFileSync(source.path, target, fs.constants.COPYFILE_FICLONE);
  fs.chmodSync(target, 0o644);
  fs.utimesSync(target, TIME, TIME);
}

/** The deepest folder that holds them all, unless that is the root. */
function sharedFolder(paths: string[]): string[] {
  let folder = dirname(paths[0] ?? sep);
  const isRoot = () => folder === dirname(folder);
  for (const path of paths) while (!isRoot() && !path.startsWith(folder + sep)) folder = dirname(folder);
  return isRoot() ? [] : [folder];
}
