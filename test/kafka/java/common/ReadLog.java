import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.record.internal.FileRecords;
import org.apache.kafka.common.record.internal.RecordBatch;

/** Prints every batch of the partition directories given as arguments. */
public final class ReadLog {
  public static void main(String[] dirs) throws IOException {
    for (String dir : dirs) {
      Json.print("next partition");
      for (File segment : new PartitionDir(new File(dir)).segments()) print(segment);
    }
  }

  private static void print(File segment) throws IOException {
    FileRecords records = FileRecords.open(segment, false);
    int position = 0;
    try {
      for (RecordBatch batch : records.batches()) {
        Json.print(BatchJson.describe(batch, segment.getName(), position));
        position += batch.sizeInBytes();
      }
    } catch (CorruptRecordException damage) {
      // Kafka's iterator takes a preallocated tail for damage.
      if (!isZeroFrom(segment, position)) throw damage;
    } finally {
      // close() would try to flush and trim the file.
      records.channel().close();
    }
  }

  private static boolean isZeroFrom(File segment, int position) throws IOException {
    byte[] zeros = new byte[1 << 16];
    byte[] chunk = new byte[zeros.length];
    try (InputStream input = new FileInputStream(segment)) {
      input.skipNBytes(position);
      for (int length; (length = input.read(chunk)) > 0; ) {
        if (!Arrays.equals(chunk, 0, length, zeros, 0, length)) return false;
      }
    }
    return true;
  }
}
