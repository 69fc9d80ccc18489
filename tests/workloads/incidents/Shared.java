import java.io.File;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/** Shared KIND: threads that share a lock, a queue or the heap. */
public class Shared {
    interface Step {
        void run() throws Exception;
    }

    static final ReentrantLock prices = new ReentrantLock();
    static final Object rates = new Object();
    static final ExecutorService pool = Executors.newFixedThreadPool(4);
    static final byte[][] cache = new byte[400_000][];
    static int next;

    static void quote() throws Exception {
        prices.lock();
        prices.unlock();
        Thread.sleep(2);
    }

    static void reprice() throws Exception {
        prices.lock();
        Thread.sleep(40);
        prices.unlock();
        Thread.sleep(2);
    }

    static void convert() throws Exception {
        synchronized (rates) {
            next++;
        }
        Thread.sleep(2);
    }

    static void reloadRates() throws Exception {
        synchronized (rates) {
            Thread.sleep(40);
        }
        Thread.sleep(2);
    }

    static void handOut() throws Exception {
        Thread.sleep(40);
        for (int i = 0; i < 3; i++) {
            pool.submit(() -> { quote(); convert(); return null; });
        }
    }

    static void refresh() throws Exception {
        for (int i = 0; i < 24000; i++) {
            cache[next++ % 64] = new byte[64];
        }
        Thread.sleep(10);
    }

    static void start(int threads, Step step) {
        for (int i = 0; i < threads; i++) {
            new Thread(() -> {
                try {
                    while (true) step.run();
                } catch (Exception failure) {
                    throw new IllegalStateException(failure);
                }
            }).start();
        }
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
        case "lock":
            start(1, Shared::reprice);
            start(3, Shared::quote);
            break;
        case "monitor":
            start(1, Shared::reloadRates);
            start(3, Shared::convert);
            break;
        case "pool":
            start(1, Shared::handOut);
            break;
        default:
            // It keeps about 34 MB.
            java.util.Arrays.setAll(cache, i -> new byte[64]);
            start(1, Shared::refresh);
        }
        Thread.sleep(1000);
        new File("/run/box/ready").createNewFile();
    }
}
