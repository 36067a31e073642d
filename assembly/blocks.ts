// LZ4 and Snappy blocks. Both decoders write only between `out` and `outEnd` plus the slack that
// memory.ts allows, and return the bytes written, or -1 for a malformed block.

/** Copies in whole vectors, so it may write up to 15 bytes too many. The ranges are at least 16 apart. */
function copyVectors(out: usize, from: usize, sizeBytes: usize): void {
  let done: usize = 0;
  do {
    v128.store(out + done, v128.load(from + done));
    done += 16;
  } while (done < sizeBytes);
}

/** Repeats earlier output. A short-distance match overlaps itself, so it is copied byte by byte. */
function copyMatch(out: usize, distanceBytes: usize, sizeBytes: usize): void {
  const from = out - distanceBytes;
  if (distanceBytes >= 16) inline.always(copyVectors(out, from, sizeBytes));
  else for (let done: usize = 0; done < sizeBytes; done++) store<u8>(out + done, load<u8>(from + done));
}

export function decodeLz4Block(from: usize, to: usize, outStart: usize, outEnd: usize): i32 {
  let out = outStart;
  while (from < to) {
    const token = <usize>load<u8>(from++);
    let literalBytes = token >> 4;
    for (let more = literalBytes === 15; more; more = load<u8>(from++) === 255) {
      if (from >= to) return -1;
      literalBytes += load<u8>(from);
    }
    if (literalBytes > to - from || literalBytes > outEnd - out) return -1;
    inline.always(copyVectors(out, from, literalBytes));
    from += literalBytes;
    out += literalBytes;
    if (from === to) return <i32>(out - outStart);

    if (to - from < 2) return -1;
    const distanceBytes = <usize>load<u16>(from);
    from += 2;
    let matchBytes = (token & 15) + 4;
    for (let more = matchBytes === 19; more; more = load<u8>(from++) === 255) {
      if (from >= to) return -1;
      matchBytes += load<u8>(from);
    }
    if (distanceBytes === 0 || distanceBytes > out - outStart || matchBytes > outEnd - out) return -1;
    inline.always(copyMatch(out, distanceBytes, matchBytes));
    out += matchBytes;
  }
  return -1; // A block ends with literals.
}

/** `from` points past the block's leading size. */
export function decodeSnappyBlock(from: usize, to: usize, outStart: usize, outEnd: usize): i32 {
  let out = outStart;
  while (from < to) {
    const tag = <usize>load<u8>(from++);
    const kind = tag & 3;
    let sizeBytes = (tag >> 2) + 1;
    if (kind === 0) {
      if (sizeBytes > 60) {
        const lengthBytes = sizeBytes - 60;
        sizeBytes = (load<u32>(from) & (u32.MAX_VALUE >> (32 - 8 * <u32>lengthBytes))) + 1;
        from += lengthBytes;
        if (from > to || sizeBytes === 0) return -1;
      }
      if (sizeBytes > to - from || sizeBytes > outEnd - out) return -1;
      inline.always(copyVectors(out, from, sizeBytes));
      from += sizeBytes;
    } else {
      let distanceBytes = <usize>load<u32>(from);
      if (kind === 1) {
        sizeBytes = ((tag >> 2) & 7) + 4;
        distanceBytes = ((tag >> 5) << 8) | (distanceBytes & 0xff);
      } else if (kind === 2) distanceBytes &= 0xffff;
      from += kind === 3 ? 4 : kind;
      if (from > to || distanceBytes === 0 || distanceBytes > out - outStart || sizeBytes > outEnd - out) return -1;
      inline.always(copyMatch(out, distanceBytes, sizeBytes));
    }
    out += sizeBytes;
  }
  return <i32>(out - outStart);
}
