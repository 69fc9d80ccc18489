import com.sun.net.httpserver.HttpServer;
import java.lang.invoke.MethodHandles;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Usage: Shop [CLASSES]. A server that prints its port. /timed answers with the best time of a fixed job, in
 * microseconds. With CLASSES, it has that many copies of one method, and calls them all for ever.
 */
public class Shop {
    static final Pattern WANTED = Pattern.compile("item-\\d*[37]\\d?");

    static String list() {
        Random random = new Random(1);
        TreeMap<String, Integer> prices = new TreeMap<>();
        StringBuilder page = new StringBuilder();
        for (int i = 0; i < 500; i++) prices.merge("item-" + random.nextInt(1000), random.nextInt(100), Integer::sum);
        prices.forEach((name, price) -> {
            if (WANTED.matcher(name).matches()) page.append(String.format("%s: %d%n", name, price));
        });
        return page.toString();
    }

    static String timed() {
        long best = Long.MAX_VALUE;
        for (int round = 0; round < 100; round++) {
            long start = System.nanoTime();
            for (int i = 0; i < 50; i++) list();
            best = Math.min(best, System.nanoTime() - start);
        }
        return String.valueOf(best / 1000);
    }

    static class Copy implements Runnable {
        long total = 1;

        public void run() {
            for (int i = 0; i < 300; i++) total = total * 31 + (total >>> 7);
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> {
            byte[] body = (exchange.getRequestURI().getPath().equals("/timed") ? timed() : list()).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();

        String code = new String(Shop.class.getResourceAsStream("Shop$Copy.class").readAllBytes(), "ISO-8859-1");
        List<Runnable> copies = new ArrayList<>();
        for (int i = 0; arguments.length > 0 && i < Integer.parseInt(arguments[0]); i++) {
            String name = "Shop$" + Integer.toString(36 * 36 * 36 + i, 36);
            Class<?> copy = MethodHandles.lookup().defineClass(code.replace("Shop$Copy", name).getBytes("ISO-8859-1"));
            copies.add((Runnable) copy.getDeclaredConstructor().newInstance());
        }
        System.out.println(server.getAddress().getPort());
        while (!copies.isEmpty()) copies.forEach(Runnable::run);
    }
}
