import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.common.utils.internals.Exit;

/** Runs many of Kafka's tools in one JVM. Each argument is a JSON array: a main class, and its arguments. */
public final class RunTools {
  public static void main(String[] args) throws Exception {
    PrintStream out = System.out;
    for (String command : args) {
      String[] words = new ObjectMapper().readValue(command, String[].class);
      var output = new ByteArrayOutputStream();
      printTo(output);
      int status = run(words[0], Arrays.copyOfRange(words, 1, words.length));
      out.println(Json.object().put("status", status).put("output", output.toString()));
    }
    System.exit(0);
  }

  private static void printTo(OutputStream output) {
    System.setOut(new PrintStream(output, true));
    System.setErr(System.out);
  }

  private static int run(String mainClass, String[] args) throws Exception {
    // A tool may catch what its exit throws and exit again, so the first status counts, and no later output.
    var status = new AtomicReference<Integer>();
    Exit.setExitProcedure((code, message) -> {
      status.compareAndSet(null, code);
      printTo(OutputStream.nullOutputStream());
      throw new IllegalStateException("The tool has ended");
    });
    try {
      Class.forName(mainClass).getMethod("main", String[].class).invoke(null, (Object) args);
    } catch (InvocationTargetException failure) {
      if (status.compareAndSet(null, 1)) failure.getCause().printStackTrace();
    }
    return status.get() == null ? 0 : status.get();
  }
}
