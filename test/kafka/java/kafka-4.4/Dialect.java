import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;

/** What the common drivers must spell differently for Kafka 4.4. */
final class Dialect {
  /** Unlike segment.bytes, this has no floor of 1 MiB. */
  static final String SEGMENT_BYTES_CONFIG = "internal.segment.bytes";

  static TopicDescription describeTopic(Admin admin, String name) throws Exception {
    return admin.describeTopics(List.of(name)).allTopicNames().get().get(name);
  }

  static FetchTopic fetchTopic(WireClient.Topic topic) {
    return new FetchTopic().setTopic(topic.name()).setTopicId(topic.id());
  }

  static TopicProduceData produceTopic(WireClient.Topic topic) {
    return new TopicProduceData().setName(topic.name()).setTopicId(topic.id());
  }

  static Uuid topicId(TopicProduceData topic) {
    return topic.topicId();
  }

  static ObjectNode describe(FetchableTopicResponse topic) {
    ObjectNode json = WireClient.describeTopic(topic.topic(), topic.topicId());
    ArrayNode partitions = json.putArray("partitions");
    for (var data : topic.partitions()) {
      ObjectNode partition = partitions.addObject()
          .put("partition", data.partitionIndex())
          .put("errorCode", data.errorCode())
          .put("highWatermark", Long.toString(data.highWatermark()));
      WireClient.addAbortedTransactions(partition, data.abortedTransactions());
      WireClient.addRecords(partition, data.records());
    }
    return json;
  }
}
