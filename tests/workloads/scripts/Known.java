import java.io.ByteArrayOutputStream;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;
import java.util.zip.DeflaterOutputStream;

/** Usage: Known MODE SECONDS. The modes are those of known.py, and some of its own. For Java 8. */
public class Known {
    static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    static volatile long sink;
    static boolean isVirtual;

    /** CPU time to spend. A pause of the whole machine gets no samples, and so does not count. */
    static class Budget {
        long left, last = now();

        Budget(long millis) { left = millis * 1000000; }

        static long now() { return isVirtual ? System.nanoTime() : CLOCK.getCurrentThreadCpuTime(); }

        boolean lasts() {
            long now = now();
            left -= Math.min(now - last, 3000000);
            last = now;
            return left > 0;
        }
    }

    static class Shop {
        void heavy(long millis) {
            for (Budget budget = new Budget(millis); budget.lasts(); ) {
                long total = sink; for (long i = 0; i < 30000; i++) total = total * 31 + (total >>> 7); sink = total; // mark: heavy
            }
        }
    }

    static void light(long millis) {
        for (Budget budget = new Budget(millis); budget.lasts(); ) {
            long total = sink; for (long i = 0; i < 30000; i++) total = total * 31 + (total >>> 7); sink = total; // mark: light
        }
    }

    static void split() {
        new Shop().heavy(30); // mark: calls heavy
        light(10);
    }

    /** Small and hot, so that both are inlined. A round takes one root's time, however it is compiled. */
    static class Small {
        static double heavy(double total, long rounds) {
            while (rounds-- > 0) total = Math.sqrt(total + 3);
            return total;
        }

        static double light(double total, long rounds) {
            while (rounds-- > 0) total = Math.sqrt(total + 3);
            return total;
        }

        /** Turns of one length would fall into step with the samples. */
        static void split(long rounds) {
            sink = (long) light(heavy(sink, 3 * rounds), rounds);
        }
    }

    static void descend(int depth) {
        if (depth > 1) descend(depth - 1); else split();
    }

    static class Compared {
        static { compare(); }

        static void compare() {
            while (true) split();
        }
    }

    /** The JVM itself runs a class's initialiser. */
    static void callback() throws Exception {
        Class.forName("Known$Compared");
    }

    /** Many short calls of each kind, so that samples fall where frames are half made. */
    static long calls(int depth, LongUnaryOperator[] steps) {
        if (depth == 0) return new StringBuilder().append(sink).toString().getBytes().clone().length;
        return steps[depth % steps.length].applyAsLong(calls(depth - 1, steps)) + calls(depth - 1, steps);
    }

    static void compress() throws Exception {
        byte[] bytes = new byte[1 << 18];
        new Random(1).nextBytes(bytes);
        try (DeflaterOutputStream output = new DeflaterOutputStream(new ByteArrayOutputStream(), true)) {
            output.write(bytes);
        }
    }

    public static class Made100 implements Runnable {
        public void run() { made_100(); }

        static void made_100() {
            long total = 1; for (long i = 0; i < 1000000; i++) total = total * 31 + (total >>> 7); if (total == 0) made_100();
        }
    }

    static void from_0(Runnable made) { made.run(); }
    static void from_1(Runnable made) { made.run(); }
    static void from_2(Runnable made) { made.run(); }

    /** A method's number is in its name and its class's, and chooses its caller. Each is unloaded again. */
    static void churn() throws Exception {
        String text = new String(Files.readAllBytes(Paths.get("/work/Known$Made100.class")), "ISO-8859-1");
        for (int number = 101; number < 400; number++) {
            byte[] bytes = text.replace("Made100", "Made" + number).replace("made_100", "made_" + number).getBytes("ISO-8859-1");
            Runnable made = (Runnable) new ClassLoader() {
                Class<?> define() { return defineClass(null, bytes, 0, bytes.length); }
            }.define().getConstructor().newInstance();
            for (int i = 0; i < 4; i++)
                if (number % 3 == 0) from_0(made); else if (number % 3 == 1) from_1(made); else from_2(made);
            if (number % 10 == 0) System.gc();
        }
    }

    static void rest(long millis) throws Exception {
        Thread.sleep(millis); // mark: rest
    }

    static void long_nap() throws Exception { rest(60); }
    static void short_nap() throws Exception { rest(20); }
    static void hang() throws Exception { rest(600000); }

    /** After each wait, most of its frames are still in the heap. */
    static void resumed(int depth) {
        if (depth > 1) {
            resumed(depth - 1);
            return;
        }
        LockSupport.parkNanos(100000);
        split();
    }

    static void virtual() throws Exception {
        Runnable task = () -> resumed(200);
        isVirtual = true;
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
    }

    static void threads() throws Exception {
        Thread thread = new Thread(Known::split);
        thread.start();
        thread.join();
    }

    public static void main(String[] arguments) throws Exception {
        long until = System.nanoTime() + (long) (Double.parseDouble(arguments[1]) * 1e9);
        LongUnaryOperator[] steps = { x -> x + 1, x -> x * 3, Math::abs, x -> x ^ 5 };
        for (int round = 0; System.nanoTime() < until; round++) {
            if (round == (arguments[0].matches("callback|hang|churn") ? 0 : 8)) new File("/run/box/ready").createNewFile();
            switch (arguments[0]) {
                case "split": split(); break;
                case "inlined": for (int i = 0; i < 3000; i++) Small.split(500 + i * i % 997); break;
                case "deep": descend(500); break;
                case "callback": callback(); break;
                case "calls": sink = calls(12, steps); break;
                case "compress": compress(); break;
                case "churn": churn(); break;
                case "naps": long_nap(); short_nap(); break;
                case "hang": hang(); break;
                case "virtual": virtual(); break;
                case "threads": threads(); break;
                default: throw new IllegalArgumentException(arguments[0]);
            }
        }
    }
}
