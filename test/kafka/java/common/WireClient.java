import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.List;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.requests.ResponseHeader;

/** Exchanges frames of a chosen version on a raw socket, and prints each with Kafka's reading of it. */
final class WireClient {
  record Topic(String name, Uuid id) {}

  private final Socket socket;
  private int correlationId = 1000;

  WireClient(String bootstrap) throws IOException {
    String[] hostAndPort = bootstrap.split(":");
    socket = new Socket(hostAndPort[0], Integer.parseInt(hostAndPort[1]));
    socket.setSoTimeout(30_000);
  }

  static FetchPartition from(int partition, long offset) {
    return new FetchPartition().setPartition(partition).setFetchOffset(offset).setPartitionMaxBytes(1 << 20);
  }

  static FetchTopic select(Topic topic, FetchPartition... partitions) {
    return Dialect.fetchTopic(topic).setPartitions(List.of(partitions));
  }

  void captureFetch(String name, int version, FetchTopic... topics) throws IOException {
    captureFetch(name, version, IsolationLevel.READ_UNCOMMITTED, topics);
  }

  void captureFetch(String name, int version, IsolationLevel isolation, FetchTopic... topics) throws IOException {
    short apiVersion = (short) version;
    var request = new FetchRequestData().setReplicaId(-1).setIsolationLevel(isolation.id()).setTopics(List.of(topics));
    byte[] frame = exchange(requestFrame(ApiKeys.FETCH, apiVersion, request));

    ByteBuffer payload = payload(frame);
    ResponseHeader header = ResponseHeader.parse(payload, ApiKeys.FETCH.responseHeaderVersion(apiVersion));
    var response = new FetchResponseData(new ByteBufferAccessor(payload), apiVersion);
    Errors.forCode(response.errorCode()).maybeThrow();
    ObjectNode reading = reading("fetch", version, header.correlationId());
    response.responses().forEach(topic -> reading.withArray("topics").add(Dialect.describe(topic)));
    print(name, frame, reading);
  }

  void captureProduce(String name, int version, Topic topic, MemoryRecords records) throws IOException {
    short apiVersion = (short) version;
    var request = new ProduceRequestData().setAcks((short) -1).setTimeoutMs(30_000);
    var partitions = List.of(new PartitionProduceData().setIndex(0).setRecords(records));
    request.topicData().add(Dialect.produceTopic(topic).setPartitionData(partitions));
    byte[] frame = requestFrame(ApiKeys.PRODUCE, apiVersion, request);
    requireAccepted(exchange(frame), apiVersion);

    ByteBuffer payload = payload(frame);
    ObjectNode reading = reading("produce", version, RequestHeader.parse(payload).correlationId());
    for (var topicData : new ProduceRequestData(new ByteBufferAccessor(payload), apiVersion).topicData()) {
      ObjectNode json = describeTopic(topicData.name(), Dialect.topicId(topicData));
      for (var partition : topicData.partitionData()) {
        addRecords(json.withArray("partitions").addObject().put("partition", partition.index()), partition.records());
      }
      reading.withArray("topics").add(json);
    }
    print(name, frame, reading);
  }

  /** Kafka's parser leaves the name empty, or the id zero, when the version has no such field. */
  static ObjectNode describeTopic(String name, Uuid id) {
    return Json.object()
        .put("name", name.isEmpty() ? null : name)
        .put("topicId", id.equals(Uuid.ZERO_UUID) ? null : id.toString());
  }

  static void addAbortedTransactions(ObjectNode partition, List<FetchResponseData.AbortedTransaction> transactions) {
    if (transactions == null) {
      partition.putNull("abortedTransactions");
      return;
    }
    ArrayNode list = partition.putArray("abortedTransactions");
    for (var aborted : transactions) {
      list.addObject()
          .put("producerId", Long.toString(aborted.producerId()))
          .put("firstOffset", Long.toString(aborted.firstOffset()));
    }
  }

  static void addRecords(ObjectNode partition, BaseRecords records) {
    partition.put("recordsSize", records == null ? null : Integer.valueOf(records.sizeInBytes()));
    ArrayNode batches = partition.putArray("batches");
    if (records == null) return;
    int position = 0;
    for (RecordBatch batch : ((MemoryRecords) records).batches()) {
      batches.add(BatchJson.describe(batch, null, position));
      position += batch.sizeInBytes();
    }
  }

  private static void requireAccepted(byte[] frame, short version) {
    ByteBuffer payload = payload(frame);
    ResponseHeader.parse(payload, ApiKeys.PRODUCE.responseHeaderVersion(version));
    var topic = new ProduceResponseData(new ByteBufferAccessor(payload), version).responses().iterator().next();
    Errors.forCode(topic.partitionResponses().get(0).errorCode()).maybeThrow();
  }

  private byte[] requestFrame(ApiKeys api, short version, ApiMessage body) {
    RequestHeader header = new RequestHeader(api, version, "segscan-fixtures", ++correlationId);
    ByteBuffer payload = RequestUtils.serialize(header.data(), header.headerVersion(), body, version);
    return ByteBuffer.allocate(Integer.BYTES + payload.remaining()).putInt(payload.remaining()).put(payload).array();
  }

  private byte[] exchange(byte[] request) throws IOException {
    socket.getOutputStream().write(request);
    DataInputStream input = new DataInputStream(socket.getInputStream());
    int size = input.readInt();
    byte[] frame = ByteBuffer.allocate(Integer.BYTES + size).putInt(size).array();
    input.readFully(frame, Integer.BYTES, size);
    return frame;
  }

  private static ByteBuffer payload(byte[] frame) {
    return ByteBuffer.wrap(frame).position(Integer.BYTES).slice();
  }

  private static ObjectNode reading(String api, int version, int correlationId) {
    return Json.object().put("api", api).put("version", version).put("correlationId", correlationId);
  }

  private static void print(String name, byte[] frame, ObjectNode reading) {
    ObjectNode line = Json.object().put("name", name).put("base64", Base64.getEncoder().encodeToString(frame));
    line.set("reading", reading);
    Json.print(line);
  }
}
