// Parses a `searchStream` response, `[{"results":[row, …], …}, …]`, incrementally. Streaming JSON parsers are several
// times slower than JSON.parse, so this only finds the row boundaries and passes the rows to JSON.parse.

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const COMMA = 0x2c;
/** The nesting depth of a row: inside the response array, a batch object and its `results` array. */
const ROW_DEPTH = 3;

/** Parses the comma-separated rows between two byte offsets. Throws `SyntaxError` unless they are complete. */
function parseRows(bytes: Buffer, startOffset: number, endOffset: number): unknown[] {
  return JSON.parse(`[${bytes.toString('utf8', startOffset, endOffset)}]`);
}

export class ResultSplitter {
  /** The response so far, with every `results` array empty. */
  #envelope = '';
  /** Bytes that have been scanned, but not yet parsed or appended to the envelope. */
  #pendingBytes: Buffer = Buffer.alloc(0);
  #depth = 0;
  #isInResults = false;
  #isInString = false;
  /** Whether the previous chunk ended with a backslash, which escapes the next chunk's first byte. */
  #hasPendingEscape = false;

  /** Returns the rows that `chunk` completes. Throws `SyntaxError` if they are not valid JSON. */
  push(chunk: Uint8Array): unknown[] {
    const bytes = Buffer.concat([this.#pendingBytes, chunk]);
    const endOffset = bytes.length;
    let rows: unknown[] = [];
    let startOffset = 0;
    let offset = this.#pendingBytes.length + (this.#hasPendingEscape ? 1 : 0);
    let lastCommaOffset = -1;
    let depth = this.#depth;
    let isInString = this.#isInString;

    // Most chunks lie within one batch and need no scan: if the text before the last `},{` parses, it is complete rows.
    const separatorOffset = this.#isInResults ? bytes.lastIndexOf('},{') : -1;
    if (separatorOffset >= 0) {
      try {
        rows = parseRows(bytes, 0, separatorOffset + 1);
        startOffset = separatorOffset + 2;
        offset = startOffset;
        depth = ROW_DEPTH;
        isInString = false;
      } catch {
        // The batch ends before the separator, or the separator is inside a row.
      }
    }
    while (offset < endOffset) {
      const byte = bytes[offset];
      offset++;
      if (isInString) {
        if (byte === QUOTE) isInString = false;
        else if (byte === BACKSLASH) offset++;
      } else if (byte === QUOTE) {
        isInString = true;
      } else if (byte === COMMA) {
        if (depth === ROW_DEPTH && this.#isInResults) lastCommaOffset = offset - 1;
      } else if (byte === OPEN_OBJECT) {
        depth++;
      } else if (byte === CLOSE_OBJECT) {
        depth--;
      } else if (byte === OPEN_ARRAY) {
        depth++;
        if (depth !== ROW_DEPTH) continue;
        const text = bytes.toString('utf8', startOffset, offset);
        this.#envelope += text;
        this.#isInResults = /"results"\s*:\s*\[$/.test(text);
        startOffset = offset;
      } else if (byte === CLOSE_ARRAY) {
        if (depth === ROW_DEPTH && this.#isInResults) {
          rows = rows.concat(parseRows(bytes, startOffset, offset - 1));
          startOffset = offset - 1;
          this.#isInResults = false;
        }
        depth--;
      }
    }
    if (this.#isInResults && lastCommaOffset >= startOffset) {
      rows = rows.concat(parseRows(bytes, startOffset, lastCommaOffset));
      startOffset = lastCommaOffset + 1;
    }

    this.#pendingBytes = bytes.subarray(startOffset);
    this.#depth = depth;
    this.#isInString = isInString;
    this.#hasPendingEscape = offset > endOffset;
    return rows;
  }

  /** Returns the whole response without its rows. Throws `SyntaxError` if the response is truncated. */
  end(): unknown {
    return JSON.parse(this.#envelope + this.#pendingBytes.toString());
  }
}
