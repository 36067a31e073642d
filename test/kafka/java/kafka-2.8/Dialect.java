import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;

/** What the common drivers must spell differently for Kafka 2.8, whose Fetch and Produce have no topic ids. */
final class Dialect {
  static final String SEGMENT_BYTES_CONFIG = "segment.bytes";

  static TopicDescription describeTopic(Admin admin, String name) throws Exception {
    return admin.describeTopics(List.of(name)).all().get().get(name);
  }

  static FetchTopic fetchTopic(WireClient.Topic topic) {
    return new FetchTopic().setTopic(topic.name());
  }

  static TopicProduceData produceTopic(WireClient.Topic topic) {
    return new TopicProduceData().setName(topic.name());
  }

  static Uuid topicId(TopicProduceData topic) {
    return Uuid.ZERO_UUID;
  }

  static ObjectNode describe(FetchableTopicResponse topic) {
    ObjectNode json = WireClient.describeTopic(topic.topic(), Uuid.ZERO_UUID);
    ArrayNode partitions = json.putArray("partitions");
    for (var data : topic.partitionResponses()) {
      ObjectNode partition = partitions.addObject()
          .put("partition", data.partition())
          .put("errorCode", data.errorCode())
          .put("highWatermark", Long.toString(data.highWatermark()));
      WireClient.addAbortedTransactions(partition, data.abortedTransactions());
      WireClient.addRecords(partition, data.recordSet());
    }
    return json;
  }
}
