import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.*;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A cluster's life before its loss, and what its clients see. Arguments: the bootstrap servers, then the steps. */
public class Disaster {
  private static final long OLD_TIME = 1_600_000_000_000L;
  private static final String NEVER = "1000000000000";
  private static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4", "zstd");
  private static final List<String> GROUPS = List.of("billing", "ledger", "fraud");

  private final Cluster cluster;
  private final Admin admin;
  private final Random random = new Random(7);

  Disaster(String bootstrap) {
    cluster = new Cluster(bootstrap);
    admin = cluster.admin;
  }

  public static void main(String[] args) throws Exception {
    Disaster disaster = new Disaster(args[0]);
    for (String step : List.of(args).subList(1, args.length)) {
      switch (step) {
        case "early" -> disaster.early();
        case "late" -> disaster.late();
        case "hang" -> disaster.hang();
        case "settle" -> disaster.settle();
        case "read" -> Json.print(disaster.read());
        case "write" -> Json.print(disaster.write());
        default -> throw new IllegalArgumentException(step);
      }
    }
    System.exit(0);
  }

  private List<ProducerRecord<byte[], byte[]>> records(String topic, int partition, int count, int valueBytes) {
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (int index = 0; index < count; index++) {
      byte[] value = new byte[valueBytes];
      random.nextBytes(value);
      // Times that lie years apart, in no order.
      long time = OLD_TIME + random.nextInt(1000) * 100_000_000L;
      var record = new ProducerRecord<>(topic, partition, time, ("k" + random.nextInt(40)).getBytes(UTF_8), index % 17 == 9 ? null : value);
      if (index % 3 == 0) record.headers().add("trace", ("t" + index).getBytes(UTF_8)).add("trace", null);
      records.add(record);
    }
    return records;
  }

  private void transaction(KafkaProducer<byte[], byte[]> producer, boolean commits) throws Exception {
    producer.beginTransaction();
    for (int partition = 0; partition < 2; partition++) Cluster.sendBatch(producer, records("payments", partition, 4, 20));
    if (commits) producer.commitTransaction();
    else producer.abortTransaction();
  }

  private void fill() throws Exception {
    for (String codec : CODECS) {
      for (int partition = 0; partition < 3; partition++)
        for (int valueBytes : List.of(4, 300)) Cluster.sendBatch(cluster.producer(codec), records("orders", partition, 10, valueBytes));
      Cluster.sendBatch(cluster.producer(codec), records("audit", 0, 6, 300));
      Cluster.sendBatch(cluster.producer(codec), records("profiles", 0, 20, 300));
    }
    Cluster.sendBatch(cluster.producer("none"), records("orders", 1, 100, 2000));
    var producer = cluster.transactionalProducer("payer", "lz4");
    for (int round = 0; round < 4; round++) transaction(producer, round != 1);
  }

  /** While every broker runs. */
  void early() throws Exception {
    admin.createTopics(List.of(
        new NewTopic("orders", 3, (short) 3).configs(Map.of("retention.ms", "-1", "segment.ms", NEVER)),
        new NewTopic("payments", 2, (short) 3).configs(Map.of("min.insync.replicas", "2", "segment.ms", NEVER)),
        new NewTopic("audit", 1, (short) 3).configs(Map.of("message.timestamp.type", "LogAppendTime", "retention.ms", "86400000")),
        new NewTopic("profiles", 1, (short) 3).configs(Map.of(
            "cleanup.policy", "compact", "segment.ms", "1", "min.cleanable.dirty.ratio", "0.001", "delete.retention.ms", NEVER)))).all().get();
    var resource = new ResourcePattern(ResourceType.TOPIC, "secrets", PatternType.LITERAL);
    admin.createAcls(List.of(new AclBinding(resource, new AccessControlEntry("User:alice", "*", AclOperation.READ, AclPermissionType.ALLOW)))).all().get();
    admin.alterUserScramCredentials(List.of(new UserScramCredentialUpsertion("alice", new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096), "secret"))).all().get();
    var quota = new ClientQuotaAlteration.Op("producer_byte_rate", 1e9);
    admin.alterClientQuotas(List.of(new ClientQuotaAlteration(new ClientQuotaEntity(Map.of("user", "alice")), List.of(quota)))).all().get();
    fill();
    commit("billing", "orders", 0, 3);
  }

  private void commit(String group, String topic, int partition, long offset) throws Exception {
    var offsets = Map.of(new TopicPartition(topic, partition), new OffsetAndMetadata(offset, "at " + offset));
    Cluster.waitUntil(group + " has committed", () -> admin.alterConsumerGroupOffsets(group, offsets).all().get() == null);
  }

  /** While one broker is down. It leaves a group inside a batch, one in an aborted transaction, and one in a gap. */
  void late() throws Exception {
    random.setSeed(8);
    fill();
    TopicPartition profiles = new TopicPartition("profiles", 0);
    Cluster.waitUntil("profiles is compacted", () -> recordsOf(List.of(profiles)).get("profiles-0").size() < 120);
    // From here on the cleaner leaves it alone, so that every later reading finds the same records.
    cluster.setTopicConfig("profiles", "min.compaction.lag.ms", NEVER);
    admin.deleteRecords(Map.of(new TopicPartition("audit", 0), RecordsToDelete.beforeOffset(8))).all().get();
    commit("billing", "orders", 0, 125);
    commit("billing", "orders", 2, 200);
    commit("billing", "profiles", 0, 30);
    commit("fraud", "payments", 0, 6);
    commit("fraud", "audit", 0, 20);
    var producer = cluster.transactionalProducer("ledger", "none");
    producer.beginTransaction();
    producer.sendOffsetsToTransaction(Map.of(new TopicPartition("payments", 1), new OffsetAndMetadata(27)), new ConsumerGroupMetadata("ledger"));
    producer.commitTransaction();
  }

  /** Leaves a transaction open in payments-0, with a committed one after it. */
  void hang() throws Exception {
    random.setSeed(9);
    var open = cluster.transactionalProducer("hanging", "none");
    open.beginTransaction();
    Cluster.sendBatch(open, records("payments", 0, 3, 20));
    var later = cluster.transactionalProducer("later", "none");
    later.beginTransaction();
    var records = records("payments", 0, 2, 20);
    long first = Cluster.sendBatch(later, records);
    later.commitTransaction();
    var partition = new TopicPartition("payments", 0);
    Cluster.waitUntil("the marker is written", () -> cluster.endOffset(partition, IsolationLevel.READ_UNCOMMITTED) == first + 3);
    ArrayNode after = Json.object().arrayNode();
    for (var record : records) after.add(describe(first + after.size(), record.timestamp(), record.key(), record.value(), record.headers()));
    Json.print(after);
  }

  private Map<String, TopicDescription> topics(boolean withInternal) throws Exception {
    return admin.describeTopics(admin.listTopics(new ListTopicsOptions().listInternal(withInternal)).names().get()).allTopicNames().get();
  }

  /** Waits for every ISR to be full, and fences the producer of the open transaction, which aborts that. */
  void settle() throws Exception {
    Cluster.waitUntil("every replica is in sync", () -> {
      var partitions = topics(true).values().stream().flatMap(topic -> topic.partitions().stream()).toList();
      return !partitions.isEmpty() && partitions.stream().allMatch(one -> one.leader() != null && one.isr().size() == one.replicas().size());
    });
    cluster.transactionalProducer("hanging", "none");
    var partition = new TopicPartition("payments", 0);
    Cluster.waitUntil("no transaction is open",
        () -> cluster.endOffset(partition, IsolationLevel.READ_COMMITTED) == cluster.endOffset(partition, IsolationLevel.READ_UNCOMMITTED));
  }

  private static ObjectNode describe(long offset, long time, byte[] key, byte[] value, org.apache.kafka.common.header.Headers headers) {
    StringBuilder text = new StringBuilder(time + " " + hex(key) + " " + hex(value));
    for (var header : headers) text.append(" ").append(header.key()).append("=").append(hex(header.value()));
    return Json.object().put("offset", offset).put("record", text.toString());
  }

  private static String hex(byte[] bytes) {
    if (bytes == null) return "null";
    return bytes.length <= 20 ? HexFormat.of().formatHex(bytes) : bytes.length + "#" + java.util.Arrays.hashCode(bytes);
  }

  private ObjectNode recordsOf(List<TopicPartition> partitions) {
    Map<String, Object> config = Map.of("bootstrap.servers", cluster.bootstrap, "isolation.level", "read_committed", "fetch.max.wait.ms", 50);
    ObjectNode found = Json.object();
    for (var partition : partitions) found.putArray(partition.toString());
    try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      var ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition)))
        for (var record : consumer.poll(Duration.ofMillis(50)))
          found.withArray(record.topic() + "-" + record.partition())
              .add(describe(record.offset(), record.timestamp(), record.key(), record.value(), record.headers()));
    }
    return found;
  }

  ObjectNode read() throws Exception {
    ObjectNode seen = Json.object();
    List<TopicPartition> partitions = new ArrayList<>();
    for (var topic : topics(false).values()) {
      for (var partition : topic.partitions()) partitions.add(new TopicPartition(topic.name(), partition.partition()));
      var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic.name());
      ObjectNode configs = seen.withObject("/configs").putObject(topic.name());
      for (var entry : admin.describeConfigs(List.of(resource)).all().get().get(resource).entries())
        if (entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG) configs.put(entry.name(), entry.value());
    }
    seen.set("records", recordsOf(partitions));
    ObjectNode groups = seen.putObject("groups");
    for (String group : GROUPS)
      admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get().forEach(
          (partition, position) -> groups.putArray(group + " " + partition).add(position.offset()).add(position.metadata()));
    ArrayNode rights = seen.putArray("rights");
    for (var acl : admin.describeAcls(AclBindingFilter.ANY).values().get()) rights.add("acl " + acl.entry().principal());
    for (String user : admin.describeUserScramCredentials().users().get()) rights.add("user " + user);
    for (var quota : admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get().values()) rights.add("quota " + quota);
    return seen;
  }

  /** New producers, and one with an old transactional id. Returns how many records each partition has gained. */
  ObjectNode write() throws Exception {
    var partitions = List.of(new TopicPartition("orders", 0), new TopicPartition("payments", 0), new TopicPartition("payments", 1));
    ObjectNode before = recordsOf(partitions);
    for (String codec : CODECS) Cluster.sendBatch(cluster.producer(codec), records("orders", 0, 1, 10));
    for (String id : List.of("payer", "newcomer")) transaction(cluster.transactionalProducer(id, "none"), true);
    for (var partition : partitions)
      Cluster.waitUntil("the markers are written",
          () -> cluster.endOffset(partition, IsolationLevel.READ_COMMITTED) == cluster.endOffset(partition, IsolationLevel.READ_UNCOMMITTED));
    ObjectNode after = recordsOf(partitions);
    ObjectNode gained = Json.object();
    for (var partition : partitions) gained.put(partition.toString(), after.get(partition.toString()).size() - before.get(partition.toString()).size());
    return gained;
  }
}
