import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Arguments: the bootstrap address and an action. "populate TOPIC" runs clients of each kind and leaves them joined;
 * it and "describe" print each group as the Admin API has it. "resume GROUP TOPIC" reads on from the group's offset.
 */
public final class Groups {
  private static Cluster cluster;

  public static void main(String[] args) throws Exception {
    cluster = new Cluster(args[0]);
    if (args[1].equals("resume")) {
      resume(args[2], new TopicPartition(args[3], 0));
      return;
    }
    if (args[1].equals("populate")) populate(new TopicPartition(args[2], 0));
    for (GroupListing listing : cluster.admin.listGroups().all().get()) describe(listing);
  }

  private static KafkaConsumer<byte[], byte[]> consumer(String group, Map<String, Object> extra) {
    Map<String, Object> config = new HashMap<>(extra);
    config.putAll(Map.of("bootstrap.servers", cluster.bootstrap, "group.id", group, "enable.auto.commit", false));
    config.putAll(Map.of("auto.offset.reset", "earliest", "max.poll.records", 7, "fetch.max.wait.ms", 50));
    return new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  private static KafkaConsumer<byte[], byte[]> joined(String group, String topic, Map<String, Object> extra)
      throws Exception {
    var consumer = consumer(group, extra);
    consumer.subscribe(List.of(topic));
    Cluster.waitUntil(group + " gets records", () -> !consumer.poll(Duration.ofMillis(100)).isEmpty());
    consumer.commitSync();
    return consumer;
  }

  private static void populate(TopicPartition partition) throws Exception {
    String topic = partition.topic();
    joined("classic-static", topic, Map.of("group.instance.id", "one"));
    joined("modern", topic, Map.of("group.protocol", "consumer"));
    joined("modern-left", topic, Map.of("group.protocol", "consumer")).close();
    joined("upgraded", topic, Map.of()).close();
    joined("upgraded", topic, Map.of("group.protocol", "consumer"));
    joined("removed", topic, Map.of("group.protocol", "consumer")).close();
    cluster.admin.deleteConsumerGroups(List.of("removed")).all().get();

    ConsumerGroupMetadata group = joined("exactly-once", topic, Map.of()).groupMetadata();
    var producer = cluster.transactionalProducer("mover", "none");
    for (long offset : new long[] {20, 21, 22}) {
      producer.beginTransaction();
      producer.sendOffsetsToTransaction(Map.of(partition, new OffsetAndMetadata(offset, "note")), group);
      if (offset == 20) producer.commitTransaction();
      if (offset == 21) producer.abortTransaction();
    }
  }

  private static void describe(GroupListing listing) throws Exception {
    String id = listing.groupId();
    ObjectNode group = Json.object().put("id", id).put("kind", listing.type().get().name().toLowerCase());
    ArrayNode members = group.putArray("members");
    for (var member : cluster.admin.describeConsumerGroups(List.of(id)).all().get().get(id).members()) {
      var held = new TreeSet<>(member.assignment().topicPartitions().stream().map(String::valueOf).toList());
      members.add(String.join(" ", member.consumerId(), member.clientId(), member.host(), String.join(",", held)));
    }
    ArrayNode offsets = group.putArray("offsets");
    cluster.admin.listConsumerGroupOffsets(id).partitionsToOffsetAndMetadata().get()
        .forEach((partition, stored) -> offsets.add(partition + " " + stored.offset() + " " + stored.metadata()));
    Json.print(group);
  }

  private static void resume(String group, TopicPartition partition) throws Exception {
    ObjectNode result = Json.object();
    ArrayNode offsets = result.putArray("offsets");
    try (var consumer = consumer(group, Map.of())) {
      consumer.assign(List.of(partition));
      long end = consumer.endOffsets(List.of(partition)).get(partition);
      for (int idle = 0; idle < 40 && consumer.position(partition) < end; idle++) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          offsets.add(record.offset());
          consumer.commitSync(Map.of(partition, new OffsetAndMetadata(record.offset() + 1)));
          idle = 0;
        }
      }
      result.put("isStuck", consumer.position(partition) < end);
    } catch (RuntimeException failure) {
      result.put("isStuck", true);
    }
    Json.print(result);
  }
}
