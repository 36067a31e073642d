import java.io.File;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.server.util.KafkaScheduler;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.ProducerStateManagerConfig;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.storage.log.metrics.BrokerTopicStats;

/** Loads each partition directory as a broker's start does after a clean stop, at a fraction of the cost. */
public final class LoadLogs {
  public static void main(String[] args) throws Exception {
    var scheduler = new KafkaScheduler(1);
    scheduler.startup();
    var config = new LogConfig(Map.of("segment.index.bytes", "1024"));
    for (String path : args) {
      try {
        var log = UnifiedLog.create(new File(path), config, 0, 0, scheduler, new BrokerTopicStats(), Time.SYSTEM, 60_000,
            new ProducerStateManagerConfig(60_000, false), 600_000, new LogDirFailureChannel(1), true, Optional.empty());
        Json.print(Json.object().put("logEndOffset", "" + log.logEndOffset()).put("sizeBytes", log.size())
            .put("segments", log.numberOfSegments()));
      } catch (Exception failure) {
        Json.print(Json.object().put("failure", failure.toString()));
      }
    }
    System.exit(0);
  }
}
