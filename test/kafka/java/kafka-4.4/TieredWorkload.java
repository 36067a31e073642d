import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * Arguments: bootstrap, then a step. `create` makes two tiered topics. `write` adds transactions to `payments`, and
 * waits until they are only remote. `churn` keeps the broker copying and deleting for the given number of seconds.
 */
public final class TieredWorkload {
  private static final TopicPartition PAYMENTS = new TopicPartition("payments", 0);
  private static final Random RANDOM = new Random(1);

  public static void main(String[] args) throws Exception {
    Cluster cluster = new Cluster(args[0]);
    switch (args[1]) {
      case "create" -> {
        cluster.createTopic("payments", 1, config("-1"));
        cluster.createTopic("clicks", 2, config("30000"));
      }
      case "write" -> write(cluster);
      default -> churn(cluster, Long.parseLong(args[2]));
    }
    System.exit(0);
  }

  private static Map<String, String> config(String retentionBytes) {
    return Map.of(Dialect.SEGMENT_BYTES_CONFIG, "6000", "index.interval.bytes", "1000", "remote.storage.enable", "true",
        "local.retention.bytes", "1", "retention.bytes", retentionBytes, "file.delete.delay.ms", "100");
  }

  private static void write(Cluster cluster) throws Exception {
    var transactional = cluster.transactionalProducer("payer", "none");
    for (int turn = 0; turn < 6; turn++) {
      transactional.beginTransaction();
      for (int batch = 0; batch < 4; batch++) {
        send(transactional, PAYMENTS);
        send(cluster.producer("lz4"), PAYMENTS);
      }
      if (turn % 2 == 0) transactional.commitTransaction();
      else transactional.abortTransaction();
    }
    long end = send(cluster.producer("none"), PAYMENTS);
    for (int batch = 0; batch < 9; batch++) send(cluster.producer("none"), PAYMENTS);
    Cluster.waitUntil("the transactions are only remote", () ->
        cluster.admin.listOffsets(Map.of(PAYMENTS, OffsetSpec.earliestLocal())).partitionResult(PAYMENTS).get().offset() >= end);
  }

  /** Retention deletes from one partition of `clicks`, and DeleteRecords from the other as well. */
  private static void churn(Cluster cluster, long seconds) throws Exception {
    List<TopicPartition> partitions = List.of(new TopicPartition("clicks", 0), new TopicPartition("clicks", 1));
    long deadline = System.currentTimeMillis() + 1000 * seconds;
    for (int turn = 1; System.currentTimeMillis() < deadline; turn++) {
      send(cluster.producer("none"), partitions.get(0));
      long offset = send(cluster.producer("none"), partitions.get(1));
      if (turn % 40 == 0) cluster.admin.deleteRecords(Map.of(partitions.get(1), RecordsToDelete.beforeOffset(offset - 70))).all().get();
      Thread.sleep(40);
    }
  }

  private static long send(KafkaProducer<byte[], byte[]> producer, TopicPartition to) throws Exception {
    return Cluster.sendBatch(producer, IntStream.range(0, 3).mapToObj(at -> {
      byte[] value = new byte[250];
      RANDOM.nextBytes(value);
      return new ProducerRecord<byte[], byte[]>(to.topic(), to.partition(), null, value);
    }).toList());
  }
}
