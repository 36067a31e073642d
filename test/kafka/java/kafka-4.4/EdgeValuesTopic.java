import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;

/** The records that decoders get wrong, both plain and compressed, between ordinary orders. */
final class EdgeValuesTopic {
  private static final byte[] EMPTY = {};
  private static final byte[] NOT_UTF8 = {(byte) 0xff, (byte) 0xfe, 0, (byte) 0xc3, 0x28, (byte) 0x80};
  private static final int KINDS = 5;

  static void write(TopicWriter.Plan plan) throws Exception {
    TopicWriter topic = new TopicWriter(plan, "edge-values", Map.of());
    topic.fill(step -> {
      topic.sendOrders("none");
      String codec = step / KINDS % 2 == 0 ? "none" : "zstd";
      Cluster.sendBatch(topic.cluster.producer(codec), edgeBatch(topic, step % KINDS));
    });
  }

  private static List<ProducerRecord<byte[], byte[]>> edgeBatch(TopicWriter topic, int kind) {
    Orders orders = topic.orders;
    return switch (kind) {
      case 0 -> List.of(
          orders.record(null, null),
          orders.record(EMPTY, EMPTY),
          orders.record(null, utf8("no key")),
          orders.record(utf8("no value"), null));
      case 1 -> List.of(withOddHeaders(orders.next()));
      case 2 -> List.of(
          orders.record(NOT_UTF8, everyByte()),
          orders.record(utf8("clé-注文"), utf8("{\"note\":\"Grüße, Ελλάδα, 東京, 🚚\"}")));
      case 3 -> List.of(at(topic, Orders.START), at(topic, 0), at(topic, Orders.START + 5000), at(topic, 1));
      // 63 and 64 straddle the step from a one-byte length to two. The zeros look like a hole but are data.
      default -> List.of(orders.record(new byte[63], new byte[64]), orders.record(utf8("zeros"), new byte[1024]));
    };
  }

  private static ProducerRecord<byte[], byte[]> withOddHeaders(ProducerRecord<byte[], byte[]> record) {
    record.headers()
        .add("retry", utf8("1"))
        .add("retry", utf8("2"))
        .add("null", null)
        .add("empty", EMPTY)
        .add("", utf8("empty name"))
        .add("größe-大", NOT_UTF8);
    return record;
  }

  private static ProducerRecord<byte[], byte[]> at(TopicWriter topic, long timestamp) {
    return new ProducerRecord<>(topic.name, 0, timestamp, utf8("unordered"), utf8(Long.toString(timestamp)));
  }

  private static byte[] everyByte() {
    byte[] bytes = new byte[256];
    for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) i;
    return bytes;
  }

  private static byte[] utf8(String text) {
    return text.getBytes(UTF_8);
  }
}
