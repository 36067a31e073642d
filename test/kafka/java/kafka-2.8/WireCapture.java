import java.util.Map;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.MemoryRecords;

/** The frames of Kafka 2.8. The argument is the bootstrap address. */
public final class WireCapture {
  public static void main(String[] args) throws Exception {
    WireTopics topics = new WireTopics(new Cluster(args[0]));
    WireClient client = new WireClient(args[0]);
    var fromStart = WireClient.from(0, 0);

    // Stored as magic 2; the broker converts it down for versions 0 to 3.
    var clicks = topics.withTwoBatches("wire-clicks", 1);
    for (int version = 0; version <= 12; version++) {
      client.captureFetch("fetch-2.8-v" + version, version, WireClient.select(clicks, fromStart));
    }

    // Legacy messages keep their int32 lengths inside a flexible response.
    for (int magic = 0; magic <= 1; magic++) {
      var legacy = topics.create("wire-magic" + magic, 1, MessageFormat.config(magic));
      Cluster.sendBatch(topics.cluster().producer("none"), WireTopics.clicks(legacy, 0, 0, 100));
      client.captureFetch("fetch-2.8-v12-magic" + magic, 12, WireClient.select(legacy, fromStart));
    }

    var produced = topics.create("wire-produce", 1, Map.of());
    client.captureProduce("produce-v0", 0, produced, records(0, CompressionType.NONE));
    client.captureProduce("produce-v1", 1, produced, records(0, CompressionType.LZ4));
    client.captureProduce("produce-v2", 2, produced, records(1, CompressionType.GZIP));
  }

  private static MemoryRecords records(int magic, CompressionType codec) {
    return MemoryRecords.withRecords((byte) magic, codec, WireTopics.simpleClicks(3));
  }
}
