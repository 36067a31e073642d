import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.utils.Utils;

/** Prints, as base64, what Kafka's builder makes of each batch that a JSON file describes. */
public final class BuildBatches {
  public static void main(String[] args) throws Exception {
    for (JsonNode batch : new ObjectMapper().readTree(new File(args[0]))) {
      JsonNode producer = batch.path("producer");
      var type = batch.has("logAppendTime") ? TimestampType.LOG_APPEND_TIME : TimestampType.CREATE_TIME;
      var builder = MemoryRecords.builder(ByteBuffer.allocate(1024), (byte) 2, Compression.NONE, type,
          batch.get("baseOffset").asLong(), batch.path("logAppendTime").asLong(-1), producer.path("id").asLong(-1),
          (short) producer.path("epoch").asInt(-1), producer.path("sequence").asInt(-1),
          batch.path("transactional").asBoolean(), batch.get("leaderEpoch").asInt());
      for (JsonNode record : batch.get("records")) {
        var headers = new ArrayList<Header>();
        for (JsonNode header : record.get("headers")) {
          headers.add(new RecordHeader(header.get("key").asText(), header.get("value").binaryValue()));
        }
        builder.appendWithOffset(record.get("offset").asLong(), record.get("timestamp").asLong(),
            record.get("key").binaryValue(), record.get("value").binaryValue(), headers.toArray(Header[]::new));
      }
      Json.print(Base64.getEncoder().encodeToString(Utils.toArray(builder.build().buffer())));
    }
  }
}
