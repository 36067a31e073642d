// The past transactions of each producer, from the records of `__transaction_state` that compaction has not yet removed.

import type { Marker } from "../format/batch/control-records.js";

/** One record of `__transaction_state`. */
export interface TransactionEntry {
  transactionalId: string;
  /** Its producer id, and the one before if the epoch has just run out. */
  producerIds: bigint[];
  producerEpoch: number;
  state: string;
  /** As `topic-partition`. */
  partitions: string[];
  /** Whether the record is of `transaction.version` 2, in which each end raises the epoch. */
  raisesEpoch: boolean;
  /** By the coordinator's clock. */
  startTimestamp: bigint;
  updateTimestamp: bigint;
}

export interface PastTransaction {
  /** The epochs that its data can have. */
  dataEpochs: number[];
  /** Whether no other transaction can have that epoch. */
  hasOwnEpoch: boolean;
  /** Null if only the record of its completion is left, which names none. */
  partitions: readonly string[] | null;
  startTimestamp: bigint;
  /** Null until the coordinator has decided. */
  end: { outcome: Marker; markerEpoch: number; timestamp: bigint } | null;
}

export interface ProducerHistory {
  transactions: PastTransaction[];
  /** No transaction is missing from this epoch on, nor from this time on. */
  wholeFrom: { epoch: number; timestamp: bigint };
  latestEpoch: number;
}

const OUTCOMES: Partial<Record<string, Marker>> = {
  PrepareCommit: "commit",
  CompleteCommit: "commit",
  PrepareAbort: "abort",
  CompleteAbort: "abort",
};
const MAX_EPOCH = 0x7fff;

function addOngoing({ transactions }: ProducerHistory, entry: TransactionEntry): void {
  const { producerEpoch, partitions, startTimestamp, raisesEpoch } = entry;
  const last = transactions.at(-1);
  if (last?.end === null && last.startTimestamp === startTimestamp && last.dataEpochs.includes(producerEpoch))
    last.partitions = partitions;
  else
    transactions.push({ dataEpochs: [producerEpoch], hasOwnEpoch: raisesEpoch, partitions, startTimestamp, end: null });
}

function addEnd(
  { transactions }: ProducerHistory,
  entry: TransactionEntry,
  outcome: Marker,
  markerEpoch: number,
): void {
  const { state, startTimestamp, raisesEpoch } = entry;
  const end = { outcome, markerEpoch, timestamp: entry.updateTimestamp };
  // A coordinator that aborts on its own, after a timeout, raises the epoch whatever the producer's version. So only a
  // commit shows that the producer took a new epoch for each transaction.
  const hasOwnEpoch = raisesEpoch && outcome === "commit";
  const [raised, kept] = [markerEpoch - 1, markerEpoch];
  const dataEpochs = raisesEpoch ? [raised] : outcome === "abort" ? [raised, kept] : [kept];
  const last = transactions.at(-1);
  if (last?.startTimestamp === startTimestamp) {
    if (last.end?.outcome === outcome && last.end.markerEpoch === markerEpoch) return;
    if (last.end === null && last.dataEpochs.some((epoch) => epoch === raised || epoch === kept)) {
      last.end = end;
      last.hasOwnEpoch ||= hasOwnEpoch;
      return;
    }
  }
  const partitions = state.startsWith("Prepare") ? entry.partitions : null;
  transactions.push({ dataEpochs, hasOwnEpoch, partitions, startTimestamp, end });
}

export class TransactionHistory {
  readonly byProducer = new Map<bigint, ProducerHistory>();
  hasGap = false;
  private readonly seenSinceGap = new Set<bigint>();

  /** @param producerIds The producers to follow. Without it, all are. */
  constructor(private readonly producerIds?: ReadonlySet<bigint>) {}

  /** Records are missing here, and any producer may have had some. */
  addGap(): void {
    this.hasGap = true;
    this.seenSinceGap.clear();
  }

  add(entry: TransactionEntry): void {
    const outcome = OUTCOMES[entry.state];
    // The end that uses up a producer's epochs is completed under its next id, at epoch 0.
    const isRenamed = outcome !== undefined && entry.raisesEpoch && entry.producerEpoch === 0;
    const [producerId, epoch] = isRenamed
      ? [entry.producerIds[1], MAX_EPOCH]
      : [entry.producerIds[0], entry.producerEpoch];
    if (producerId === undefined || this.producerIds?.has(producerId) === false) return;
    const isIdle = entry.state === "Empty";
    const known = this.byProducer.get(producerId);
    const wholeFrom =
      known !== undefined && this.seenSinceGap.has(producerId)
        ? known.wholeFrom
        : { epoch: isIdle ? epoch : epoch + 1, timestamp: isIdle ? entry.updateTimestamp : entry.startTimestamp };
    const history = { transactions: known?.transactions ?? [], wholeFrom, latestEpoch: epoch };
    this.byProducer.set(producerId, history);
    this.seenSinceGap.add(producerId);
    if (outcome !== undefined) addEnd(history, entry, outcome, epoch);
    else if (entry.state === "Ongoing") addOngoing(history, entry);
  }
}
