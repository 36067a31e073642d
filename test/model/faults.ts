// Faults at the grain of disk blocks, and whether the bytes that they leave can show what happened.

const endOf = ({ position, bytes }) => position + bytes.length;

/** Each returns writes of `size` bytes at `position` of `segment`: zeros, or those `from` another block. */
const FAULTS = {
  zeroed: (block) => [block()],
  "zeroed into a header"(block, random) {
    const { segment, size } = block();
    const edge = random.pick(segment.entries.slice(1)).position + 1 + random.below(20);
    return [{ segment, position: Math.max(edge - size, 0), size: Math.min(size, edge) }];
  },
  stale: (block) => [{ ...block(), from: block() }],
  swapped(block) {
    const [one, other] = [block(), block()];
    return [
      { ...one, from: other },
      { ...other, from: one },
    ];
  },
  foreign: (block, _, donor) => [{ ...block(), from: block(donor), isForeign: true }],
  cut(block, random) {
    const { segment, position } = block();
    return [{ segment, cutAt: random.oneIn(4) ? random.pick(segment.entries).position : position }];
  },
  gone: (block) => [{ segment: block().segment, isGone: true }],
};

/** Applies one to three faults. `intact` are the batches that are unchanged in their own places. */
export function damage(log, donor, random) {
  const names = Array.from({ length: 1 + random.below(3) }, () => random.pick(Object.keys(FAULTS)));
  const writes = names.flatMap((name) => {
    const [size, step] = random.pick([
      [512, 512],
      [1024, 1024],
      [100 + random.below(900), 1],
    ]);
    const block = ({ segments } = log) => {
      const segment = random.pick(segments);
      return {
        segment,
        size,
        position: step * random.below(Math.max(Math.floor((segment.bytes.length - size) / step), 0) + 1),
      };
    };
    return FAULTS[name](block, random, donor);
  });
  const files = { ...log.files };
  for (const { segment, position, size, from, cutAt, isGone } of writes) {
    if (!(segment.file in files)) continue;
    const bytes = Buffer.from(files[segment.file].subarray(0, cutAt));
    const written = from?.segment.bytes.subarray(from.position, from.position + size) ?? Buffer.alloc(size ?? 0);
    if (position < bytes.length) written.copy(bytes, position);
    if (isGone && Object.keys(files).filter((name) => name.endsWith(".log")).length > 1) delete files[segment.file];
    else files[segment.file] = bytes;
  }
  const isIntact = (entry) => files[entry.file]?.subarray(entry.position, endOf(entry)).equals(entry.bytes);
  return { names, files, writes, intact: new Set(log.entries.filter(isIntact)) };
}

/** The valid batches that a write brings with it. The first may lack the bytes that no CRC covers. */
export const carriedBy = ({ from }) =>
  from?.segment.entries.filter(
    (entry) => entry.position + 17 >= from.position && endOf(entry) <= from.position + from.size,
  ) ?? [];

/** Whether a moved batch overlaps an intact one in zeros, or has landed so that one takes the other's offset. */
function sharesBytes(write, entry, intact) {
  const { segment, position, size, from } = write;
  const landed = { ...entry, position: position + entry.position - from.position };
  const isWhole = carriedBy(write).includes(entry);
  const overlaps = (own) => isWhole && intact.has(own) && own.position < endOf(landed) && landed.position < endOf(own);
  const isSplit = [position, position + size].some((edge) => landed.position < edge && edge <= landed.position + 17);
  return segment.entries.some(
    (own) => own !== entry && (overlaps(own) || (isSplit && own.position === landed.position)),
  );
}

/** Whether the files show which of their valid batches belong. */
export function showsWhatBelongs(log, { writes, intact }, isStopped) {
  const isRefuted = (stray) =>
    stray.last < log.segments[0].base ||
    (isStopped && stray.offset >= log.end) ||
    [...intact].some((entry) => entry.offset <= stray.last && stray.offset <= entry.last);
  return writes.every((write) => {
    if (write.from?.segment.entries.some((entry) => sharesBytes(write, entry, intact))) return false;
    const strays = write.isForeign ? carriedBy(write) : [];
    // Intact batches prevail over another log's only where they run on to a known end of their file.
    const pattern = write.segment.entries.map((entry) => (intact.has(entry) ? "+" : "-")).join("");
    const isCut = writes.some((other) => other.segment === write.segment && other.cutAt !== undefined);
    return strays.length === 0 || (strays.every(isRefuted) && !/-\++-/.test(pattern) && !isCut);
  });
}

/** Whether the files show every loss. */
export function showsWhatIsLost(log, { files, intact }, isStopped) {
  // With no clean stop, a ruined end can be a write in flight. A missing start is what retention leaves.
  if ((!isStopped && !intact.has(log.entries.at(-1))) || !(log.segments[0].file in files)) return false;
  // A segment that ends early between two batches, or is gone, is a plain gap unless an index or the log's end tells.
  return log.segments.every(({ file, bytes, entries }, at) => {
    const isWhole = files[file]?.length === bytes.length;
    const isLast = log.segments.slice(at + 1).every((later) => !(later.file in files));
    // The time index ends with the first batch that has the latest time.
    const isIndexed =
      log.hasIndexes && !entries.some((entry) => intact.has(entry) && entry.time === entries.at(-1).time);
    return isWhole || isIndexed || isLast;
  });
}
