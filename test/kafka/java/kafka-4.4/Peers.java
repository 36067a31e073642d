import java.io.File;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.FileRecords;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.internals.BufferSupplier;

/**
 * The benchmark's Java peers, which print nothing. "crcs THREADS FILE..." verifies every batch; "records FILE..." also
 * opens every record, on one thread. "compress CODEC FROM TO" writes a segment again as a producer would.
 */
public final class Peers {
  private static final int BUFFER_BYTES = 1 << 20;

  public static void main(String[] args) throws Exception {
    List<String> rest = List.of(args).subList(1, args.length);
    switch (args[0]) {
      case "crcs" -> verifyAll(rest.subList(1, rest.size()), Integer.parseInt(rest.get(0)));
      case "records" -> {
        for (String file : rest) readRecords(file);
      }
      default -> compress(rest.get(0), rest.get(1), rest.get(2));
    }
  }

  private static void verifyAll(List<String> files, int threads) throws Exception {
    var pool = Executors.newFixedThreadPool(threads);
    var jobs = files.stream().<Callable<Long>>map(file -> () -> verify(file)).toList();
    for (var result : pool.invokeAll(jobs)) if (result.get() == 0) throw new IllegalStateException("No batch");
    pool.shutdown();
  }

  private static long verify(String file) throws Exception {
    ByteBuffer buffer = ByteBuffer.allocateDirect(BUFFER_BYTES);
    long batches = 0;
    try (FileChannel channel = FileChannel.open(Path.of(file))) {
      while (channel.read(buffer) > 0) {
        int used = 0;
        for (RecordBatch batch : MemoryRecords.readableRecords(buffer.flip()).batches()) {
          batch.ensureValid();
          used += batch.sizeInBytes();
          batches++;
        }
        buffer.position(used).compact();
      }
    }
    return batches;
  }

  private static void readRecords(String file) throws Exception {
    long valueBytes = 0;
    try (FileRecords log = FileRecords.open(new File(file), false); BufferSupplier buffers = BufferSupplier.create()) {
      for (RecordBatch batch : log.batches()) {
        batch.ensureValid();
        try (var records = batch.streamingIterator(buffers)) {
          while (records.hasNext()) valueBytes += records.next().valueSize();
        }
      }
    }
    if (valueBytes == 0) throw new IllegalStateException("No record");
  }

  private static void compress(String codec, String from, String to) throws Exception {
    Compression compression = Compression.of(codec).build();
    try (FileRecords log = FileRecords.open(new File(from), false);
        FileChannel out = FileChannel.open(Path.of(to), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
      for (RecordBatch batch : log.batches()) {
        var records = new java.util.ArrayList<SimpleRecord>();
        for (Record record : batch) records.add(new SimpleRecord(record));
        out.write(MemoryRecords.withRecords(batch.baseOffset(), compression, 0, records.toArray(SimpleRecord[]::new)).buffer());
      }
    }
  }
}
