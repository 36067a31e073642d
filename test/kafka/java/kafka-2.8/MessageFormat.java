import java.util.List;
import java.util.Map;

/** The topic setting that makes a broker store a given magic. */
final class MessageFormat {
  static final String CONFIG = "message.format.version";

  static String release(int magic) {
    return List.of("0.9.0", "0.10.2", "2.8").get(magic);
  }

  static Map<String, String> config(int magic) {
    return Map.of(CONFIG, release(magic));
  }
}
