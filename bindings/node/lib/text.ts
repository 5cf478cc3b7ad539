// Text on its way into the module and out of it: the other side of src/text.rs.

export type Text = string | LongText;

interface LongText {
  readonly bytes: number;
  readonly isAscii: boolean;
  moveAsAscii(room: Uint8Array): void;
  moveAsUtf16(room: Uint16Array): number;
}

const small = Buffer.allocUnsafeSlow(1 << 16);
let large: WeakRef<Buffer> | undefined;

/** It is good until the next call. Using it again saves its page faults. */
function roomFor(bytes: number): Buffer {
  let room = bytes <= small.length ? small : large?.deref();
  if (!room || room.length < bytes) {
    room = Buffer.allocUnsafeSlow(bytes);
    large = new WeakRef(room);
  }
  return room;
}

/** A lone surrogate becomes U+FFFD, which is as long. */
export function utf8(text: string): Uint8Array {
  if (typeof text !== "string") {
    throw new TypeError("the text is not a string");
  }
  // Room for the worst case saves a pass to count the bytes.
  const room = roomFor(text.length * 3);
  return room.subarray(0, room.write(text));
}

export function stringOf(text: Text): string {
  if (typeof text === "string") return text;
  const { bytes, isAscii } = text;
  const room = roomFor(bytes * 2);
  if (isAscii) {
    text.moveAsAscii(room.subarray(0, bytes));
    return room.toString("latin1", 0, bytes);
  }
  return room.toString("utf16le", 0, 2 * text.moveAsUtf16(new Uint16Array(room.buffer, 0, bytes)));
}
