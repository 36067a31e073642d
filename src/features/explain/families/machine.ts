// Error lines in which the operating system has refused something. These outrank whatever Kafka was doing at the time.

import type { Family } from "./family.js";

const NOT_DAMAGE = "This is not damage, so delete no file because of it.";

export const MACHINE_FAMILIES: readonly Family[] = [
  [
    /No space left on device|Disk quota exceeded|not enough space on the disk|fault occurred in (a recent|an) unsafe memory access/i,
    ["disk-full", "torn-tail", "bad-checkpoint"],
    [
      "The disk is full: it has no space or no inode left, or a quota is used up. Grow the volume, or move whole partition directories.",
      "The write that failed may have left a partial batch, so check the logs before the next start.",
    ],
    "space",
  ],
  [
    /being used by another process|user-mapped section open|AccessDeniedException: [a-z]:\\/i,
    [],
    [
      `Windows cannot rename or delete a file that is in use, as the broker's own are. A virus scanner or a permission can do the same. ${NOT_DAMAGE}`,
    ],
    "directory",
  ],
  [
    /AccessDeniedException|^(?!.*(BindException|SocketException|LinkError|bind to)).*(Permission denied|Access is denied|Operation not permitted)|is not a readable log directory/im,
    ["unwritable-file"],
    [
      `The broker's user lacks a permission. Often Kafka was once started as root, or a volume has another owner. ${NOT_DAMAGE}`,
    ],
    "config",
  ],
  [
    /Read-only file system|Input\/output error|Structure needs cleaning|Stale (NFS )?file handle/i,
    ["unreadable-sector", "unreadable-file"],
    [
      "The disk or its file system has failed, or is mounted read-only. Read the kernel's log, and copy what you can before a file system check.",
    ],
    "directory",
  ],
  [
    /IOException: Invalid argument/i,
    [],
    [
      `The file system refuses to resize or map a file, as network shares and a container's shared folders do. Put log.dirs on a local file system. ${NOT_DAMAGE}`,
    ],
    "none",
  ],
  [
    /Too many open files/i,
    [],
    [
      `The process has run out of file descriptors, of which it needs one for each segment and connection. Raise its limit. ${NOT_DAMAGE}`,
    ],
    "none",
  ],
  [
    /Map failed|Native memory allocation \(mmap\) failed/i,
    [],
    [
      `An index could not be mapped into memory. Each segment takes two maps: raise vm.max_map_count, or keep fewer segments. ${NOT_DAMAGE}`,
    ],
    "none",
  ],
  [
    /Failed to acquire lock on file|OverlappingFileLockException|Unable to lock/i,
    [],
    [
      `Another process has this directory's lock, such as a broker that is still stopping, or one with the same log.dirs. Deleting .lock would let both write. ${NOT_DAMAGE}`,
    ],
    "none",
  ],
];
