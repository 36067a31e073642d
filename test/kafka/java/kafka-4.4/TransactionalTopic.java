import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;

/** Two producers interleave commits and aborts around plain batches; a third leaves its transaction open. */
final class TransactionalTopic {
  private final TopicWriter topic;

  private TransactionalTopic(TopicWriter topic) {
    this.topic = topic;
  }

  static void write(TopicWriter.Plan plan) throws Exception {
    new TransactionalTopic(new TopicWriter(plan, "transactional", Map.of())).write();
  }

  private void write() throws Exception {
    List<Session> sessions = List.of(new Session("checkout", "none", 3), new Session("refunds", "lz4", 4));
    topic.fill(step -> {
      if (step % 7 == 6) topic.sendOrders("none");
      else sessions.get(step % 2).advance();
    });
    for (Session session : sessions) session.finish();

    long openOffset = new Session("left-open", "none", Integer.MAX_VALUE).send();
    // The coordinator writes markers after it has answered the producer.
    Cluster.waitUntil("earlier transactions end", () -> endOffset(IsolationLevel.READ_COMMITTED) == openOffset);

    // Committed, yet hidden from read_committed consumers by the open transaction before it.
    sessions.get(0).send();
    long markerOffset = endOffset(IsolationLevel.READ_UNCOMMITTED);
    sessions.get(0).producer.commitTransaction();
    Cluster.waitUntil("the last marker lands", () -> endOffset(IsolationLevel.READ_UNCOMMITTED) > markerOffset);
  }

  private long endOffset(IsolationLevel isolation) throws Exception {
    return topic.cluster.endOffset(new TopicPartition(topic.name, 0), isolation);
  }

  /** A producer whose transactions have a fixed number of batches, and commit and abort by turns. */
  private final class Session {
    private final KafkaProducer<byte[], byte[]> producer;
    private final String codec;
    private final int batchesPerTransaction;
    private int openBatches;
    private int transactions;

    Session(String id, String codec, int batchesPerTransaction) {
      this.producer = topic.cluster.transactionalProducer(id, codec);
      this.codec = codec;
      this.batchesPerTransaction = batchesPerTransaction;
    }

    void advance() throws Exception {
      send();
      if (openBatches == batchesPerTransaction) finish();
    }

    long send() throws Exception {
      if (openBatches++ == 0) producer.beginTransaction();
      return Cluster.sendBatch(producer, topic.batch(codec, topic.orders::next));
    }

    void finish() {
      if (openBatches == 0) return;
      if (transactions++ % 2 == 0) producer.commitTransaction();
      else producer.abortTransaction();
      openBatches = 0;
    }
  }
}
