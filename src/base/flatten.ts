const DONE = { done: true, value: undefined } as const;

/**
 * Iterates over what `expand` makes of each member of each group. An async generator would cost several promises per
 * item, which is more than it costs to decode a record.
 */
export class Flattened<Group, Member, Item> implements AsyncIterableIterator<Item> {
  private members: readonly Member[] = [];
  private member = 0;
  private items: readonly Item[] = [];
  private item = 0;
  private pulling: Promise<unknown> | null = null;

  constructor(
    private readonly groups: AsyncGenerator<Group>,
    private readonly membersOf: (group: Group) => readonly Member[],
    private readonly expand: (member: Member) => readonly Item[],
    private readonly signal?: AbortSignal,
    private release: (() => Promise<void>) | null = async () => undefined,
  ) {}

  [Symbol.asyncIterator](): this {
    return this;
  }

  /** Small enough for V8 to inline, and it allocates no closure. */
  next(): Promise<IteratorResult<Item, undefined>> {
    if (this.item < this.items.length && this.pulling === null && !this.signal?.aborted)
      return Promise.resolve({ done: false, value: this.items[this.item++] as Item });
    return this.nextMember();
  }

  private nextMember(): Promise<IteratorResult<Item, undefined>> {
    const again = (): Promise<IteratorResult<Item, undefined>> => this.next();
    if (this.pulling !== null) return this.pulling.then(again, again);
    try {
      this.signal?.throwIfAborted();
      while (this.item === this.items.length && this.member < this.members.length) {
        this.items = this.expand(this.members[this.member++] as Member);
        this.item = 0;
      }
    } catch (error) {
      return this.return().then(() => Promise.reject(error));
    }
    if (this.item < this.items.length) return Promise.resolve({ done: false, value: this.items[this.item++] as Item });

    const pulled = this.pull();
    this.pulling = pulled;
    return pulled.then((hasMore) => (hasMore ? this.next() : DONE));
  }

  private async pull(): Promise<boolean> {
    let hasMore = false;
    try {
      const { done, value } = await this.groups.next();
      if (done || this.release === null) return false;
      [this.members, this.member] = [this.membersOf(value), 0];
      hasMore = true;
      return true;
    } finally {
      if (!hasMore) await this.return();
      this.pulling = null;
    }
  }

  async return(): Promise<IteratorResult<Item, undefined>> {
    [this.members, this.member, this.items, this.item] = [[], 0, [], 0];
    const { release } = this;
    this.release = null;
    await this.groups.return(undefined);
    await release?.();
    return DONE;
  }
}
