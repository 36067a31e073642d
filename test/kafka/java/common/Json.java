import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;

/** Drivers answer in JSON lines on standard output. */
final class Json {
  static ObjectNode object() {
    return JsonNodeFactory.instance.objectNode();
  }

  static void print(JsonNode line) {
    System.out.println(line);
  }

  static void print(String text) {
    print(JsonNodeFactory.instance.textNode(text));
  }
}
