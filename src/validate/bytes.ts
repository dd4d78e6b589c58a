export function toBytes(...arrays: ArrayBufferView[]): Buffer {
  return Buffer.concat(arrays.map((array) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength)));
}

/** A copy that starts at offset 0, as typed arrays need. */
export function aligned(bytes: Uint8Array): ArrayBuffer {
  return new Uint8Array(bytes).buffer;
}
