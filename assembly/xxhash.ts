const PRIME_1: u32 = 2654435761;
const PRIME_2: u32 = 2246822519;
const PRIME_3: u32 = 3266489917;
const PRIME_4: u32 = 668265263;
const PRIME_5: u32 = 374761393;

function mixLane(lane: u32, at: usize): u32 {
  return rotl<u32>(lane + load<u32>(at) * PRIME_2, 13) * PRIME_1;
}

/** xxHash32 with seed 0, the checksum of LZ4 frames. */
export function xxhash32(from: usize, sizeBytes: usize): u32 {
  const to = from + sizeBytes;
  let hash = PRIME_5;
  if (sizeBytes >= 16) {
    let first = PRIME_1 + PRIME_2;
    let second = PRIME_2;
    let third: u32 = 0;
    let fourth = 0 - PRIME_1;
    for (; from + 16 <= to; from += 16) {
      first = mixLane(first, from);
      second = mixLane(second, from + 4);
      third = mixLane(third, from + 8);
      fourth = mixLane(fourth, from + 12);
    }
    hash = rotl<u32>(first, 1) + rotl<u32>(second, 7) + rotl<u32>(third, 12) + rotl<u32>(fourth, 18);
  }
  hash += <u32>sizeBytes;
  for (; from + 4 <= to; from += 4) hash = rotl<u32>(hash + load<u32>(from) * PRIME_3, 17) * PRIME_4;
  for (; from < to; from++) hash = rotl<u32>(hash + <u32>load<u8>(from) * PRIME_5, 11) * PRIME_1;
  hash = (hash ^ (hash >> 15)) * PRIME_2;
  hash = (hash ^ (hash >> 13)) * PRIME_3;
  return hash ^ (hash >> 16);
}
