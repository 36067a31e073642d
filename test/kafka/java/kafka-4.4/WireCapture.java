import java.util.List;
import java.util.Map;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** The frames of Kafka 4.4. The argument is the bootstrap address. */
public final class WireCapture {
  /** In this order zstd falls on versions 7 and 12; earlier ones may not carry it. */
  private static final List<String> CODECS = List.of("snappy", "lz4", "zstd", "none", "gzip");
  /** Ends inside the second batch, past its header. */
  private static final int CUT_BYTES = 200;

  public static void main(String[] args) throws Exception {
    WireTopics topics = new WireTopics(new Cluster(args[0]));
    WireClient client = new WireClient(args[0]);

    var clicks = topics.withTwoBatches("wire-clicks", 3);
    var fromStart = WireClient.from(0, 0);
    for (int version = 4; version <= 18; version++) {
      client.captureFetch("fetch-4.4-v" + version, version, WireClient.select(clicks, fromStart));
    }

    var cut = WireClient.from(0, 0).setPartitionMaxBytes(CUT_BYTES);
    client.captureFetch("fetch-4.4-v12-partial", 12, WireClient.select(clicks, cut));

    var transactions = WireClient.select(withAbortedTransactions(topics), fromStart);
    client.captureFetch("fetch-4.4-v12-read-committed", 12, IsolationLevel.READ_COMMITTED, transactions);

    // Data, an offset out of range, a start inside a batch, no such partition; then a topic with nothing new.
    var several = WireClient.select(
        clicks, fromStart, WireClient.from(1, 999), WireClient.from(2, 3), WireClient.from(7, 0));
    var produced = topics.create("wire-produce", 1, Map.of());
    client.captureFetch("fetch-4.4-v16-partitions", 16, several, WireClient.select(produced, fromStart));

    for (int version = 3; version <= 13; version++) {
      Compression compression = Compression.of(CODECS.get(version % CODECS.size())).build();
      MemoryRecords records = MemoryRecords.withRecords(compression, WireTopics.simpleClicks(3));
      client.captureProduce("produce-v" + version, version, produced, records);
    }
  }

  private static WireClient.Topic withAbortedTransactions(WireTopics topics) throws Exception {
    Cluster cluster = topics.cluster();
    var topic = topics.create("wire-transactions", 1, Map.of());
    var first = cluster.transactionalProducer("wire-first", "none");
    var second = cluster.transactionalProducer("wire-second", "none");
    for (int round = 0; round < 2; round++) {
      first.beginTransaction();
      second.beginTransaction();
      Cluster.sendBatch(first, WireTopics.clicks(topic, 0, 4 * round, 2));
      Cluster.sendBatch(second, WireTopics.clicks(topic, 0, 4 * round + 2, 2));
      (round == 0 ? first : second).abortTransaction();
      (round == 0 ? second : first).commitTransaction();
    }
    TopicPartition partition = new TopicPartition(topic.name(), 0);
    int recordsAndMarkers = 8 + 4;
    Cluster.waitUntil(
        "all markers land", () -> cluster.endOffset(partition, IsolationLevel.READ_COMMITTED) == recordsAndMarkers);
    return topic;
  }
}
