import java.io.File;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Creates a topic of one partition with small segments, and fills it. */
final class TopicWriter {
  /** What all the topics of a workload share. */
  record Plan(Cluster cluster, File logDir, int scale, int segments) {
    static Plan parse(String[] args) {
      return new Plan(new Cluster(args[0]), new File(args[1]), Integer.parseInt(args[2]), Integer.parseInt(args[3]));
    }
  }

  interface Step {
    void write(int step) throws Exception;
  }

  static final int SEGMENT_BYTES = 12 * 1024;
  private static final int MAX_BATCH_SCALE = 16;

  final Plan plan;
  final Cluster cluster;
  final String name;
  final Orders orders;
  final PartitionDir dir;

  TopicWriter(Plan plan, String name, Map<String, String> config) throws Exception {
    this(plan, name, SEGMENT_BYTES, config);
  }

  TopicWriter(Plan plan, String name, int segmentBytes, Map<String, String> config) throws Exception {
    this.plan = plan;
    this.cluster = plan.cluster();
    this.name = name;
    this.orders = new Orders(name);
    this.dir = new PartitionDir(new File(plan.logDir(), name + "-0"));
    Map<String, String> all = new HashMap<>(config);
    all.put(Dialect.SEGMENT_BYTES_CONFIG, Integer.toString(segmentBytes * plan.scale()));
    if (plan.scale() == 1) all.put("index.interval.bytes", "2048");
    cluster.createTopic(name, 1, all);
    Json.print(name);
  }

  void fill(Step writer) throws Exception {
    fill(0.5, writer);
  }

  /** Repeats the step until the last planned segment is filled to about the given share. */
  void fill(double share, Step writer) throws Exception {
    int step = 0;
    // Files are counted because their sizes say nothing under preallocation.
    while (dir.segments().size() < plan.segments()) writer.write(step++);
    int end = step + (int) (share * step / (plan.segments() - 1));
    while (step < end) writer.write(step++);
  }

  /** Fills the topic with orders, one batch from each codec in turn. */
  void fillWithOrders(String... codecs) throws Exception {
    fill(step -> sendOrders(codecs[step % codecs.length]));
  }

  void sendOrders(String codec) throws Exception {
    Cluster.sendBatch(cluster.producer(codec), batch(codec, orders::next));
  }

  /** Enough records to take about 1 KiB on disk at scale 1. */
  List<ProducerRecord<byte[], byte[]>> batch(String codec, Supplier<ProducerRecord<byte[], byte[]>> source) {
    int fewest = switch (codec) {
      case "gzip", "zstd" -> 3;
      case "snappy", "lz4" -> 2;
      default -> 1;
    };
    int count = (fewest + orders.random.nextInt(3)) * Math.min(plan.scale(), MAX_BATCH_SCALE);
    return Stream.generate(source).limit(count).toList();
  }
}
