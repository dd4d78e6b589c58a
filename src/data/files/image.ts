import { inflateSync } from "node:zlib";
import { imageMeta } from "image-meta";

/** Those that Pillow opens with no plug-in. */
const FORMATS = new Set(["png", "jpg", "gif", "webp", "bmp", "tiff", "pnm", "avif", "jp2"]);
const MOST_PIXEL_BYTES = 2 ** 29;

export interface Image {
  format: string;
  width: number;
  height: number;
  /** The picture without its metadata, so that a copy with other tags is still known for one. */
  picture: Uint8Array;
}

/** Undefined for what is no image, or one that was cut short. Nothing is decoded, so other damage may pass. */
export function inspectImage(bytes: Buffer): Image | undefined {
  try {
    const { type: format = "", width, height } = imageMeta(bytes);
    const picture = FORMATS.has(format) && height > 0 && findPicture(format, bytes);
    return picture ? { format, width, height, picture } : undefined;
  } catch {
    return undefined;
  }
}

function findPicture(format: string, bytes: Buffer): Uint8Array | false {
  if (format === "png") return pngRows(bytes);
  if (format === "jpg") return jpegScans(bytes);
  if (format === "webp") return bytes.readUInt32LE(4) + 8 <= bytes.length && bytes;
  if (format === "bmp") return bytes.readUInt32LE(2) <= bytes.length && bytes;
  return bytes;
}

function pngRows(bytes: Buffer): Uint8Array {
  const chunks: Record<string, Buffer[]> = { IHDR: [], PLTE: [], IDAT: [] };
  for (let at = 8; at + 8 <= bytes.length; ) {
    const end = at + 8 + bytes.readUInt32BE(at);
    chunks[bytes.toString("latin1", at + 4, at + 8)]?.push(bytes.subarray(at + 8, end));
    at = end + 4;
  }
  const rows = inflateSync(Buffer.concat(chunks.IDAT), { maxOutputLength: MOST_PIXEL_BYTES });
  return Buffer.concat([...chunks.IHDR, ...chunks.PLTE, rows]);
}

function jpegScans(bytes: Buffer): Uint8Array | false {
  const [START_OF_SCAN, END_OF_IMAGE] = [0xda, Buffer.from([0xff, 0xd9])];
  // Segments are stepped over, since one may hold a whole thumbnail.
  let at = 2;
  while (at >= 0 && bytes[at + 1] !== START_OF_SCAN) {
    const padding = bytes[at + 1] === 0xff || bytes[at + 1] === 0;
    at = bytes.indexOf(0xff, at + (padding ? 1 : 2 + bytes.readUInt16BE(at + 2)));
  }
  const end = at < 0 ? -1 : bytes.indexOf(END_OF_IMAGE, at);
  return end >= 0 && bytes.subarray(at, end);
}
