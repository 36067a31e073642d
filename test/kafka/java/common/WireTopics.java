import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Topics of short records, to keep the captured frames small. */
record WireTopics(Cluster cluster) {
  WireClient.Topic create(String name, int partitions, Map<String, String> config) throws Exception {
    return new WireClient.Topic(name, cluster.createTopic(name, partitions, config));
  }

  /** Each partition has two batches of two records: one plain with a header, one in gzip. */
  WireClient.Topic withTwoBatches(String name, int partitions) throws Exception {
    WireClient.Topic topic = create(name, partitions, Map.of());
    for (int partition = 0; partition < partitions; partition++) {
      var plain = clicks(topic, partition, 0, 2);
      plain.get(0).headers().add("source", "web".getBytes(UTF_8));
      Cluster.sendBatch(cluster.producer("none"), plain);
      Cluster.sendBatch(cluster.producer("gzip"), clicks(topic, partition, 2, 2));
    }
    return topic;
  }

  static List<ProducerRecord<byte[], byte[]>> clicks(WireClient.Topic topic, int partition, int first, int count) {
    return IntStream.range(first, first + count)
        .mapToObj(n -> new ProducerRecord<>(topic.name(), partition, time(n), key(n), value(n)))
        .toList();
  }

  static SimpleRecord[] simpleClicks(int count) {
    return IntStream.range(0, count)
        .mapToObj(n -> new SimpleRecord(time(n), key(n), value(n)))
        .toArray(SimpleRecord[]::new);
  }

  private static long time(int n) {
    return Orders.START + 250L * n;
  }

  private static byte[] key(int n) {
    return ("user-" + n).getBytes(UTF_8);
  }

  private static byte[] value(int n) {
    return Json.object().put("clicks", n).toString().getBytes(UTF_8);
  }
}
