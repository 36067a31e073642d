import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Instant;
import java.util.Random;
import java.util.UUID;
import org.apache.kafka.clients.producer.ProducerRecord;

/** A stream of made-up shop orders, seeded by the topic's name. */
final class Orders {
  static final long START = Instant.parse("2025-03-10T08:00:00Z").toEpochMilli();

  private static final String[] STATUSES = {"placed", "paid", "packed", "shipped", "delivered", "cancelled"};
  private static final String[] PRODUCTS = {
    "Desk lamp", "Espresso beans 1 kg", "USB-C cable 2 m", "Wool socks", "Notebook A5", "Cast iron pan", "Rain jacket"
  };
  private static final String[] CITIES = {"Lisbon", "Hamburg", "Lyon", "Utrecht", "Turin", "Tampere", "Cork"};
  private static final String[] STREETS = {"Harbour Road", "Mill Lane", "Station Square", "Orchard Street"};
  private static final String[] PAYMENT_METHODS = {"card", "transfer", "wallet", "invoice"};

  final Random random;
  private final String topic;
  private long time = START;
  private int number = 100_000;

  Orders(String topic) {
    this.topic = topic;
    this.random = new Random(topic.hashCode());
  }

  /** Keyed by the order's id. */
  ProducerRecord<byte[], byte[]> next() {
    return next("ord-" + (number + 1));
  }

  ProducerRecord<byte[], byte[]> next(String key) {
    advance();
    return record(key.getBytes(UTF_8), order().toString().getBytes(UTF_8));
  }

  ProducerRecord<byte[], byte[]> tombstone(String key) {
    advance();
    return record(key.getBytes(UTF_8), null);
  }

  /** Any key and value, at the stream's current time. */
  ProducerRecord<byte[], byte[]> record(byte[] key, byte[] value) {
    return new ProducerRecord<>(topic, 0, time, key, value);
  }

  private void advance() {
    number++;
    time += 1 + random.nextInt(100_000);
  }

  private ObjectNode order() {
    ObjectNode order = Json.object()
        .put("orderId", "ord-" + number)
        .put("customerId", "cus-" + (1000 + random.nextInt(9000)))
        .put("status", pick(STATUSES))
        .put("createdAt", Instant.ofEpochMilli(time).toString());
    ArrayNode items = order.putArray("items");
    int totalCents = 0;
    for (int left = 1 + random.nextInt(3); left > 0; left--) {
      int product = random.nextInt(PRODUCTS.length);
      int quantity = 1 + random.nextInt(4);
      int priceCents = 499 + 850 * product;
      items.addObject()
          .put("sku", "SKU-" + (4100 + 37 * product))
          .put("name", PRODUCTS[product])
          .put("quantity", quantity)
          .put("priceCents", priceCents);
      totalCents += quantity * priceCents;
    }
    order.put("totalCents", totalCents).put("currency", "EUR");
    order.putObject("payment")
        .put("method", pick(PAYMENT_METHODS))
        .put("reference", new UUID(random.nextLong(), random.nextLong()).toString());
    order.putObject("shipTo").put("street", (1 + random.nextInt(120)) + " " + pick(STREETS)).put("city", pick(CITIES));
    return order;
  }

  private String pick(String[] choices) {
    return choices[random.nextInt(choices.length)];
  }
}
