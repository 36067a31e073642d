import java.util.List;
import java.util.Map;

/** Magic 2 in all its variety. Arguments: bootstrap address, log directory, scale, segments. Prints the topics. */
public final class Workload {
  private static final int ORDERS_SEGMENT_BYTES = 40 * 1024;

  public static void main(String[] args) throws Exception {
    TopicWriter.Plan plan = TopicWriter.Plan.parse(args);
    for (String codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) {
      new TopicWriter(plan, "v2-" + codec, Map.of()).fillWithOrders(codec);
    }
    TopicWriter orders = new TopicWriter(plan, "orders", ORDERS_SEGMENT_BYTES, Map.of());
    orders.fill(0.85, step -> orders.sendOrders("none"));
    new TopicWriter(plan, "log-append-time", Map.of("message.timestamp.type", "LogAppendTime"))
        .fillWithOrders("none", "snappy");
    EdgeValuesTopic.write(plan);
    CompactedTopic.write(plan, "compacted", Map.of());
    TransactionalTopic.write(plan);
    ConsumerGroups.write(plan.cluster(), "orders");
  }
}
