import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Arguments: the bootstrap address, then topic, partition, first offset and isolation level for each request. */
public final class Consume {
  private static final Duration STALL_LIMIT = Duration.ofSeconds(5);

  public static void main(String[] args) {
    for (int i = 1; i < args.length; i += 4) {
      ObjectNode result = Json.object();
      ArrayNode offsets = result.putArray("offsets");
      try (var consumer = consumer(args[0], args[i + 3])) {
        TopicPartition partition = new TopicPartition(args[i], Integer.parseInt(args[i + 1]));
        readToEnd(consumer, partition, Long.parseLong(args[i + 2]), offsets);
        result.putNull("error");
      } catch (RuntimeException failure) {
        result.put("error", causeChain(failure));
      }
      Json.print(result);
    }
  }

  private static KafkaConsumer<byte[], byte[]> consumer(String bootstrap, String isolation) {
    Map<String, Object> config = Map.of(
        "bootstrap.servers", bootstrap,
        "isolation.level", isolation,
        "check.crcs", true,
        "auto.offset.reset", "none",
        "fetch.max.wait.ms", 50,
        "default.api.timeout.ms", 20_000);
    return new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  private static void readToEnd(KafkaConsumer<?, ?> consumer, TopicPartition partition, long from, ArrayNode offsets) {
    consumer.assign(List.of(partition));
    long end = consumer.endOffsets(List.of(partition)).get(partition);
    if (from > end) throw new IllegalArgumentException("Offset " + from + " is past the end offset " + end);
    consumer.seek(partition, from);
    Instant deadline = Instant.now().plus(STALL_LIMIT);
    for (long position = from; position < end; ) {
      consumer.poll(Duration.ofMillis(100)).forEach(record -> offsets.add(Long.toString(record.offset())));
      long reached = consumer.position(partition);
      if (reached > position) {
        deadline = Instant.now().plus(STALL_LIMIT);
      } else if (Instant.now().isAfter(deadline)) {
        throw new IllegalStateException("No progress at offset " + reached + "; the end offset is " + end);
      }
      position = reached;
    }
  }

  private static String causeChain(Throwable failure) {
    StringJoiner lines = new StringJoiner("\n");
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) lines.add(cause.toString());
    return lines.toString();
  }
}
