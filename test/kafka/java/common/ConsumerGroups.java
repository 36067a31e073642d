import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Gives __consumer_offsets group records, offset commits and tombstones. */
final class ConsumerGroups {
  /** Between them, the names hash to both partitions. */
  private static final List<String> GROUPS = List.of("billing", "shipping", "retired");
  private static final int COMMITS = 4;

  static void write(Cluster cluster, String topic) throws Exception {
    for (String group : GROUPS) consumeAndCommit(cluster, group, topic);
    cluster.admin.deleteConsumerGroups(List.of("retired")).all().get();
  }

  private static void consumeAndCommit(Cluster cluster, String group, String topic) throws Exception {
    Map<String, Object> config = Map.of(
        "bootstrap.servers", cluster.bootstrap,
        "group.id", group,
        "auto.offset.reset", "earliest",
        "enable.auto.commit", false,
        "fetch.max.wait.ms", 50,
        "max.poll.records", 10);
    try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.subscribe(List.of(topic));
      for (int commit = 0; commit < COMMITS; commit++) {
        Cluster.waitUntil(group + " gets records", () -> !consumer.poll(Duration.ofMillis(100)).isEmpty());
        consumer.commitSync();
      }
    }
  }
}
