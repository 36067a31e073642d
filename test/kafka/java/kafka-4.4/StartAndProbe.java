import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/**
 * Arguments: config, bootstrap. Starts the node as kafka-server-start does, prints its failed log directories and the end
 * offset of each partition (null if it is not served), and halts. A node that does not start prints no such line.
 */
public final class StartAndProbe {
  private static final int PATIENCE_MS = 6000;

  public static void main(String[] args) throws Exception {
    new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps(args[0]), false), Time.SYSTEM).startup();
    Admin admin = Admin.create(Map.of("bootstrap.servers", args[1], "retry.backoff.ms", 50, "default.api.timeout.ms", PATIENCE_MS, "request.timeout.ms", PATIENCE_MS));
    ObjectNode result = Json.object();
    var names = admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get();
    var partitions = admin.describeTopics(names).allTopicNames().get().values().stream()
        .flatMap(topic -> topic.partitions().stream().map(info -> new TopicPartition(topic.name(), info.partition()))).toList();
    // One request for each, since a partition with no leader holds up its whole request.
    var asked = partitions.stream().map(partition -> admin.listOffsets(Map.of(partition, OffsetSpec.latest())).partitionResult(partition)).toList();
    ObjectNode ends = result.putObject("ends");
    for (int at = 0; at < partitions.size(); at++) {
      try {
        ends.put(partitions.get(at).toString(), asked.get(at).get().offset());
      } catch (ExecutionException notServed) {
        ends.putNull(partitions.get(at).toString());
      }
    }
    int id = admin.describeCluster().nodes().get().iterator().next().id();
    var directories = admin.describeLogDirs(List.of(id)).allDescriptions().get().get(id);
    result.put("failedDirectories", directories.values().stream().filter(directory -> directory.error() != null).count());
    Json.print(result);
    Runtime.getRuntime().halt(0);
  }
}
