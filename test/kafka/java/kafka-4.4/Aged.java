import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.List;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Writes records of one key, so large that each takes a segment of 1 MiB. Arguments: the bootstrap servers, then
 * TOPIC=AGE,AGE,... in days. The age "open" is a record in a transaction that never ends.
 */
public class Aged {
  public static void main(String[] args) throws Exception {
    Cluster cluster = new Cluster(args[0]);
    for (String argument : List.of(args).subList(1, args.length)) {
      String[] parts = argument.split("=");
      for (String age : parts[1].split(",")) {
        boolean isOpen = age.equals("open");
        var producer = isOpen ? cluster.transactionalProducer("stuck", "none") : cluster.producer("none");
        if (isOpen) producer.beginTransaction();
        long time = System.currentTimeMillis() - Duration.ofDays(isOpen ? 0 : Long.parseLong(age)).toMillis();
        Cluster.sendBatch(producer, List.of(new ProducerRecord<>(parts[0], 0, time, "key".getBytes(UTF_8), new byte[600_000])));
      }
    }
    Runtime.getRuntime().halt(0);
  }
}
