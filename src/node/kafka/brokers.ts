// The connections to a cluster's brokers, who leads what, and which failures are worth another try.

import { isIP } from "node:net";
import type { Connection } from "@platformatic/kafka";
import { codeOf, messageOf, UsageError } from "../../base/errors.js";
import { PassingFailure, type TopicPartition } from "../../features/restore/target.js";
import type { ClientConfig } from "./client-config.js";

export type Libraries = typeof import("./libraries.js");

export interface Address {
  host: string;
  port: number;
}

type Metadata = Awaited<ReturnType<Libraries["metadataV9"]["api"]["async"]>>;

/** What the client's errors carry, at any depth. */
interface ClientError extends Error {
  errors?: ClientError[];
  apiId?: string;
  canRetry?: boolean;
  serverErrorMessage?: string | null;
}

const RETRY_MS = 200;
const MAX_REQUESTS = 64;
/** After these two, the partition's end is looked up, and sending goes on from there. */
const OUT_OF_STEP = ["OUT_OF_ORDER_SEQUENCE_NUMBER", "DUPLICATE_SEQUENCE_NUMBER"];

export const addressText = ({ host, port }: Address): string => `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;

function rootOf(error: ClientError): ClientError {
  const inner = error.errors?.find(({ apiId }) => apiId !== "UNKNOWN_SERVER_ERROR") ?? error.errors?.[0] ?? error.cause;
  return inner instanceof Error ? rootOf(inner) : error;
}

export const kafkaErrorOf = (error: unknown): string | undefined =>
  error instanceof Error ? rootOf(error.cause instanceof Error ? error.cause : error).apiId : undefined;

/** One line that names the cause. */
export function failureFrom(error: unknown, address: Address): Error {
  if (!(error instanceof Error) || error instanceof UsageError || error instanceof PassingFailure)
    return error as Error;
  const root = rootOf(error);
  const { apiId, canRetry, serverErrorMessage } = root;
  const reason = `${(serverErrorMessage || messageOf(root)).trim().replace(/\s+/g, " ").replace(/\.$/, "")}${apiId ? ` (${apiId})` : ""}`;
  // The client calls a damaged batch passing, since the network may have done it. Ours would be the same again.
  const isPassing = apiId
    ? (canRetry && apiId !== "CORRUPT_MESSAGE") || OUT_OF_STEP.includes(apiId)
    : /^(E[A-Z_]+|PLT_KFK_NETWORK)$/.test(codeOf(root) ?? "") && !codeOf(root)?.startsWith("ERR_");
  return new (isPassing ? PassingFailure : UsageError)(`${addressText(address)}: ${reason}.`, { cause: error });
}

export class Brokers {
  private readonly connections = new Map<string, Promise<Connection>>();
  private readonly leaders = new Map<string, Map<number, number>>();
  private addresses = new Map<number, Address>();
  private controllerId = -1;
  private isClosed = false;
  /** The broker that answers what any can. */
  private usual: Address;

  constructor(
    readonly libraries: Libraries,
    private readonly bootstrap: readonly Address[],
    readonly config: ClientConfig,
  ) {
    this.usual = bootstrap[0] as Address;
  }

  private connect(address: Address): Promise<Connection> {
    // When one partition fails, this stops the others too.
    if (this.isClosed) throw new UsageError("The connection was closed.");
    const key = addressText(address);
    const known = this.connections.get(key);
    if (known !== undefined) return known;
    const { clientId, connection: options } = this.config;
    const connection = new this.libraries.Connection(clientId, {
      ...options,
      maxInflights: MAX_REQUESTS,
      tlsServerName: isIP(address.host) === 0,
    });
    const connected = connection.connect(address.host, address.port) as Promise<void>;
    const ready = connected.then(() => connection);
    const forget = (): void => {
      if (this.connections.get(key) === ready) this.connections.delete(key);
      connection.socket?.destroy();
    };
    connection.on("error", forget).on("close", forget);
    ready.catch(forget);
    this.connections.set(key, ready);
    return ready;
  }

  /** One try. */
  async ask<T>(address: Address, request: (connection: Connection) => Promise<T>): Promise<T> {
    let connection: Connection | undefined;
    try {
      connection = await this.connect(address);
      return await request(connection);
    } catch (error) {
      // After a timeout, the client no longer reads the answers on that connection.
      if (kafkaErrorOf(error) === undefined) connection?.socket.destroy();
      throw failureFrom(error, address);
    }
  }

  /** Tries each known broker once. */
  async askAny<T>(request: (connection: Connection) => Promise<T>): Promise<T> {
    const all = [this.usual, ...this.addresses.values(), ...this.bootstrap];
    let first: unknown;
    for (const address of new Map(all.map((known) => [addressText(known), known])).values()) {
      try {
        const answer = await this.ask(address, request);
        this.usual = address;
        return answer;
      } catch (error) {
        if (!(error instanceof PassingFailure) || kafkaErrorOf(error) !== undefined) throw error;
        first ??= error;
      }
    }
    throw first;
  }

  /** Tries again while the failure may pass, each time with fresh metadata. */
  async persist<T>(attempt: () => Promise<T>): Promise<T> {
    for (const deadline = Date.now() + this.config.timeoutMs; ; ) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof PassingFailure)) throw error;
        if (Date.now() > deadline) throw new UsageError(error.message);
        this.leaders.clear();
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  /** The client throws at any error in an answer, though one partition without a leader leaves the rest good. */
  async metadata(topics: string[]): Promise<Metadata> {
    const answer = await this.askAny((connection) =>
      this.libraries.metadataV9.api
        .async(connection, topics, false, false)
        .catch((error: { response?: Metadata }) => error.response ?? Promise.reject(error)),
    );
    this.addresses = new Map(answer.brokers.map(({ nodeId, host, port }) => [nodeId, { host, port }]));
    this.controllerId = answer.controllerId;
    for (const { name, partitions } of answer.topics)
      this.leaders.set(
        name ?? "",
        new Map(partitions.map(({ partitionIndex, leaderId }) => [partitionIndex, leaderId])),
      );
    return answer;
  }

  async controller(): Promise<Address> {
    await this.metadata([]);
    return this.addresses.get(this.controllerId) ?? this.usual;
  }

  /** Undefined if it is not known at the moment. */
  knownLeaderOf({ topic, partition }: TopicPartition): Address | undefined {
    return this.addresses.get(this.leaders.get(topic)?.get(partition) ?? -1);
  }

  async leaderOf(place: TopicPartition): Promise<Address> {
    if (this.knownLeaderOf(place) === undefined) await this.metadata([place.topic]);
    const leader = this.knownLeaderOf(place);
    if (leader === undefined) throw new PassingFailure(`${place.topic}-${place.partition} has no leader.`);
    return leader;
  }

  /** The error for a code in an answer. */
  failureOf(address: Address, code: number, serverErrorMessage: string | null): Error {
    const { protocolErrors, protocolErrorsCodesById } = this.libraries;
    const { id = `error ${code}`, message = "", canRetry } = protocolErrors[protocolErrorsCodesById[code] ?? ""] ?? {};
    return failureFrom(Object.assign(new Error(message), { apiId: id, canRetry, serverErrorMessage }), address);
  }

  close(): void {
    this.isClosed = true;
    for (const ready of this.connections.values())
      ready.then(
        (connection) => connection.socket.destroy(),
        () => undefined,
      );
  }
}
