import java.io.File;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.server.util.KafkaScheduler;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.ProducerStateManagerConfig;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.storage.log.metrics.BrokerTopicStats;

/** For each line `logEndOffset leaderEpoch base64` of a file, appends to a fresh log as a follower does. */
public final class FollowerAppend {
  public static void main(String[] args) throws Exception {
    var scheduler = new KafkaScheduler(1);
    scheduler.startup();
    var config = new LogConfig(Map.of("segment.index.bytes", "1024"));
    var dir = new File(args[1], "follower-0");
    var log = UnifiedLog.create(dir, config, 0, 0, scheduler, new BrokerTopicStats(), Time.SYSTEM, 60_000,
        new ProducerStateManagerConfig(60_000, false), 600_000, new LogDirFailureChannel(1), true, Optional.empty());
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      String[] fields = line.split(" ", -1);
      log.truncateFullyAndStartAt(Long.parseLong(fields[0]), Optional.empty());
      var records = MemoryRecords.readableRecords(ByteBuffer.wrap(Base64.getDecoder().decode(fields[2])));
      String exception = null;
      try {
        log.appendAsFollower(records, Integer.parseInt(fields[1]));
      } catch (RuntimeException refusal) {
        exception = refusal.getClass().getSimpleName();
      }
      Json.print(Json.object().put("acceptedBytes", log.size()).put("logEndOffset", "" + log.logEndOffset())
          .put("exception", exception));
    }
    System.exit(0);
  }
}
