import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;

/** Arguments: every broker's address, then steps of the form "action topic numbers...", as support/cluster.ts lists. */
public final class Replication {
  private static final int SEGMENT_BYTES = 8 * 1024;
  private static final int RECORDS_PER_BATCH = 3;
  private static final int KEYS = 40;

  private final Cluster cluster;
  private final TopicPartition partition;
  private final Orders orders;

  private Replication(Cluster cluster, String topic) {
    this.cluster = cluster;
    this.partition = new TopicPartition(topic, 0);
    this.orders = new Orders(topic);
  }

  public static void main(String[] args) throws Exception {
    Cluster cluster = new Cluster(args[0]);
    Map<String, Replication> topics = new HashMap<>();
    for (String step : Arrays.copyOfRange(args, 1, args.length)) {
      String[] words = step.split(" ");
      Replication topic = topics.computeIfAbsent(words[1], name -> new Replication(cluster, name));
      List<Integer> numbers = Stream.of(words).skip(2).map(Integer::valueOf).toList();
      switch (words[0]) {
        case "create" -> topic.create();
        case "write" -> topic.write(numbers.get(0));
        case "move-leader" -> topic.moveLeader(numbers.get(0));
        case "elect-unclean" -> topic.elect(ElectionType.UNCLEAN, numbers.get(0));
        case "await-isr" -> topic.awaitInSync(numbers);
        default -> throw new IllegalArgumentException("Unknown step: " + step);
      }
    }
  }

  private List<Integer> allBrokers() {
    return IntStream.rangeClosed(1, cluster.bootstrap.split(",").length).boxed().toList();
  }

  private void create() throws Exception {
    Map<String, String> config = new HashMap<>();
    config.put(Dialect.SEGMENT_BYTES_CONFIG, Integer.toString(SEGMENT_BYTES));
    config.put("index.interval.bytes", "1024");
    if (partition.topic().contains("compacted")) {
      config.putAll(Map.of("cleanup.policy", "compact", "min.cleanable.dirty.ratio", "0.01"));
    }
    List<Integer> replicas = allBrokers();
    Cluster.waitUntil(
        "all brokers join", () -> cluster.admin.describeCluster().nodes().get().size() == replicas.size());
    NewTopic topic = new NewTopic(partition.topic(), Map.of(0, replicas)).configs(config);
    cluster.admin.createTopics(List.of(topic)).all().get();
    awaitInSync(replicas);
  }

  private void write(int batches) throws Exception {
    long first = partition.topic().contains("transactional") ? writeTransactions(batches) : writeIdempotently(batches);
    Json.print(Long.toString(first));
  }

  private long writeIdempotently(int batches) throws Exception {
    try (var producer = cluster.newProducer("none", Map.of("enable.idempotence", true))) {
      long first = send(producer);
      for (int sent = 1; sent < batches; sent++) send(producer);
      return first;
    }
  }

  /** Commits and aborts by turns. The last transaction stays open, until the next write fences its producer. */
  private long writeTransactions(int batches) throws Exception {
    var producer = cluster.transactionalProducer(partition.topic(), "lz4");
    producer.beginTransaction();
    long first = send(producer);
    for (int sent = 1; sent < batches; sent++) {
      if (sent % 4 == 0) {
        if (sent % 8 == 0) producer.abortTransaction();
        else producer.commitTransaction();
        producer.beginTransaction();
      }
      send(producer);
    }
    return first;
  }

  /** The records bear the present time, as the markers do, so that an open transaction is a young one. */
  private long send(KafkaProducer<byte[], byte[]> producer) throws Exception {
    List<ProducerRecord<byte[], byte[]>> batch = Stream.generate(this::updateOrDelete)
        .limit(RECORDS_PER_BATCH)
        .map(order -> new ProducerRecord<>(order.topic(), 0, order.key(), order.value()))
        .toList();
    return Cluster.sendBatch(producer, batch);
  }

  private ProducerRecord<byte[], byte[]> updateOrDelete() {
    String key = "cart-" + orders.random.nextInt(KEYS);
    return orders.random.nextInt(10) == 0 ? orders.tombstone(key) : orders.next(key);
  }

  private void moveLeader(int leader) throws Exception {
    List<Integer> replicas = Stream.concat(Stream.of(leader), allBrokers().stream()).distinct().toList();
    var reassignment = Optional.of(new NewPartitionReassignment(replicas));
    cluster.admin.alterPartitionReassignments(Map.of(partition, reassignment)).all().get();
    elect(ElectionType.PREFERRED, leader);
  }

  /** An election fails while the candidate is not ready, so it is repeated until it shows. */
  private void elect(ElectionType type, int leader) throws Exception {
    Cluster.waitUntil("broker " + leader + " leads " + partition, () -> {
      cluster.admin.electLeaders(type, Set.of(partition)).partitions().get();
      Node current = describe().leader();
      return current != null && current.id() == leader;
    });
  }

  private void awaitInSync(List<Integer> brokers) throws Exception {
    Cluster.waitUntil(
        brokers + " are in sync for " + partition,
        () -> describe().isr().stream().map(Node::id).sorted().toList().equals(brokers));
  }

  private TopicPartitionInfo describe() throws Exception {
    return Dialect.describeTopic(cluster.admin, partition.topic()).partitions().get(0);
  }
}
