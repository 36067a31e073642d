import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;

/** Runs a main class, and halts when standard input closes, as it does however the parent process dies. */
public final class ExitWithParent {
  public static void main(String[] args) throws Exception {
    Thread watcher = new Thread(ExitWithParent::haltAtEndOfInput, "exit-with-parent");
    watcher.setDaemon(true);
    watcher.start();
    Object mainArgs = Arrays.copyOfRange(args, 1, args.length);
    try {
      Class.forName(args[0]).getMethod("main", String[].class).invoke(null, mainArgs);
    } catch (InvocationTargetException failure) {
      failure.getCause().printStackTrace();
      System.exit(1);
    }
  }

  private static void haltAtEndOfInput() {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (IOException brokenPipe) {
      // The parent is gone in this case too.
    }
    Runtime.getRuntime().halt(1);
  }
}
