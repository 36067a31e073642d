import java.util.List;
import java.util.Map;

/** Magic 0 and 1. Arguments: bootstrap address, log directory, scale, segments. Prints the topics. */
public final class Workload {
  private static final long CONFIG_DELAY_MS = 1000;

  public static void main(String[] args) throws Exception {
    TopicWriter.Plan plan = TopicWriter.Plan.parse(args);
    for (int magic = 0; magic <= 1; magic++) {
      for (String codec : List.of("none", "gzip", "snappy", "lz4")) {
        new TopicWriter(plan, "v" + magic + "-" + codec, MessageFormat.config(magic)).fillWithOrders(codec);
      }
    }
    var appendTime = Map.of(MessageFormat.CONFIG, MessageFormat.release(1), "message.timestamp.type", "LogAppendTime");
    new TopicWriter(plan, "log-append-time-v1", appendTime).fillWithOrders("none", "snappy");
    CompactedTopic.write(plan, "compacted-v1", MessageFormat.config(1));
    writeMixed(plan);
    ConsumerGroups.write(plan.cluster(), "v1-none");
  }

  /** Magic 1, 2 and 1 again, with both changes inside a segment: the first and the second. */
  private static void writeMixed(TopicWriter.Plan plan) throws Exception {
    TopicWriter topic = new TopicWriter(plan, "mixed", MessageFormat.config(1));
    sendPlainAndCompressed(topic);
    changeFormat(topic, 2);
    while (topic.dir.segments().size() < 2) topic.sendOrders("lz4");
    sendPlainAndCompressed(topic);
    changeFormat(topic, 1);
    topic.fillWithOrders("gzip", "none");
  }

  private static void sendPlainAndCompressed(TopicWriter topic) throws Exception {
    for (String codec : List.of("none", "gzip", "none", "snappy")) topic.sendOrders(codec);
  }

  private static void changeFormat(TopicWriter topic, int magic) throws Exception {
    topic.cluster.setTopicConfig(topic.name, MessageFormat.CONFIG, MessageFormat.release(magic));
    // The broker learns of the change from ZooKeeper, and no request tells when it has.
    Thread.sleep(CONFIG_DELAY_MS);
  }
}
