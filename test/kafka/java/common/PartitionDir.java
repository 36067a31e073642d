import java.io.File;
import java.util.Arrays;
import java.util.List;

/** The files of one partition. */
record PartitionDir(File dir) {
  List<File> filesEndingIn(String suffix) {
    File[] files = dir.listFiles((parent, name) -> name.endsWith(suffix));
    if (files == null) throw new IllegalArgumentException(dir + " is not a directory");
    return Arrays.stream(files).sorted().toList();
  }

  List<File> segments() {
    return filesEndingIn(".log");
  }

  long activeBaseOffset() {
    List<File> segments = segments();
    return Long.parseLong(segments.get(segments.size() - 1).getName().replace(".log", ""));
  }
}
