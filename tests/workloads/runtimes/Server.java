import java.io.File;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;

/** A server with a pool of threads, which nobody calls. */
public class Server {
	public static void main(String[] arguments) throws Exception {
		ServerSocket listener = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());

		((ThreadPoolExecutor) Executors.newFixedThreadPool(8)).prestartAllCoreThreads();
		new File("/run/box/up").createNewFile();
		listener.accept();
	}
}
