import java.io.File;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.server.util.KafkaScheduler;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.ProducerStateManagerConfig;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.storage.log.metrics.BrokerTopicStats;

/**
 * Loads partition directories as a broker's start does, at a fraction of the cost. Arguments: "clean" or "unclean",
 * for the stop before it; the log start offset; and the directories. The recovery point is 0.
 */
public final class LoadLogs {
  public static void main(String[] args) throws Exception {
    var scheduler = new KafkaScheduler(1);
    scheduler.startup();
    var config = new LogConfig(Map.of("segment.index.bytes", "1024"));
    var stats = new BrokerTopicStats();
    boolean wasClean = args[0].equals("clean");
    long logStartOffset = Long.parseLong(args[1]);
    for (String path : Arrays.copyOfRange(args, 2, args.length)) {
      try {
        var log = UnifiedLog.create(new File(path), config, logStartOffset, 0, scheduler, stats, Time.SYSTEM, 60_000,
            new ProducerStateManagerConfig(60_000, false), 600_000, new LogDirFailureChannel(1), wasClean,
            Optional.empty());
        Json.print(Json.object().put("logEndOffset", "" + log.logEndOffset()).put("sizeBytes", log.size())
            .put("segments", log.numberOfSegments()));
      } catch (Exception | OutOfMemoryError failure) {
        Json.print(Json.object().put("failure", failure.toString()));
      }
    }
    System.exit(0);
  }
}
