import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;

/** A topic whose sealed segments the cleaner has been through: thinned batches, missing batches and tombstones. */
final class CompactedTopic {
  /** Larger than the others, since the cleaner removes about a third. */
  private static final int SEGMENT_BYTES = 20 * 1024;

  static void write(TopicWriter.Plan plan, String name, Map<String, String> config) throws Exception {
    Map<String, String> all = new HashMap<>(config);
    all.put("min.cleanable.dirty.ratio", "0.01");
    all.put("file.delete.delay.ms", "0");
    TopicWriter topic = new TopicWriter(plan, name, SEGMENT_BYTES, all);
    topic.fill(step -> {
      String codec = step % 2 == 0 ? "gzip" : "none";
      // A batch of the one hot key is superseded as a whole, which leaves a gap between batches.
      boolean hot = step % 9 == 0;
      var batch = topic.batch(codec, () -> hot ? topic.orders.next("cart-hot") : updateOrDelete(topic));
      Cluster.sendBatch(topic.cluster.producer(codec), batch);
    });
    // Switched on last, so that the cleaner makes a single pass and merges no segments.
    topic.cluster.setTopicConfig(name, "cleanup.policy", "compact");
    waitForCleaner(topic);
  }

  private static ProducerRecord<byte[], byte[]> updateOrDelete(TopicWriter topic) {
    Orders orders = topic.orders;
    String key = "cart-" + orders.random.nextInt(70 * topic.plan.scale() * topic.plan.segments());
    return orders.random.nextInt(10) == 0 ? orders.tombstone(key) : orders.next(key);
  }

  private static void waitForCleaner(TopicWriter topic) throws Exception {
    Path checkpoint = topic.plan.logDir().toPath().resolve("cleaner-offset-checkpoint");
    String done = topic.name + " 0 " + topic.dir.activeBaseOffset();
    Cluster.waitUntil(topic.name + " is compacted", () -> Files.readAllLines(checkpoint).contains(done));
    Cluster.waitUntil(
        "the cleaner's old files are gone",
        () -> Stream.of(".deleted", ".swap", ".cleaned").allMatch(suffix -> topic.dir.filesEndingIn(suffix).isEmpty()));
  }
}
