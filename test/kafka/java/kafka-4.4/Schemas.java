import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.zip.ZipFile;

/** Prints the JSON schemas in the jars whose names match the argument, each with its jar's name. */
public final class Schemas {
  public static void main(String[] args) throws Exception {
    for (String path : System.getProperty("java.class.path").split(File.pathSeparator)) {
      String jar = new File(path).getName();
      if (!jar.matches(args[0])) continue;
      try (ZipFile zip = new ZipFile(path)) {
        for (var entry : zip.stream().filter(found -> found.getName().endsWith(".json")).toList()) {
          String text = new String(zip.getInputStream(entry).readAllBytes(), StandardCharsets.UTF_8);
          Json.print(Json.object().put("jar", jar).put("text", text));
        }
      }
    }
  }
}
