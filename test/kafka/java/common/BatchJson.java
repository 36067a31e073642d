import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;

/** Kafka's reading of one batch, in the shape of KafkaBatch in support/read-with-kafka.ts. */
final class BatchJson {
  static ObjectNode describe(RecordBatch batch, String file, int position) {
    batch.ensureValid();
    ArrayNode records = Json.object().arrayNode();
    for (Record record : batch) records.add(describe(record));
    return Json.object()
        .put("file", file)
        .put("position", position)
        .put("size", batch.sizeInBytes())
        .put("magic", batch.magic())
        .put("codec", batch.compressionType().name)
        .put("baseOffset", Long.toString(batch.baseOffset()))
        .put("lastOffset", Long.toString(batch.lastOffset()))
        .put("count", records.size())
        .put("leaderEpoch", batch.partitionLeaderEpoch())
        .put("producerId", Long.toString(batch.producerId()))
        .put("producerEpoch", batch.producerEpoch())
        .put("baseSequence", batch.baseSequence())
        .put("transactional", batch.isTransactional())
        .put("control", batch.isControlBatch())
        .put("timestampType", batch.timestampType().name)
        .put("maxTimestamp", Long.toString(batch.maxTimestamp()))
        .put("crc", batch.checksum())
        .set("records", records);
  }

  private static ObjectNode describe(Record record) {
    record.ensureValid();
    ObjectNode json = Json.object()
        .put("offset", Long.toString(record.offset()))
        .put("timestamp", Long.toString(record.timestamp()))
        .put("key", fingerprint(record.key()))
        .put("value", fingerprint(record.value()));
    ArrayNode headers = json.putArray("headers");
    for (Header header : record.headers()) {
      ByteBuffer value = header.value() == null ? null : ByteBuffer.wrap(header.value());
      headers.addArray().add(header.key()).add(fingerprint(value));
    }
    return json;
  }

  private static String fingerprint(ByteBuffer bytes) {
    if (bytes == null) return null;
    try {
      MessageDigest sha256 = MessageDigest.getInstance("SHA-256");
      sha256.update(bytes.duplicate());
      return HexFormat.of().formatHex(sha256.digest(), 0, 8) + ":" + bytes.remaining();
    } catch (NoSuchAlgorithmException impossible) {
      throw new AssertionError(impossible);
    }
  }
}
