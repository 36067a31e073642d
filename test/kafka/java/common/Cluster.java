import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The clients of one cluster. None is ever closed: closing a producer would abort its open transaction. */
final class Cluster {
  private static final long WAIT_LIMIT_MS = 120_000;

  final String bootstrap;
  final Admin admin;
  private final Map<String, KafkaProducer<byte[], byte[]>> producersByCodec = new HashMap<>();

  Cluster(String bootstrap) {
    this.bootstrap = bootstrap;
    this.admin = Admin.create(Map.of("bootstrap.servers", bootstrap, "retry.backoff.ms", 20));
  }

  /** Returns the topic's id once every partition has its leader. */
  Uuid createTopic(String name, int partitions, Map<String, String> config) throws Exception {
    Map<String, String> all = new HashMap<>(config);
    // Only size may roll a segment, however far apart the records' timestamps are.
    all.put("segment.ms", Long.toString(Long.MAX_VALUE));
    NewTopic topic = new NewTopic(name, partitions, (short) 1).configs(all);
    Uuid id = admin.createTopics(List.of(topic)).topicId(name).get();
    for (int index = 0; index < partitions; index++) {
      TopicPartition partition = new TopicPartition(name, index);
      waitUntil(partition + " has a leader", () -> endOffset(partition, IsolationLevel.READ_UNCOMMITTED) == 0);
    }
    return id;
  }

  void setTopicConfig(String topic, String key, String value) throws Exception {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    AlterConfigOp change = new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET);
    admin.incrementalAlterConfigs(Map.of(resource, List.of(change))).all().get();
  }

  long endOffset(TopicPartition partition, IsolationLevel isolation) throws Exception {
    var offsets = admin.listOffsets(Map.of(partition, OffsetSpec.latest()), new ListOffsetsOptions(isolation));
    return offsets.partitionResult(partition).get().offset();
  }

  KafkaProducer<byte[], byte[]> producer(String codec) {
    return producersByCodec.computeIfAbsent(codec, key -> newProducer(codec, Map.of()));
  }

  KafkaProducer<byte[], byte[]> transactionalProducer(String id, String codec) {
    // The longest timeout that a broker allows by default, so that an open transaction stays open.
    var producer = newProducer(codec, Map.of("transactional.id", id, "transaction.timeout.ms", 900_000));
    producer.initTransactions();
    return producer;
  }

  KafkaProducer<byte[], byte[]> newProducer(String codec, Map<String, Object> extra) {
    Map<String, Object> config = new HashMap<>(extra);
    config.put("bootstrap.servers", bootstrap);
    config.put("compression.type", codec);
    config.put("acks", "all");
    config.put("retry.backoff.ms", 20);
    // Nothing leaves before a flush, so one flush is one batch.
    config.put("linger.ms", 60_000);
    config.put("batch.size", 256 * 1024);
    return new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /** Sends the records as one batch and returns the first one's offset. */
  static long sendBatch(KafkaProducer<byte[], byte[]> producer, List<ProducerRecord<byte[], byte[]>> records)
      throws Exception {
    var results = records.stream().map(producer::send).toList();
    producer.flush();
    for (var result : results) result.get();
    return results.get(0).get().offset();
  }

  static void waitUntil(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.currentTimeMillis() + WAIT_LIMIT_MS;
    while (System.currentTimeMillis() < deadline) {
      try {
        if (condition.call()) return;
      } catch (ExecutionException failure) {
        if (!(failure.getCause() instanceof RetriableException)) throw failure;
      }
      Thread.sleep(20);
    }
    throw new IllegalStateException("Timed out waiting until " + what);
  }
}
